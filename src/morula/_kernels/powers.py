"""Powers of many memberships at once. Before AVX-512, NumPy takes them one by one."""

from morula._kernels.jit import kernel
from morula._kernels.padding import aligned_zeros
from morula._kernels.simd import N_LANES, load, store
from morula._kernels.simd_math import power
from morula._types import Array


@kernel
def powers(memberships: Array, exponent: float) -> Array:
    """`memberships**exponent` to 13 digits, for a matrix of values in [0, 1] and a positive exponent."""
    size = memberships.size
    flat = memberships.reshape(size)
    values = aligned_zeros(size + N_LANES)
    for index in range(size):
        values[index] = flat[index]
    for index in range(0, size, N_LANES):
        store(values, index, power(load(values, index), exponent))
    return values[:size].reshape(memberships.shape)
