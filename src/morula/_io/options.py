"""What a user may say about a file, overriding what morula would assume."""

import re
from dataclasses import dataclass

from morula._io.known import Known
from morula._table.source import Source
from morula.errors import MorulaError

DEFAULT_MEMORY = 1_000_000_000

_FORMATS_OF = {
    "sheet": ["workbook"],
    "separator": ["text"],
    "encoding": ["text", "ARFF"],
    "pad_rows": ["text"],
    "header": ["text", "workbook"],
    "skip_rows": ["text", "workbook"],
    "keep_rows": ["text", "workbook"],
}


class NoRowsError(MorulaError):
    """A fault in a file of its own, but not in one part of a folder."""


@dataclass(frozen=True)
class FileOptions:
    sheet: str | int | None = None
    separator: str | None = None  # one character, "tab" or "whitespace"
    encoding: str | None = None
    header: bool | None = None
    skip_rows: int | None = None
    keep_rows: bool = False  # take units, totals and notes for records
    pad_rows: bool = False  # take the missing cells of a short line for blanks
    memory: str | int | None = None
    known: Known | None = None  # set by morula, not by the user

    @property
    def budget(self) -> int:
        """Bytes of cells that may be held at once."""
        if self.memory is None:
            return DEFAULT_MEMORY
        size = re.fullmatch(r"\s*(\d+(?:\.\d+)?)\s*(?:([kmgt])(i?))?b?\s*", str(self.memory).lower())
        if size is None or not float(size[1]):
            raise MorulaError(f"The memory budget is a size such as 500MB or 2GB, not {self.memory!r}.")
        return int(float(size[1]) * (1024 if size[3] else 1000) ** " kmgt".index(size[2] or " "))

    def without_effect_on(self, source: Source) -> list[str]:
        """The options that were given, though no file of the source has a use for them."""
        formats = source.facts.get("format", "").split(" and ")
        given = [name for name in _FORMATS_OF if getattr(self, name) is not getattr(FileOptions, name)]
        return [name for name in given if not set(_FORMATS_OF[name]).intersection(formats)]
