"""What SPSS, Stata and SAS have of their own: an extra to install, and a way to store dates and times as numbers."""

import datetime
import re
from dataclasses import dataclass
from typing import Any

import polars as pl

from morula.errors import MorulaError

_SECONDS_PER_DAY = 86_400
_MICROSECONDS_PER_SECOND = 1_000_000
_MAX_DAYS = 4_000_000  # from the epoch. A number past any calendar stays a number.


@dataclass(frozen=True)
class Program:
    """Each display format is a pattern that matches the start of a column's format, such as DATE11."""

    name: str
    epoch: datetime.datetime
    date_format: str
    datetime_format: str
    time_format: str
    date_unit: float  # in seconds
    time_unit: float
    second_decimals: int = 6  # those of a date and time that the stored float holds

    def library(self, action: str) -> Any:
        """pyreadstat. `action` is what needs it, such as "Reading"."""
        try:
            import pyreadstat
        except ImportError:
            extra = self.name.lower()
            raise MorulaError(
                f"{action} {self.name} files needs morula's [{extra}] extra: pip install 'morula[{extra}]'."
            ) from None
        return pyreadstat

    def temporal_type(self, display_format: str) -> pl.DataType | None:
        """The type that a column of this format shows, or None for plain numbers."""
        if re.match(self.time_format, display_format):
            return pl.Time()
        if re.match(self.datetime_format, display_format):
            return pl.Datetime("us")
        return pl.Date() if re.match(self.date_format, display_format) else None

    def type_that_holds(self, shown: pl.DataType, numbers: pl.Series) -> pl.DataType:
        """The type shown, or a wider one: a date may hide a time of day, and a time may be past 24 hours."""
        days = numbers.cast(pl.Float64) * self._unit(shown) / _SECONDS_PER_DAY
        if (days.abs() > _MAX_DAYS).any():
            return pl.Float64()
        if shown == pl.Date and ((numbers * self.date_unit) % _SECONDS_PER_DAY != 0).any():
            return pl.Datetime("us")
        if shown == pl.Time and not days.is_between(0, 1, closed="left").all():
            return pl.Duration("us")
        return shown

    def to_temporal(self, numbers: pl.Series, shown: pl.DataType, dtype: pl.DataType) -> pl.Series:
        seconds = numbers.cast(pl.Float64) * self._unit(shown)
        whole = seconds.floor()
        fraction = ((seconds - whole).round(self.second_decimals) * _MICROSECONDS_PER_SECOND).round()
        microseconds = whole.cast(pl.Int64) * _MICROSECONDS_PER_SECOND + fraction.cast(pl.Int64)
        elapsed = microseconds.cast(pl.Duration("us"))
        if dtype == pl.Duration:
            return elapsed
        return pl.select((pl.lit(self.epoch) + elapsed).cast(dtype).alias(numbers.name)).to_series()

    def to_numbers(self, column: pl.Series) -> pl.Series:
        """Dates, times or durations as the program stores them."""
        if column.dtype == pl.Time:
            elapsed = column.cast(pl.Duration("us"))
        elif column.dtype == pl.Duration:
            elapsed = column
        else:
            elapsed = column.cast(pl.Datetime("us")) - self.epoch
        microseconds_per_unit = round(self._unit(column.dtype) * _MICROSECONDS_PER_SECOND)
        microseconds = elapsed.dt.total_microseconds()
        # In two steps, so that a whole number of units stays exact.
        whole = microseconds // microseconds_per_unit
        return whole + (microseconds % microseconds_per_unit) / microseconds_per_unit

    def _unit(self, dtype: pl.DataType) -> float:
        return self.date_unit if dtype == pl.Date else self.time_unit


SPSS = Program(
    "SPSS",
    epoch=datetime.datetime(1582, 10, 14),
    date_format=r"(?:[AEJS]?DATE|MOYR|QYR|WKYR)(?![A-Z])",
    datetime_format=r"DATETIME|YMDHMS",
    time_format=r"[DM]?TIME",
    date_unit=1,
    time_unit=1,
    second_decimals=5,
)
STATA = Program(
    "Stata",
    epoch=datetime.datetime(1960, 1, 1),
    date_format=r"%-?t?d",
    datetime_format=r"%-?t[cC]",
    time_format=r"%-?t[cC][Hh]{1,2}:MM(?::SS)?$",
    date_unit=_SECONDS_PER_DAY,
    time_unit=0.001,
)
SAS = Program(
    "SAS",
    epoch=datetime.datetime(1960, 1, 1),
    date_format=(
        r"(?:DATE|(?:DDMMYY|MMDDYY|YYMMDD|MMYY|YYMM|YYQ)[BCDNPS]?|MONYY|YYMON|JULIAN|NLDATE|(?:WEEK|WORD)DAT[EX]"
        r"|(?:[BE]|IS)8601DA)[\d.]*$"
    ),
    datetime_format=r"(?:DATETIME|DATEAMPM|DTDATE|MDYAMPM|NLDATM|(?:[BE]|IS)8601D[NT])[\d.]*$",
    time_format=r"(?:TIME|TIMEAMPM|TOD|HHMM|MMSS|(?:[BE]|IS)8601TM)[\d.]*$",
    date_unit=_SECONDS_PER_DAY,
    time_unit=1,
)
