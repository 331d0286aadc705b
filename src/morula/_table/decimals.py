"""Whether the point or the comma is a column's decimal mark. Each file of a folder has its own."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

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
    examples: tuple[str, ...] = ()  # for each mark, the ambiguous cell that sorts first
    log_sizes: float = 0.0  # the sum of the logs of the ambiguous cells, taken as decimals
    unmarked: int = 0  # such as 950

    @classmethod
    def of(cls, words: pl.Series) -> "MarkEvidence":
        """The evidence of a column's distinct cells."""
        marked = words.filter(words.str.contains(r"[.,]\d"))
        if marked.is_empty():
            return cls(unmarked=len(words))
        digits = split_numbers(marked)["digits"].drop_nulls()
        is_ambiguous = digits.str.contains(_AMBIGUOUS)

        decimal = Counter[str]()
        grouping = Counter[str]()
        ambiguous = Counter[str]()
        examples = []
        for mark, other in OTHER_MARK.items():
            has_mark = digits.str.contains(mark, literal=True)
            clear_cells = digits.filter(has_mark & ~is_ambiguous)
            decimal[mark] = _count_numbers(clear_cells, decimal=mark)
            grouping[mark] = _count_numbers(clear_cells, decimal=other)
            ambiguous_cells = digits.filter(has_mark & is_ambiguous)
            if len(ambiguous_cells):
                ambiguous[mark] = len(ambiguous_cells)
                examples += ambiguous_cells.bottom_k(1).to_list()

        as_decimals = digits.filter(is_ambiguous).str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
        log_sizes = float(as_decimals.log().sum())
        return cls(decimal, grouping, ambiguous, tuple(examples), log_sizes, len(words) - len(marked))

    def __add__(self, other: "MarkEvidence") -> "MarkEvidence":
        # In descending order, the cell that sorts first is the last to be entered for its mark.
        descending = sorted(self.examples + other.examples, reverse=True)
        example_by_mark = {"," in cell: cell for cell in descending}
        return MarkEvidence(
            self.decimal + other.decimal,
            self.grouping + other.grouping,
            self.ambiguous + other.ambiguous,
            tuple(example_by_mark.values()),
            self.log_sizes + other.log_sizes,
            self.unmarked + other.unmarked,
        )

    @property
    def proofs(self) -> Counter[str]:
        """For each mark that some cell proves to be the decimal one, how many do."""
        proofs: Counter[str] = Counter()
        for mark, other in OTHER_MARK.items():
            n_proofs = self.decimal[mark] + self.grouping[other]
            if n_proofs:
                proofs[mark] = n_proofs
        return proofs

    def example(self, mark: str) -> str:
        return next(cell for cell in self.examples if mark in cell)


@dataclass(frozen=True)
class FittedColumn:
    """What a model knows of a column of numbers."""

    mark: str
    typical_size: float | None


def choose_marks(
    evidence: Mapping[str, Sequence[MarkEvidence]],
    files: Sequence[Segment],
    fitted_columns: Mapping[str, FittedColumn],
) -> dict[str, list[str]]:
    """By column, the decimal mark in each file: the column's proof, else the file's, else the usual one.

    `evidence` has, by column, one item for each file.
    """
    by_file = [_sum_evidence(columns) for columns in zip(*evidence.values(), strict=True)]
    in_folder = _sum_evidence(by_file)
    marks: dict[str, list[str]] = {}
    for name, column_by_file in evidence.items():
        marks[name] = []
        for in_column, in_file, file in zip(column_by_file, by_file, files, strict=True):
            if in_column.proofs:
                mark = _proven_mark(name, in_column, file)
            elif len(in_column.ambiguous) > 1:
                raise _ambiguity_error(name, in_column.example(","), file)
            else:
                borrowed = _only_proven_mark(in_file) or _mark_of_other_files(in_column, in_folder)
                mark = borrowed or _assumed_mark(name, in_column, file, fitted_columns.get(name))
            marks[name].append(mark)
    return marks


def _count_numbers(digits: pl.Series, decimal: str) -> int:
    """How many cells are well-formed numbers with that decimal mark."""
    return int(digits.str.contains(f"^{digits_pattern(decimal)}$").sum())


def _sum_evidence(evidence: Iterable[MarkEvidence]) -> MarkEvidence:
    return sum(evidence, start=MarkEvidence())


def _only_proven_mark(evidence: MarkEvidence) -> str | None:
    proofs = evidence.proofs
    return next(iter(proofs)) if len(proofs) == 1 else None


def _proven_mark(name: str, evidence: MarkEvidence, file: Segment) -> str:
    """A column may change its mark part way, and can still be read unless that leaves a cell in doubt."""
    proofs = evidence.proofs
    mark = "." if proofs["."] >= proofs[","] else ","
    other = OTHER_MARK[mark]
    has_three_decimals = evidence.ambiguous[mark] and not evidence.grouping[other]
    if evidence.ambiguous[other] and (proofs[other] or has_three_decimals):
        raise _ambiguity_error(name, evidence.example(other), file)
    if evidence.ambiguous[mark] and evidence.grouping[mark]:
        raise _ambiguity_error(name, evidence.example(mark), file)
    return mark


def _mark_of_other_files(in_column: MarkEvidence, in_folder: MarkEvidence) -> str | None:
    """That the other files use points does not show that this file's commas mark thousands."""
    mark = _only_proven_mark(in_folder)
    if mark is None:
        return None
    other = OTHER_MARK[mark]
    if in_column.ambiguous[other] and not in_folder.grouping[other]:
        return None
    return mark


def _assumed_mark(name: str, evidence: MarkEvidence, file: Segment, at_fit: FittedColumn | None) -> str:
    """For a column in which every marked cell is like 1,234, in a file that proves nothing."""
    if not evidence.ambiguous:
        if at_fit is not None:
            return at_fit.mark
        return file.decimal or "."

    (seen_mark,) = evidence.ambiguous
    if at_fit is not None:
        if _agrees_with_fit(evidence, seen_mark, file.decimal, at_fit):
            return at_fit.mark
    elif file.decimal is not None:
        return file.decimal
    elif seen_mark == "." and not evidence.unmarked:
        return "."  # read the other way, the whole column would only be 1,000 times larger
    raise _ambiguity_error(name, evidence.example(seen_mark), file)


def _agrees_with_fit(evidence: MarkEvidence, seen_mark: str, usual_mark: str | None, at_fit: FittedColumn) -> bool:
    """Whether the model's mark may be used on a file that could have been saved in another locale."""
    model_sees_decimals = seen_mark == at_fit.mark
    if model_sees_decimals and seen_mark == usual_mark:
        return True
    if not model_sees_decimals and evidence.unmarked >= _MANY_WHOLE_NUMBERS:
        return True
    if not at_fit.typical_size:
        return model_sees_decimals
    # On a log scale, are the training numbers nearer to these cells as decimals, or to 1,000 times that?
    mean_log_as_decimals = evidence.log_sizes / evidence.ambiguous[seen_mark]
    look_like_decimals = math.log(at_fit.typical_size) < mean_log_as_decimals + _LOG_THOUSAND / 2
    return look_like_decimals == model_sees_decimals


def _ambiguity_error(name: str, cell: str, file: Segment) -> MorulaError:
    where = f" of {file.name}" if file.name else ""
    return MorulaError(
        f"In column {name!r}{where}, {cell!r} could hold a decimal mark or a thousands mark. "
        "Give `decimal='.'` or `decimal=','` to say which mark is the decimal one."
    )
