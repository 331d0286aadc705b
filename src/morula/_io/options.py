"""What a user may say about a file, overriding what morula would assume."""

import re
from dataclasses import dataclass

from morula._io.known import Known
from morula.errors import MorulaError

DEFAULT_MEMORY = 1_000_000_000  # bytes

_SIZE = re.compile(r"\s*(?P<number>\d+(?:\.\d+)?)\s*(?:(?P<prefix>[kmgt])(?P<binary>i?))?b?\s*")
_POWER_OF_PREFIX = {None: 0, "k": 1, "m": 2, "g": 3, "t": 4}


class NoRowsError(MorulaError):
    """A file has no records. That is an error in a file of its own, but not in one part of a folder."""


@dataclass(frozen=True)
class FileOptions:
    sheet: str | int | None = None
    separator: str | None = None  # one character, "tab" or "whitespace"
    encoding: str | None = None
    header: bool | None = None
    skip_rows: int | None = None
    keep_rows: bool = False  # take units, totals and notes for records
    pad_rows: bool = False  # take the cells that a short line lacks for missing values
    memory: str | int | None = None
    known: Known | None = None  # set by morula, not by the user

    @property
    def budget(self) -> int:
        """Bytes of cells that may be in memory at once."""
        if self.memory is None:
            return DEFAULT_MEMORY
        size = _SIZE.fullmatch(str(self.memory).lower())
        if size is None or float(size["number"]) == 0:
            raise MorulaError(f"The memory budget is a size such as 500MB or 2GB, not {self.memory!r}.")
        base = 1024 if size["binary"] else 1000
        return int(float(size["number"]) * base ** _POWER_OF_PREFIX[size["prefix"]])
