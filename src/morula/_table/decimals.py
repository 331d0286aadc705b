"""Whether the point or the comma is a column's decimal mark. Each file of a folder has its own."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce

import polars as pl

from morula._table.numbers import OTHER_MARK, digits_pattern, split_numbers
from morula._table.source import Segment
from morula.errors import MorulaError

_AMBIGUOUS = r"^[1-9]\d{0,2}[.,]\d{3}$"
_MANY_WHOLE_NUMBERS = 10  # a column of decimals would not hold so many, and then only cells of three decimals
_LOG_THOUSAND = math.log(1000)


@dataclass(frozen=True)
class MarkEvidence:
    """Counts of distinct cells, by what they show of each mark. Evidence of parts adds up."""

    decimal: Counter[str] = field(default_factory=Counter)  # such as 12.5
    grouping: Counter[str] = field(default_factory=Counter)  # such as 1,234,567 or the comma of 1,234.5
    ambiguous: Counter[str] = field(default_factory=Counter)  # such as 1,234
    examples: tuple[str, ...] = ()  # the least ambiguous cell with each mark
    log_sizes: float = 0.0  # of the ambiguous cells, read as decimals
    unmarked: int = 0

    @classmethod
    def of(cls, words: pl.Series) -> "MarkEvidence":
        marked = words.filter(words.str.contains(r"[.,]\d"))
        if marked.is_empty():
            return cls(unmarked=len(words))
        digits = split_numbers(marked)["digits"].drop_nulls()
        is_ambiguous = digits.str.contains(_AMBIGUOUS)
        decimal, grouping, ambiguous, examples = Counter[str](), Counter[str](), Counter[str](), []
        for mark, other in OTHER_MARK.items():
            has_mark = digits.str.contains(mark, literal=True)
            telling, doubtful = digits.filter(has_mark & ~is_ambiguous), digits.filter(has_mark & is_ambiguous)
            decimal[mark] = int(telling.str.contains(f"^{digits_pattern(mark)}$").sum())
            grouping[mark] = int(telling.str.contains(f"^{digits_pattern(other)}$").sum())
            ambiguous[mark] = len(doubtful)
            examples += doubtful.bottom_k(1).to_list()
        sizes = digits.filter(is_ambiguous).str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
        return cls(decimal, grouping, +ambiguous, tuple(examples), float(sizes.log().sum()), len(words) - len(marked))

    def __add__(self, other: "MarkEvidence") -> "MarkEvidence":
        cells = sorted(self.examples + other.examples, reverse=True)
        return MarkEvidence(
            self.decimal + other.decimal,
            self.grouping + other.grouping,
            self.ambiguous + other.ambiguous,
            tuple({"," in cell: cell for cell in cells}.values()),
            self.log_sizes + other.log_sizes,
            self.unmarked + other.unmarked,
        )

    @property
    def proofs(self) -> Counter[str]:
        """For each mark that some cell proves to be the decimal one, how many do."""
        return +Counter({mark: self.decimal[mark] + self.grouping[other] for mark, other in OTHER_MARK.items()})

    def example(self, mark: str) -> str:
        return next(cell for cell in self.examples if mark in cell)


@dataclass(frozen=True)
class Trained:
    """What a model knows of a column."""

    mark: str
    size: float | None  # of a typical number


def total(evidence: Sequence[MarkEvidence]) -> MarkEvidence:
    return reduce(MarkEvidence.__add__, evidence, MarkEvidence())


def choose_marks(
    evidence: Mapping[str, Sequence[MarkEvidence]], segments: Sequence[Segment], trained: Mapping[str, Trained]
) -> dict[str, list[str]]:
    """By column, the decimal mark in each file: the column's proof, else the file's, else the usual one.

    `evidence` has, by column, one item for each file.
    """
    by_file = [total(of_file) for of_file in zip(*evidence.values(), strict=True)]
    in_folder = total(by_file)
    marks: dict[str, list[str]] = {}
    for name, of_column in evidence.items():
        marks[name] = []
        for own, in_file, segment in zip(of_column, by_file, segments, strict=True):
            mark: str | None
            if own.proofs:
                mark = _proven_mark(name, own, segment)
            elif len(own.ambiguous) > 1:
                raise _ambiguous(name, own.example(","), segment)
            else:
                mark = _only(in_file.proofs) or _borrowed_mark(own, in_folder)
            marks[name].append(mark or _assumed_mark(name, own, segment, trained.get(name)))
    return marks


def _only(proofs: Counter[str]) -> str | None:
    return next(iter(proofs)) if len(proofs) == 1 else None


def _proven_mark(name: str, evidence: MarkEvidence, segment: Segment) -> str:
    """A column may change its mark part way, and can still be read unless that leaves a cell in doubt."""
    proofs = evidence.proofs
    mark = "." if proofs["."] >= proofs[","] else ","
    other = OTHER_MARK[mark]
    has_three_decimals = evidence.ambiguous[mark] and not evidence.grouping[other]
    if evidence.ambiguous[other] and (proofs[other] or has_three_decimals):
        raise _ambiguous(name, evidence.example(other), segment)
    if evidence.ambiguous[mark] and evidence.grouping[mark]:
        raise _ambiguous(name, evidence.example(mark), segment)
    return mark


def _borrowed_mark(own: MarkEvidence, in_folder: MarkEvidence) -> str | None:
    """The other files' mark. That they use points does not show that this file's commas mark thousands."""
    mark = _only(in_folder.proofs)
    if mark and own.ambiguous[OTHER_MARK[mark]] and not in_folder.grouping[OTHER_MARK[mark]]:
        return None
    return mark


def _assumed_mark(name: str, evidence: MarkEvidence, segment: Segment, trained: Trained | None) -> str:
    """For a column in which every marked cell is like 1,234, in a file that proves nothing."""
    if not evidence.ambiguous:
        return trained.mark if trained else segment.decimal or "."
    (shown,) = evidence.ambiguous
    usual = segment.decimal
    if trained is not None:
        if _agrees_with_training(evidence, shown, usual, trained):
            return trained.mark
    elif usual is not None:
        return usual
    elif shown == "." and not evidence.unmarked:
        return "."  # read the other way, the whole column would only be 1,000 times larger
    raise _ambiguous(name, evidence.example(shown), segment)


def _agrees_with_training(evidence: MarkEvidence, shown: str, usual: str | None, trained: Trained) -> bool:
    """Whether the model's mark may be used on a file that could have been saved in another locale."""
    if shown == trained.mark == usual:
        return True
    if shown != trained.mark and evidence.unmarked >= _MANY_WHOLE_NUMBERS:
        return True
    if not trained.size:
        return shown == trained.mark
    as_decimals = evidence.log_sizes / evidence.ambiguous[shown]
    looks_decimal = math.log(trained.size) < as_decimals + _LOG_THOUSAND / 2
    return looks_decimal == (shown == trained.mark)


def _ambiguous(name: str, cell: str, segment: Segment) -> MorulaError:
    where = f" of {segment.name}" if segment.name else ""
    return MorulaError(
        f"In column {name!r}{where}, {cell!r} could hold a decimal mark or a thousands mark. "
        "Say which mark is the decimal one with --decimal . or --decimal , (decimal= in Python)."
    )
