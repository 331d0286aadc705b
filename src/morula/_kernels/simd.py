"""Eight floats as one value, so that a kernel treats eight clusters in one instruction.

The compiler does not vectorise a loop over a handful of clusters by itself. LLVM lowers these vectors to
whatever the processor has: one AVX-512 register, two of AVX2 or four of NEON.


Transposing an 8 x 8 square of bytes in one shuffle, which the compiler does not find by itself.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from morula._kernels.jit import allocating_helper, helper
from morula._types import Array

WIDTH = 8
_FLOATS = ir.VectorType(ir.DoubleType(), WIDTH)
_INTEGERS = ir.VectorType(ir.IntType(64), WIDTH)
_MANTISSA_BITS = 52
_EXPONENT_BIAS = 1023


class _LanesType(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__("Lanes")


_LANES = _LanesType()
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


def _operation(result: Any, *arguments: Any) -> Callable[[Callable[..., Any]], Any]:
    """Make a numba function from one that emits LLVM. `None` stands for a flat float array."""

    def define(emit: Callable[..., Any]) -> Any:
        def typed(*given: Any) -> Any:
            kinds = [actual if kind is None else kind for kind, actual in zip(arguments, given, strict=True)]

            def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
                values = [
                    context.make_array(kind)(context, builder, value).data if isinstance(kind, types.Array) else value
                    for kind, value in zip(signature.args, values, strict=True)
                ]
                return emit(builder, *values)

            return result(*kinds), generate

        by_arity = [lambda _, a: typed(a), lambda _, a, b: typed(a, b), lambda _, a, b, c: typed(a, b, c)]
        return intrinsic(by_arity[len(arguments) - 1])

    return define


def _address(builder: Any, data: Any, index: Any) -> Any:
    return builder.bitcast(builder.gep(data, [index]), _FLOATS.as_pointer())


def _call(builder: Any, name: str, result: Any, *values: Any, flags: tuple[str, ...] = ()) -> Any:
    kind = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values, fastmath=flags)


@_operation(_LANES, None, types.intp)
def load(builder: Any, data: Any, index: Any) -> Any:
    return builder.load(_address(builder, data, index), align=8)


@_operation(types.void, None, types.intp, _LANES)
def store(builder: Any, data: Any, index: Any, value: Any) -> None:
    builder.store(value, _address(builder, data, index), align=8)


@_operation(types.void, None, types.intp, _LANES)
def add_to(builder: Any, data: Any, index: Any, value: Any) -> None:
    address = _address(builder, data, index)
    builder.store(builder.fadd(builder.load(address, align=8), value, flags=["contract"]), address, align=8)


@_operation(_LANES, types.float64)
def splat(builder: Any, number: Any) -> Any:
    single = builder.insert_element(_FLOATS(None), number, ir.IntType(32)(0))
    return builder.shuffle_vector(single, single, ir.VectorType(ir.IntType(32), WIDTH)(None))


@_operation(_LANES, _LANES, _LANES)
def minimum(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", left, right), left, right)


@_operation(_LANES, _LANES, _LANES)
def maximum(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", left, right), left, right)


@_operation(types.float64, _LANES)
def lane_sum(builder: Any, value: Any) -> Any:
    zero = ir.DoubleType()(0.0)
    return _call(builder, "llvm.vector.reduce.fadd.v8f64", zero.type, zero, value, flags=("reassoc", "nsz"))


@_operation(types.float64, _LANES)
def lane_min(builder: Any, value: Any) -> Any:
    return _call(builder, "llvm.vector.reduce.fmin.v8f64", ir.DoubleType(), value, flags=("nnan",))


@_operation(types.int64, _LANES, _LANES)
def first_equal(builder: Any, left: Any, right: Any) -> Any:
    """The first lane in which the two agree, or WIDTH."""
    mask = builder.bitcast(builder.fcmp_ordered("==", left, right), ir.IntType(WIDTH))
    return builder.zext(builder.cttz(mask, ir.IntType(1)(0)), ir.IntType(64))


@_operation(_LANES, _LANES)
def _rounded(builder: Any, value: Any) -> Any:
    return _call(builder, "llvm.rint.v8f64", _FLOATS, value)


@_operation(_LANES, _LANES)
def _two_to_the(builder: Any, whole: Any) -> Any:
    # Adding 2^52 leaves the biased exponent in the low bits, from where a shift puts it in place.
    low = builder.fadd(whole, _FLOATS([2.0**_MANTISSA_BITS + _EXPONENT_BIAS] * WIDTH))
    shifted = builder.shl(builder.bitcast(low, _INTEGERS), _INTEGERS([_MANTISSA_BITS] * WIDTH))
    return builder.bitcast(shifted, _FLOATS)


@_operation(_LANES, _LANES)
def _binary_exponent(builder: Any, value: Any) -> Any:
    biased = builder.lshr(builder.bitcast(value, _INTEGERS), _INTEGERS([_MANTISSA_BITS] * WIDTH))
    narrow = builder.trunc(biased, ir.VectorType(ir.IntType(32), WIDTH))
    return builder.fsub(builder.sitofp(narrow, _FLOATS), _FLOATS([float(_EXPONENT_BIAS)] * WIDTH))


def _define_operator(symbol: Any, instruction: str) -> None:
    apply = _operation(_LANES, _LANES, _LANES)(
        lambda builder, left, right: getattr(builder, instruction)(left, right, flags=["contract"])
    )
    overload(symbol)(lambda a, b: (lambda a, b: apply(a, b)) if a == _LANES and b == _LANES else None)


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")

_EXP_SERIES = tuple(1 / math.factorial(power) for power in range(11, -1, -1))
_ATANH_SERIES = tuple(2 / power for power in range(19, 0, -2))
_LOG_2 = math.log(2)
_ROOT_2 = math.sqrt(2)


@helper
def exp(value: Any) -> Any:
    """e^x for x <= 0, to 13 digits. It stops at e^-300, short of the slow subnormal numbers."""
    value = maximum(value, splat(-300.0))
    whole = _rounded(value * splat(1 / _LOG_2))
    rest = value - whole * splat(_LOG_2)
    series = splat(0.0)
    for coefficient in _EXP_SERIES:
        series = series * rest + splat(coefficient)
    return series * _two_to_the(whole)


@helper
def power(base: Any, exponent: float) -> Any:
    """base^exponent for bases in [0, 1] and a positive exponent."""
    if exponent == int(exponent) and exponent <= 12:  # the usual fuzzinesses: 1.1, 1.2, 1.25, 1.5, 2
        base, product, left = maximum(base, splat(1e-19)), splat(1.0), int(exponent)
        while left > 1:
            product = product * base if left & 1 else product
            base, left = base * base, left >> 1
        return product * base
    base = maximum(base, splat(1e-300))
    whole = _binary_exponent(base * splat(_ROOT_2))
    mantissa = base * _two_to_the(splat(0.0) - whole)
    ratio = (mantissa - splat(1.0)) / (mantissa + splat(1.0))
    series = splat(0.0)
    for coefficient in _ATANH_SERIES:
        series = series * (ratio * ratio) + splat(coefficient)
    return exp((whole * splat(_LOG_2) + series * ratio) * splat(exponent))


@allocating_helper
def aligned_zeros(size: int) -> Array:
    """Lanes that straddle two cache lines load at half the speed."""
    room = np.zeros(size + WIDTH)
    skip = (WIDTH - np.intp(room.ctypes.data) // 8 % WIDTH) % WIDTH
    return room[skip : skip + size]


@allocating_helper
def padded(table: Array, width: int, fill: float) -> Array:
    """A (rows, k) table as a flat aligned one whose rows are `width` long."""
    rows, k = table.shape
    flat = aligned_zeros(rows * width)
    for row in range(rows):
        for j in range(width):
            flat[row * width + j] = table[row, j] if j < k else fill
    return flat


@allocating_helper
def unpadded(flat: Array, width: int, k: int) -> Array:
    table = np.empty((len(flat) // width, k))
    for row in range(len(table)):
        for j in range(k):
            table[row, j] = flat[row * width + j]
    return table


_WORD, _INDEX = ir.IntType(64), ir.IntType(32)
_WORDS, _BYTES = ir.VectorType(_WORD, 8), ir.VectorType(ir.IntType(8), 64)
_TURN = ir.VectorType(_INDEX, 64)([column * 8 + row for row in range(8) for column in range(8)])


def _typed(_: Any, source: Any, source_place: Any, target: Any, target_place: Any) -> Any:
    """Each of the two flat arrays comes with its place: (where the square starts, the length of a row)."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        def rows(side: int) -> list[Any]:
            data = context.make_array(signature.args[side])(context, builder, values[side]).data
            start, stride = (builder.extract_value(values[side + 1], part) for part in (0, 1))
            starts = [builder.add(start, builder.mul(stride, stride.type(row))) for row in range(8)]
            return [builder.bitcast(builder.gep(data, [at]), _WORD.as_pointer()) for at in starts]

        square = _WORDS(None)
        for row, address in enumerate(rows(0)):
            square = builder.insert_element(square, builder.load(address, align=1), _INDEX(row))
        cells = builder.bitcast(square, _BYTES)
        turned = builder.bitcast(builder.shuffle_vector(cells, cells, _TURN), _WORDS)
        for row, address in enumerate(rows(2)):
            builder.store(builder.extract_element(turned, _INDEX(row)), address, align=1)

    place = types.UniTuple(types.intp, 2)
    return types.void(source, place, target, place), generate


transpose_square = intrinsic(_typed)
