"""For a continuum or no structure: the figures behind the verdict, and what to try next with this table."""

from collections.abc import Iterator

from morula._messages import some_of
from morula._methods.verdict import Verdicts
from morula._report.sections import SIGNIFICANCE
from morula._report.summary import LOW_CONFIDENCE, Summary
from morula._report.wording import counted, percent
from morula._table.schema import Column, Schema
from morula._types import Array
from morula.metrics._independence import related_pairs

_N_NAMED = 3  # columns in one sentence
_MIN_COLUMNS_TO_NARROW = 8
_WEAK_STRENGTH = 0.02
_MAX_OUTCOME_LEVELS = 5  # for a column that is put forward as an outcome


def evidence(summary: Summary, verdicts: Verdicts, labels: Array) -> list[str]:
    if summary.separation == "none":
        return list(_of_no_structure(summary, verdicts))
    if summary.separation == "continuum" and summary.k > 1:
        return list(_of_a_continuum(summary, verdicts, labels))
    return []


def _of_no_structure(summary: Summary, verdicts: Verdicts) -> Iterator[str]:
    space = verdicts.space.without_batteries()
    pairs = related_pairs(verdicts.answers(space), SIGNIFICANCE)
    if pairs is None:
        yield "Fewer than two columns vary, so there are no columns to relate."
    else:
        titles = {column.name: column.title for column in summary.columns}
        first, second = (titles[space.features[index].column] for index in pairs.strongest)
        yield (
            f"Related at the level of {percent(SIGNIFICANCE)}: {pairs.n_related:,} of "
            f"{counted(pairs.n_pairs, 'pair')} of columns. Chance alone would give {SIGNIFICANCE * pairs.n_pairs:.1f}."
        )
        yield (
            f"The most related are {first} and {second}, with a Cramér's V of {pairs.cramers_v:.2f} in "
            f"{counted(pairs.n_rows, 'row')}. It is 1 if one follows from the other."
        )
    if space.scaled:
        yield f"No number has two clear peaks, of {len(space.scaled):,} tested."


def _of_a_continuum(summary: Summary, verdicts: Verdicts, labels: Array) -> Iterator[str]:
    gaps = verdicts.gaps(labels)
    n_apart = sum(pair.is_apart for pair in gaps.pairs)
    if gaps.pairs:
        yield f"Pairs of neighbouring clusters with a clear gap between them: {n_apart:,} of {len(gaps.pairs):,}."
    if valleys := [pair.valley for pair in gaps.pairs if pair.valley is not None]:
        lowest, highest = percent(min(valleys)), percent(max(valleys))
        densities = lowest if lowest == highest else f"{lowest} to {highest}"
        yield (
            f"Between neighbours, rows lie {densities} as densely as at the lower of the two peaks. "
            "A dip that chance or coarse answers would also give is no gap."
        )
    yield f"Rows with under {percent(LOW_CONFIDENCE)} confidence in their cluster: {percent(summary.unsure_share)}."


def advice(summary: Summary, schema: Schema) -> list[str]:
    """Empty for distinct groups, and for clusters that the user has steered."""
    if summary.separation == "distinct" or summary.guide or summary.is_explained or summary.wave or not schema.fitted:
        return []
    return [*_on_columns(summary, schema), *_on_an_outcome(schema, summary.structure), *_on_unused_columns(schema)]


def _on_columns(summary: Summary, schema: Schema) -> Iterator[str]:
    fitted = [column for column in summary.columns if column.role == "fit"]
    blocks = list(dict.fromkeys(column.block for column in fitted if column.block))
    if len(blocks) > 1:
        yield f"Cluster on one topic at a time with `use=`, such as {some_of(blocks[:1])}, and `describe=` the rest."
    if not summary.structure:
        return
    weak = [column.name for column in fitted if (column.strength or 0) < _WEAK_STRENGTH]
    if weak and len(weak) < len(fitted):
        yield f"These hardly differ between the clusters, and could be left to `describe=`: {some_of(weak, _N_NAMED)}."
    drivers = [column.name for column in summary.drivers[:_N_NAMED]]
    if drivers and len(fitted) >= _MIN_COLUMNS_TO_NARROW:
        yield f"The cuts follow {some_of(drivers)} most. To see what else there is, leave those out with `ignore=`."


def _on_an_outcome(schema: Schema, structure: bool) -> Iterator[str]:
    """Columns that the user only describes come first, and then the last ones, where tables keep their outcomes."""
    columns = [column for column in reversed(schema.inputs) if _may_be_outcome(column)]
    if not structure:  # no column that was clustered on can be predicted from the others
        columns = [column for column in columns if column.role == "describe"]
    columns.sort(key=lambda column: column.role != "describe")
    such_as = f", such as {some_of([columns[0].name])}" if columns and len(schema.fitted) > 1 else ""
    yield (
        f"Say what the clusters are for: give `outcome=` a column on which they are to differ{such_as}, "
        "or name a few rows of each in `examples=`."
    )


def _may_be_outcome(column: Column) -> bool:
    if column.role == "describe":
        return column.kind == "numeric" or 2 <= len(column.levels) <= _MAX_OUTCOME_LEVELS
    return column.role == "fit" and not column.is_tick_box and len(column.levels) <= _MAX_OUTCOME_LEVELS


def _on_unused_columns(schema: Schema) -> Iterator[str]:
    dates = [column.name for column in schema.columns if column.kind == "date" and column.role != "fit"]
    if dates:
        yield f"Dates were not clustered on. With `as_of=`, {some_of(dates)} would count as days before it."
