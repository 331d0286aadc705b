"""The number format of each column of text, at fit and for new rows."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from morula._table.decimals import FittedColumn, MarkEvidence, choose_marks
from morula._table.numbers import NumberFormat
from morula._table.sample import ColumnSample
from morula._table.source import Source


def sample_shows_format(sample: ColumnSample, source: Source) -> bool:
    """Whether the format can be taken from a sample. The pass over all rows still checks that each cell fits it."""
    if sample.is_typed or sample.is_complete:
        return True
    if sample.plain_mark is None or sample.has_padded_codes:
        return False
    evidence = sample.evidence
    usual_marks = {file.decimal for file in source.files}
    if evidence.proofs:
        return len(usual_marks) == 1
    return not evidence.ambiguous or usual_marks == {sample.plain_mark}


def choose_formats(
    samples: Sequence[ColumnSample],
    source: Source,
    given_mark: str | None,
    fitted_columns: Mapping[str, FittedColumn] | None = None,
) -> dict[str, tuple[str, ...]]:
    """Set each sample's `number_format`. Returns each part's decimal mark, for the columns whose files differ in it."""
    with_text = [sample for sample in samples if sample.texts]
    if given_mark is None:
        evidence = {sample.name: _evidence_by_file(sample, len(source.files)) for sample in with_text}
        marks = choose_marks(evidence, source.files, fitted_columns or {})
    else:
        marks = {sample.name: [given_mark] for sample in with_text}

    marks_by_part = {}
    for sample in with_text:
        by_file = marks[sample.name]
        distinct_marks = sorted(set(by_file))
        commonest = max(distinct_marks, key=by_file.count)
        sample.number_format = _format_of(sample, commonest)
        if len(distinct_marks) > 1:
            marks_by_part[sample.name] = tuple(by_file[file] for file in source.file_of_part)
    return marks_by_part


def clock_format(sample: ColumnSample, date_format: str | None) -> NumberFormat:
    """The format of clock text that the user wants as numbers: seconds, which a time of day counts from midnight."""
    clock = sample.clock or "h:mm"
    if date_format is not None and "%M" in date_format:
        if "%H" not in date_format and "%I" not in date_format:
            clock = "m:ss"
        elif "%S" not in date_format:
            clock = "h:mm"
    return replace(sample.number_format, unit="s", extended=True, clock=clock)


def _format_of(sample: ColumnSample, decimal: str) -> NumberFormat:
    signs = sample.signs
    extended = sample.number_format.extended and not sample.has_grades
    return NumberFormat(decimal, signs.unit, extended, sample.clock, signs.magnitudes)


def _evidence_by_file(sample: ColumnSample, n_files: int) -> list[MarkEvidence]:
    if sample.file_evidence is not None:
        return sample.file_evidence
    return [sample.evidence] * n_files
