"""The number format of each column of text, at fit and for new rows."""

from collections.abc import Mapping, Sequence

from morula._table.decimals import MarkEvidence, Trained, choose_marks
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
    usual = {file.decimal for file in source.files}
    if not evidence.proofs:
        return not evidence.ambiguous or usual == {sample.plain_mark}
    return len(usual) == 1


def choose_formats(
    samples: Sequence[ColumnSample], source: Source, chosen: str | None, trained: Mapping[str, Trained] | None = None
) -> dict[str, tuple[str, ...]]:
    """Give each sample its `number`. Returns each part's decimal mark, for columns whose files differ in it."""
    texts = {sample.name: sample for sample in samples if sample.texts}
    if chosen is None:
        evidence = {name: _evidence_by_file(sample, len(source.files)) for name, sample in texts.items()}
        marks = choose_marks(evidence, source.files, trained or {})
    else:
        marks = {name: [chosen] for name in texts}
    for name, sample in texts.items():
        sample.number = NumberFormat(max(sorted(set(marks[name])), key=marks[name].count), sample.signs.unit)
    differing = {name: by_file for name, by_file in marks.items() if len(set(by_file)) > 1}
    return {name: tuple(by_file[file] for file in source.file_of_part) for name, by_file in differing.items()}


def _evidence_by_file(sample: ColumnSample, n_files: int) -> list[MarkEvidence]:
    if sample.file_evidence is not None:
        return sample.file_evidence
    return [sample.evidence] * n_files
