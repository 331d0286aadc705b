"""How a text file separates and quotes its cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from morula.errors import MorulaError

WHITESPACE = " "  # as a separator, any run of spaces and tabs

_SEPARATORS = (";", "\t", "|", ",")  # a comma loses a tie, since it may be a decimal mark
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "whitespace": WHITESPACE}
_SEPARATOR_LINE = re.compile(r'"?sep=([,;|\t])')  # by which a file tells Excel its separator

# The share of rows that a character must cut to one width, to be a separator and not just a part of some cells.
_MIN_EVEN_SHARE = 0.3
_MIN_EVEN_SHARE_OF_WHITESPACE = 0.9  # higher, since spaces are common inside cells

# clevercsv is slow on long or wide text, so it gets a sample.
_SAMPLE_CHARACTERS = 6000
_MIN_SAMPLE_LINES = 8
_MAX_SAMPLE_LINES = 60
_MAX_SAMPLE_LINE_LENGTH = 1000


class LineError(Exception):
    """A fault on a line, which is counted from 0 at the start of the text that was parsed."""

    def __init__(self, line: int, problem: str) -> None:
        super().__init__(line, problem)
        self.line = line
        self.problem = problem

    def for_user(self, first_line: int) -> MorulaError:
        """The error to raise, if the parsed text starts on this line of the file."""
        return MorulaError(f"Line {first_line + self.line} {self.problem}.")


class Dialect(NamedTuple):
    separator: str
    quote: str = '"'
    escape: str | None = None  # stands before a quote
    doubles_escapes: bool = True  # whether it also stands before itself

    @property
    def separator_name(self) -> str:
        return {WHITESPACE: "whitespace", "\t": "tab"}.get(self.separator, self.separator)

    def rows(self, text: str) -> Iterator[tuple[int, list[str]]]:
        """For each row, the line on which it starts (from 0) and its cells."""
        if self.escape:
            text = self._double_lone_backslashes(text)
        lines: Iterator[str] = io.StringIO(text, newline="")
        if self.separator == WHITESPACE:
            lines = (line.strip().replace("\t", " ") + "\n" for line in lines)
        reader = csv.reader(
            lines,
            delimiter=self.separator,
            quotechar=self.quote,
            escapechar=self.escape,
            # Otherwise a cell keeps its padding, as it does when polars reads it.
            skipinitialspace=self.separator == WHITESPACE or f" {self.quote}" in text,
        )
        start = 0
        try:
            for cells in reader:
                yield start, cells
                start = reader.line_num
        except csv.Error as error:
            raise LineError(start, f"has a quote that never closes, or a cell that is too long ({error})") from None

    def _double_lone_backslashes(self, text: str) -> str:
        """The csv module drops every backslash, even one that escapes nothing."""
        escape_sequence = r'\\["\\]' if self.doubles_escapes else r'\\"'
        return re.sub(rf"{escape_sequence}|(\\)", lambda match: match[0] + (match[1] or ""), text)

    def with_escapes_of(self, text: str) -> "Dialect":
        """The dialect that takes \\" for a quote, if the text has one inside a cell and doubles no quote."""
        if self.escape or '\\"' not in text:
            return self
        separator = re.escape(self.separator)
        escaped_quote_inside_cell = rf'[^\\]\\"[^{separator}"\r\n]'
        doubled_quote = rf'[^\\{separator}\n]""'
        if not re.search(escaped_quote_inside_cell, text) or re.search(doubled_quote, text):
            return self
        has_lone_backslash = "\\" in re.sub(r'\\["\\]', "", text)
        return self._replace(escape="\\", doubles_escapes=not has_lone_backslash)


def detect_dialect(head: str, given_separator: str | None) -> Dialect:
    """The dialect of a file that starts with the whole lines of `head`."""
    separator = _declared_separator(head, given_separator)
    if separator is not None:
        return _choose_dialect(head, [separator])

    # clevercsv alone would cut a lone column at a rare semicolon, and prefer the commas of a list inside a cell to
    # the tabs around it. Its sample may also end among the titles. So it chooses among those that cut most evenly.
    shares = {mark: _even_share(Dialect(mark), head) for mark in _SEPARATORS if mark in head}
    best_share = max(shares.values(), default=0)
    if best_share <= _MIN_EVEN_SHARE:
        is_spaced = " " in head and _even_share(Dialect(WHITESPACE), head) > _MIN_EVEN_SHARE_OF_WHITESPACE
        return _choose_dialect(head, [WHITESPACE if is_spaced else ","])
    candidates = [mark for mark, share in shares.items() if share == best_share]

    # clevercsv knows no runs of white space, as in columns lined up with extra tabs, or beside decimal commas.
    may_be_spaced = best_share < 1 and candidates in (["\t"], [","])
    if may_be_spaced and _even_share(Dialect(WHITESPACE), head) == 1:
        candidates = [WHITESPACE]
    return _choose_dialect(head, candidates)


def _declared_separator(head: str, given: str | None) -> str | None:
    """The separator that the user gave, or else the one that the file's first line names."""
    if given is None:
        declaration = _SEPARATOR_LINE.match(head)
        return declaration[1] if declaration else None
    separator = _SEPARATOR_NAMES.get(given, given)
    if len(separator) != 1 or not separator.isascii() or separator in '"\r\n':
        raise MorulaError(f"The separator is one character, 'tab' or 'whitespace', not {given!r}.")
    return separator


def _choose_dialect(head: str, separators: list[str]) -> Dialect:
    """Let clevercsv choose the separator and the quote, where there is a choice. Failing that, take the first."""
    sample = _sample_of(head)
    separator = separators[0]
    quote = '"'
    may_use_single_quotes = "'" in sample and '"' not in sample
    if len(separators) > 1 or may_use_single_quotes:
        import clevercsv

        detected = clevercsv.Detector().detect(sample, delimiters=separators)
        if detected and detected.delimiter in separators:
            separator = detected.delimiter
        if detected and detected.quotechar == "'" and may_use_single_quotes and f"{separator}'" in sample:
            quote = "'"
    return Dialect(separator, quote).with_escapes_of(head)


def _sample_of(head: str) -> str:
    head = head.replace("\0", "?")  # clevercsv refuses a NUL
    lines = [line for line in head.splitlines()[:_MAX_SAMPLE_LINES] if line.strip()]
    n_lines = max(_MIN_SAMPLE_LINES, _SAMPLE_CHARACTERS // (1 + len(lines[-1])))
    return "\n".join(line[:_MAX_SAMPLE_LINE_LENGTH] for line in lines[:n_lines])


def _even_share(dialect: Dialect, head: str) -> float:
    """The share of rows that have the commonest width above one cell."""
    try:
        widths = Counter(len(cells) for _, cells in dialect.rows(head) if cells)
    except LineError:
        return 0.0
    n_even = max((count for width, count in widths.items() if width > 1), default=0)
    return n_even / max(widths.total(), 1)
