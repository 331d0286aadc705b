"""How a text file separates and quotes its cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from morula.errors import MorulaError

_SEPARATORS = [",", ";", "\t", "|", " "]


class Dialect(NamedTuple):
    separator: str  # " " stands for any run of white space
    quote: str = '"'
    escape: str | None = None  # before a quote
    doubles_escapes: bool = True  # whether it also stands before itself

    def rows(self, text: str) -> Iterator[tuple[int, list[str]]]:
        """Each record's cells, after the line on which it starts (from 0)."""
        if self.escape:  # the csv module drops every backslash, so those that escape nothing are doubled
            escaped = r'\\["\\]|' if self.doubles_escapes else r'\\"|'
            text = re.sub(rf"{escaped}(\\)", lambda match: match[0] + (match[1] or ""), text)
        lines: Iterator[str] = io.StringIO(text, newline="")
        if self.separator == " ":
            lines = (line.strip().replace("\t", " ") + "\n" for line in lines)
        reader = csv.reader(
            lines,
            delimiter=self.separator,
            quotechar=self.quote,
            escapechar=self.escape,
            # Otherwise a cell keeps its padding, as it does when polars reads it.
            skipinitialspace=self.separator == " " or f" {self.quote}" in text,
        )
        start = 0
        try:
            for cells in reader:
                yield start, cells
                start = reader.line_num
        except csv.Error as error:
            raise LineError(start, f"has a quote that never closes, or a cell that is too long ({error})") from None

    def with_escapes_of(self, text: str) -> "Dialect":
        """The dialect that takes \\" for a quote, if the text has one inside a cell and doubles none."""
        if self.escape or '\\"' not in text or not re.search(rf'[^\\]\\"[^{re.escape(self.separator)}"\r\n]', text):
            return self
        if re.search(rf'[^\\{re.escape(self.separator)}\n]""', text):
            return self
        has_lone_backslash = "\\" in re.sub(r'\\["\\]', "", text)
        return self._replace(escape="\\", doubles_escapes=not has_lone_backslash)

    def __str__(self) -> str:
        return {" ": "whitespace", "\t": "tab"}.get(self.separator, self.separator)


class LineError(Exception):
    """Its arguments are a line, counted from the start of the text that was parsed, and what is wrong there."""


def detect_dialect(head: str, given: str | None) -> Dialect:
    import clevercsv

    separator = {"tab": "\t", "\\t": "\t", "whitespace": " "}.get(given or "", given)
    if separator is not None and (len(separator) != 1 or not separator.isascii() or separator in '"\r\n'):
        raise MorulaError(f"The separator is one character, 'tab' or 'whitespace', not {given!r}.")
    if told := re.match(r'"?sep=([,;|\t])', head):
        separator = separator or told[1]
    lines = [line for line in head.splitlines()[:60] if line.strip()]
    sample = "\n".join(line[:1000] for line in lines[: max(8, 6000 // (1 + len(lines[-1])))])
    candidates = [separator] if separator else _even_separators(head)
    found = clevercsv.Detector().detect(sample, delimiters=candidates) if len(candidates) > 1 or "'" in sample else None
    separator = found.delimiter if found and found.delimiter in candidates else candidates[0]
    single = bool(found and found.quotechar == "'" and f"{separator}'" in sample and '"' not in sample)
    dialect = Dialect(separator, "'" if single else '"').with_escapes_of(head)
    if separator == "\t" and not given and _evenness(Dialect(" "), head) == 1 > _evenness(dialect, head):
        return Dialect(" ")  # columns lined up with extra tabs
    return dialect


def _even_separators(head: str) -> list[str]:
    """Those that cut the most lines into the same number of cells. White space has to do so for nearly all."""
    evenness = {mark: _evenness(Dialect(mark), head) for mark in _SEPARATORS if mark in head}
    marks = {mark: share for mark, share in evenness.items() if mark != " " and share > 0.3}
    if not marks:
        return [" "] if evenness.get(" ", 0) > 0.9 else [","]
    if evenness.get(" ", 0) == 1 > max(marks.values()) and set(marks) == {","}:
        return [" "]
    return sorted((mark for mark in marks if marks[mark] == max(marks.values())), key=lambda mark: mark == ",")


def _evenness(dialect: Dialect, head: str) -> float:
    try:
        widths = Counter(len(cells) for _, cells in dialect.rows(head) if cells)
    except LineError:
        return 0.0
    return max((count for width, count in widths.items() if width > 1), default=0) / max(widths.total(), 1)
