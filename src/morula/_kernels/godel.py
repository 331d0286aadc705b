"""Products of prime powers by long multiplication.

A limb is one digit of a long number. The base is a power of ten, so the limbs are the paper's splits.
"""

import numpy as np

from morula._kernels.jit import helper, kernel
from morula._types import Array

_TILE_ROWS = 64  # multiplied side by side
_MAX_EXACT = 2.0**50  # floats below this divide by the base with no doubt about the quotient
_MAX_POWERS = 64  # more than any prime has below _MAX_EXACT
_SPARE_LIMBS = 4  # room for carries past the limbs that are returned


@kernel
def prime_power_limbs(exponents: Array, primes: Array, base: float, out: Array) -> None:
    """Fill `out` (n_limbs, n_rows), most significant limb first, from `exponents` (n_primes, n_rows)."""
    n_limbs, n_all_rows = out.shape
    limbs = np.zeros((n_limbs + _SPARE_LIMBS, _TILE_ROWS))  # least significant first
    factors = np.zeros(_TILE_ROWS)
    carries = np.zeros(_TILE_ROWS)
    powers = np.ones(_MAX_POWERS)
    for start in range(0, n_all_rows, _TILE_ROWS):
        n_rows = min(_TILE_ROWS, n_all_rows - start)
        n_used = 1
        for i in range(_TILE_ROWS):
            limbs[0, i] = 1.0
            factors[i] = 1.0
        for column in range(len(primes)):
            # One multiplication takes up to `step` of the exponent, which keeps the products exact.
            step = 0
            while step == 0 or powers[step] * primes[column] * base < _MAX_EXACT:
                step += 1
                powers[step] = powers[step - 1] * primes[column]
            highest = 0
            for i in range(n_rows):
                highest = max(highest, exponents[column, start + i])
            for done in range(0, highest, step):
                for i in range(n_rows):
                    remaining = np.int64(exponents[column, start + i]) - done
                    factors[i] = powers[min(step, max(0, int(remaining)))]
                n_used = _multiply(limbs, n_used, factors, base, carries)
        for limb in range(n_limbs):
            for i in range(n_rows):
                out[n_limbs - 1 - limb, np.uint64(start + i)] = limbs[limb, i]
                limbs[limb, i] = 0.0


@helper
def _multiply(limbs: Array, n_used: int, factors: Array, base: float, carries: Array) -> int:
    """Multiply each column of `limbs` by its factor, and return how many limbs are then in use."""
    inverse = 1 / base
    limb = 0
    has_carry = False
    while limb < n_used or has_carry:
        for i in range(_TILE_ROWS):
            product = limbs[limb, i] * factors[i] + carries[i]
            carries[i] = np.floor((product + 0.5) * inverse)  # the half outweighs the rounding of `inverse`
            limbs[limb, i] = product - carries[i] * base
        limb += 1
        has_carry = False
        if limb >= n_used:
            for i in range(_TILE_ROWS):
                has_carry |= carries[i] > 0
    return limb
