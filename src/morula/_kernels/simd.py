"""Vector instructions that the compiler does not find by itself, written in LLVM IR.

A value of the lanes type is eight floats, so a kernel treats eight clusters in one instruction. LLVM lowers it to
whatever the processor has: one AVX-512 register, two of AVX2 or four of NEON. Lanes support + - * and /.

Each operation has a NumPy form, in which lanes are an array of shape (8,). It says what the operation does, and runs
in its stead with NUMBA_DISABLE_JIT=1. A kernel calls an operation without the `builder` argument.
benchmarks/simd.py times the kernels against plain loops.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from morula._kernels.jit import JIT_DISABLED
from morula._types import Array

N_LANES = 8
FLOAT_BYTES = 8
SQUARE_SIDE = 8  # of the square of bytes that `transpose_square` takes; one row is a 64-bit word

_MANTISSA_BITS = 52  # of a float64
_EXPONENT_BIAS = 1023

_INT32 = ir.IntType(32)
_INT64 = ir.IntType(64)
_FLOATS = ir.VectorType(ir.DoubleType(), N_LANES)
_INT32S = ir.VectorType(_INT32, N_LANES)
_INT64S = ir.VectorType(_INT64, N_LANES)


class _LanesType(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__("Lanes")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _FLOATS)


_LANES = _LanesType()
_FLAT_ARRAY = object()  # in a signature: any contiguous array of one dimension, read-only or not


def _operation(result: Any, *parameters: Any, numpy: Callable[..., Any]) -> Callable[[Callable[..., Any]], Any]:
    """Make a numba function of these types from `emit(builder, *values)`, which gets each array as a pointer."""

    def define(emit: Callable[..., Any]) -> Any:
        if JIT_DISABLED:
            return numpy

        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            arguments = []
            for numba_type, value in zip(signature.args, values, strict=True):
                if isinstance(numba_type, types.Array):
                    value = context.make_array(numba_type)(context, builder, value).data
                arguments.append(value)
            return emit(builder, *arguments)

        def typed(*given: Any) -> Any:
            pairs = zip(parameters, given, strict=True)
            argument_types = [actual if declared is _FLAT_ARRAY else declared for declared, actual in pairs]
            return result(*argument_types), generate

        # numba counts the arguments in the Python signature, after one for its typing context.
        by_arity = {
            1: lambda _, a: typed(a),
            2: lambda _, a, b: typed(a, b),
            3: lambda _, a, b, c: typed(a, b, c),
            4: lambda _, a, b, c, d: typed(a, b, c, d),
        }
        return intrinsic(by_arity[len(parameters)])

    return define


def _lanes_pointer(builder: Any, array: Any, index: Any) -> Any:
    return builder.bitcast(builder.gep(array, [index]), _FLOATS.as_pointer())


def _call_llvm(builder: Any, name: str, result: Any, *values: Any, fastmath: tuple[str, ...] = ()) -> Any:
    function_type = ir.FunctionType(result, [value.type for value in values])
    function = cgutils.get_or_insert_function(builder.module, function_type, name)
    return builder.call(function, values, fastmath=fastmath)


# Memory


def _numpy_load(array: Array, index: int) -> Array:
    return array[index : index + N_LANES].copy()


def _numpy_store(array: Array, index: int, lanes: Array) -> None:
    array[index : index + N_LANES] = lanes


def _numpy_add_to(array: Array, index: int, lanes: Array) -> None:
    array[index : index + N_LANES] += lanes


@_operation(_LANES, _FLAT_ARRAY, types.intp, numpy=_numpy_load)
def load(builder: Any, array: Any, index: Any) -> Any:
    return builder.load(_lanes_pointer(builder, array, index), align=FLOAT_BYTES)


@_operation(types.void, _FLAT_ARRAY, types.intp, _LANES, numpy=_numpy_store)
def store(builder: Any, array: Any, index: Any, lanes: Any) -> None:
    builder.store(lanes, _lanes_pointer(builder, array, index), align=FLOAT_BYTES)


@_operation(types.void, _FLAT_ARRAY, types.intp, _LANES, numpy=_numpy_add_to)
def add_to(builder: Any, array: Any, index: Any, lanes: Any) -> None:
    pointer = _lanes_pointer(builder, array, index)
    summed = builder.fadd(builder.load(pointer, align=FLOAT_BYTES), lanes, flags=["contract"])
    builder.store(summed, pointer, align=FLOAT_BYTES)


# Lane by lane


@_operation(_LANES, types.float64, numpy=lambda number: np.full(N_LANES, number, np.float64))
def splat(builder: Any, number: Any) -> Any:
    """The number in every lane."""
    in_first_lane = builder.insert_element(_FLOATS(None), number, _INT32(0))
    return builder.shuffle_vector(in_first_lane, in_first_lane, _INT32S(None))


@_operation(_LANES, _LANES, _LANES, numpy=lambda left, right: np.where(left < right, left, right))
def minimum(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", left, right), left, right)


@_operation(_LANES, _LANES, _LANES, numpy=lambda left, right: np.where(left > right, left, right))
def maximum(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", left, right), left, right)


@_operation(_LANES, _LANES, numpy=np.rint)
def rint(builder: Any, lanes: Any) -> Any:
    return _call_llvm(builder, "llvm.rint.v8f64", _FLOATS, lanes)


@_operation(_LANES, _LANES, numpy=np.exp2)
def power_of_two(builder: Any, exponents: Any) -> Any:
    """2^x for whole numbers x."""
    # Adding 2^52 leaves the biased exponent in the low bits, from where a shift moves it to the exponent's bits.
    biased = builder.fadd(exponents, _FLOATS([2.0**_MANTISSA_BITS + _EXPONENT_BIAS] * N_LANES))
    shifted = builder.shl(builder.bitcast(biased, _INT64S), _INT64S([_MANTISSA_BITS] * N_LANES))
    return builder.bitcast(shifted, _FLOATS)


@_operation(_LANES, _LANES, numpy=lambda lanes: np.frexp(lanes)[1] - 1.0)
def binary_exponent(builder: Any, lanes: Any) -> Any:
    """floor(log2(x)) for positive x."""
    biased = builder.lshr(builder.bitcast(lanes, _INT64S), _INT64S([_MANTISSA_BITS] * N_LANES))
    as_floats = builder.sitofp(builder.trunc(biased, _INT32S), _FLOATS)
    return builder.fsub(as_floats, _FLOATS([float(_EXPONENT_BIAS)] * N_LANES))


def _define_operator(python_operator: Callable[..., Any], instruction: str) -> None:
    @_operation(_LANES, _LANES, _LANES, numpy=python_operator)
    def apply(builder: Any, left: Any, right: Any) -> Any:
        # "contract" lets LLVM fuse a multiplication and an addition.
        return getattr(builder, instruction)(left, right, flags=["contract"])

    def implementation_for(left: Any, right: Any) -> Any:
        if left == _LANES and right == _LANES:
            return lambda left, right: apply(left, right)
        return None

    overload(python_operator, strict=False)(implementation_for)


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")


# Across lanes


@_operation(types.float64, _LANES, numpy=np.sum)
def lane_sum(builder: Any, lanes: Any) -> Any:
    zero = ir.DoubleType()(0.0)
    return _call_llvm(builder, "llvm.vector.reduce.fadd.v8f64", zero.type, zero, lanes, fastmath=("reassoc", "nsz"))


@_operation(types.float64, _LANES, numpy=np.min)
def lane_min(builder: Any, lanes: Any) -> Any:
    return _call_llvm(builder, "llvm.vector.reduce.fmin.v8f64", ir.DoubleType(), lanes, fastmath=("nnan",))


@_operation(types.int64, _LANES, _LANES, numpy=lambda left, right: np.append(left == right, True).argmax())
def first_equal(builder: Any, left: Any, right: Any) -> Any:
    """The first lane in which the two agree, or N_LANES."""
    mask = builder.bitcast(builder.fcmp_ordered("==", left, right), ir.IntType(N_LANES))
    trailing_zeros = builder.cttz(mask, ir.IntType(1)(0))
    return builder.zext(trailing_zeros, _INT64)


# Squares of bytes

_WINDOW = types.UniTuple(types.intp, 2)  # where a square lies in a flat array: its first index, and a row's length
_SQUARE_AS_ROWS = ir.VectorType(_INT64, SQUARE_SIDE)
_SQUARE_AS_BYTES = ir.VectorType(ir.IntType(8), SQUARE_SIDE**2)
_TRANSPOSED_ORDER = np.arange(SQUARE_SIDE**2).reshape(SQUARE_SIDE, SQUARE_SIDE).T.ravel().tolist()


def _numpy_transpose_square(
    source: Array, source_window: tuple[int, int], target: Array, target_window: tuple[int, int]
) -> None:
    def indices(start: int, stride: int) -> Array:
        steps = np.arange(SQUARE_SIDE)
        return start + stride * steps[:, None] + steps

    target[indices(*target_window)] = source[indices(*source_window)].T


def _row_pointers(builder: Any, array: Any, window: Any) -> list[Any]:
    start = builder.extract_value(window, 0)
    stride = builder.extract_value(window, 1)
    pointers = []
    for row in range(SQUARE_SIDE):
        index = builder.add(start, builder.mul(stride, stride.type(row)))
        pointers.append(builder.bitcast(builder.gep(array, [index]), _INT64.as_pointer()))
    return pointers


@_operation(types.void, _FLAT_ARRAY, _WINDOW, _FLAT_ARRAY, _WINDOW, numpy=_numpy_transpose_square)
def transpose_square(builder: Any, source: Any, source_window: Any, target: Any, target_window: Any) -> None:
    """Copy an 8 x 8 square of bytes from `source` to `target`, transposed by one shuffle."""
    square = _SQUARE_AS_ROWS(None)
    for row, pointer in enumerate(_row_pointers(builder, source, source_window)):
        square = builder.insert_element(square, builder.load(pointer, align=1), _INT32(row))
    cells = builder.bitcast(square, _SQUARE_AS_BYTES)
    order = ir.VectorType(_INT32, SQUARE_SIDE**2)(_TRANSPOSED_ORDER)
    transposed = builder.bitcast(builder.shuffle_vector(cells, cells, order), _SQUARE_AS_ROWS)
    for row, pointer in enumerate(_row_pointers(builder, target, target_window)):
        builder.store(builder.extract_element(transposed, _INT32(row)), pointer, align=1)
