"""Sets of rule min terms. The RMT of left, own and right states x, y, z is 100x + 10y + z."""

from morula.errors import MorulaError


def _check(index: int, count: int) -> None:
    if not 0 <= index < count:
        raise MorulaError(f"Expected a number from 0 to {count - 1}, not {index}.")


def sibling_rmts(index: int) -> list[int]:
    """Sibl_i: the ten RMTs that differ only in the right cell."""
    _check(index, 100)
    return [10 * index + z for z in range(10)]


def equivalent_rmts(index: int) -> list[int]:
    """Equi_i: the ten RMTs that differ only in the left cell."""
    _check(index, 100)
    return [100 * x + index for x in range(10)]


def self_equivalent_rmts(index: int) -> list[int]:
    """The ten RMTs that differ only in the centre cell, for the left and right cells that `index` spells."""
    _check(index, 100)
    return [index // 10 * 100 + 10 * y + index % 10 for y in range(10)]


def l_set(rmt: int) -> list[int]:
    """The 81 RMTs with the same left cell and both other cells different."""
    _check(rmt, 1000)
    return [
        rmt // 100 * 100 + 10 * y + z for y in range(10) for z in range(10) if y != rmt // 10 % 10 and z != rmt % 10
    ]


def r_set(rmt: int) -> list[int]:
    """The 81 RMTs with the same right cell and both other cells different."""
    _check(rmt, 1000)
    return [
        100 * x + 10 * y + rmt % 10 for x in range(10) for y in range(10) if x != rmt // 100 and y != rmt // 10 % 10
    ]
