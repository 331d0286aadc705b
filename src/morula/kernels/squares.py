"""Transposing an 8 x 8 square of bytes in one shuffle, which the compiler does not find by itself."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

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
