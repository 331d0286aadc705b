"""How the numbers of one column are written."""

import math
from datetime import timedelta

import msgspec

from morula._messages import printable
from morula._table.dates import EPOCH
from morula._table.schema import Column

# Significant digits.
_FULL_DIGITS = 12  # of a number that is shown in full
_COMPUTED_DIGITS = 6  # of one that has even more, and so was computed
_EXTREME_DIGITS = 3  # of a number whose column's spread is outside the range below

# Within this range of a column's spread, its numbers are written without an exponent.
_MIN_FIXED_POINT_SPREAD = 1e-6
_MAX_FIXED_POINT_SPREAD = 1e15
_NEGLIGIBLE_RATIO = 100  # a value this many times smaller than the spread gets no decimals of its own

# Thousands are separated in a large value, and in any value of a widely spread column. Years are neither.
_MIN_SEPARATED_VALUE = 1e4
_MIN_SEPARATED_SPREAD = 300


class NumberStyle(msgspec.Struct, frozen=True):
    """How the numbers of one column are written.

    Attributes
    ----------
    is_date : bool
        Whether they are days since 1970.
    unit : str
        What follows each, if anything does.
    spread : float or None
        They get the digits that tell apart values of this spread. With None they are written in full.
    """

    is_date: bool = False
    unit: str = ""
    spread: float | None = None

    @classmethod
    def of(cls, column: Column, spread: float | None = None) -> "NumberStyle":
        unit = "days before" if column.as_of else printable(column.number_format.unit) if column.number_format else ""
        return cls(column.kind == "date" and column.as_of is None, unit, spread or None)

    @property
    def decimals(self) -> int:
        """Those that show two significant digits of the spread."""
        return _decimals(self.spread or 1.0)

    def text(self, value: float, *, with_unit: bool = True) -> str:
        if math.isnan(value):
            return "blank"
        if self.is_date:
            return (EPOCH + timedelta(days=round(value))).isoformat()
        digits = self._digits(value + 0)  # adding zero turns -0.0 into 0.0
        return f"{digits} {self.unit}" if self.unit and with_unit else digits

    def _digits(self, value: float) -> str:
        spread, magnitude = self.spread, abs(value)
        if spread is None:
            if float(f"{value:.{_FULL_DIGITS}g}") != value and magnitude < 10**_COMPUTED_DIGITS:
                value = float(f"{value:.{_COMPUTED_DIGITS}g}")
            return f"{value:{',' if magnitude >= _MIN_SEPARATED_VALUE else ''}.{_FULL_DIGITS}g}"
        if not _MIN_FIXED_POINT_SPREAD < spread < _MAX_FIXED_POINT_SPREAD:
            return f"{value:,.{_EXTREME_DIGITS}g}"
        decimals = _decimals(min(spread, magnitude) if magnitude > spread / _NEGLIGIBLE_RATIO else spread)
        separator = "," if magnitude >= _MIN_SEPARATED_VALUE or spread > _MIN_SEPARATED_SPREAD else ""
        return f"{round(value, decimals) + 0:{separator}.{decimals}f}"

    def quantile_text(self, value: float, *, with_unit: bool = True) -> str:
        """A quantile is often one of the column's own values, which needs no zeros after its point."""
        digits, space, unit = self.text(value, with_unit=with_unit).partition(" ")
        if "." in digits and "e" not in digits and float(digits.replace(",", "")) == value:
            digits = digits.rstrip("0").rstrip(".")
        return digits + space + unit


def _decimals(scale: float) -> int:
    return max(0, 1 - math.floor(math.log10(scale)))
