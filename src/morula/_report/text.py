"""A summary as plain text, for a terminal."""

import textwrap
from collections.abc import Iterator, Sequence

from morula._messages import printable
from morula._report.section_text import outcome_rows, outcome_sentence, size_change_text, solution_rows
from morula._report.sections import Wave
from morula._report.summary import Cluster, ColumnUse, Summary
from morula._report.titles import TINY_LENGTH, distinct_briefs
from morula._report.wording import percent
from morula._table.schema import WHY_LEFT_OUT

_LINE_WIDTH = 100
_HANGING_INDENT = " " * 6  # of the rest of an indented line that wraps
_COLUMN_GAP = "  "
_MAX_DRIVERS = 6  # columns named after "Driven by"
_MAX_LEFT_OUT = 6  # columns named for each reason after "Left out"
_INDEX_NAMES = {"ari": "ARI", "rand": "Rand", "f_measure": "F"}


def grid(rows: Sequence[Sequence[object]]) -> str:
    """Rows of equal length as left-aligned columns."""
    texts = [[printable(str(cell)) for cell in row] for row in rows]
    widths = [max(map(_display_width, column)) for column in zip(*texts, strict=True)]
    lines = [_COLUMN_GAP.join(map(_padded, row, widths)).rstrip() for row in texts]
    return "\n".join(lines)


def _padded(text: str, width: int) -> str:
    return text + " " * (width - _display_width(text))


def _display_width(text: str) -> int:
    """The terminal cells that the text takes: two for a wide character, and zero for a combining mark."""
    if text.isascii():
        return len(text)
    from rich.cells import cell_len  # only here, to spare the start-up

    return cell_len(text)


def summary_text(summary: Summary, *, with_solutions: bool = False) -> str:
    paragraphs = [_paragraph(_opening_lines(summary))]
    if with_solutions:
        paragraphs.append(grid(solution_rows(summary)))
    if summary.outcome is not None:
        paragraphs.append(_wrapped(outcome_sentence(summary.outcome)))
        paragraphs.append(grid(outcome_rows(summary, summary.outcome)))
    if summary.k > 1:
        paragraphs += [_paragraph(_cluster_lines(cluster, summary.wave)) for cluster in summary.clusters]
    paragraphs.append(_paragraph(_closing_lines(summary)))
    return "\n\n".join(paragraphs)


def _paragraph(lines: Iterator[str]) -> str:
    return "\n".join(map(_wrapped, lines))


def _wrapped(line: str) -> str:
    indent = _HANGING_INDENT if line.startswith(" ") else ""
    return textwrap.fill(printable(line), _LINE_WIDTH, subsequent_indent=indent, break_on_hyphens=False)


def _opening_lines(summary: Summary) -> Iterator[str]:
    yield f"{summary.headline} ({summary.method})"
    yield from summary.edits
    if summary.wave is not None:
        yield from summary.wave.findings
    yield from filter(None, [summary.finding, *summary.cautions, summary.trust, summary.adjustment])
    if summary.curve and summary.structure and summary.curve.runner_up:
        yield f"k = {summary.k} is a suggestion; the runner-up is {summary.curve.runner_up}."
    if summary.sampled_rows:
        yield f"The search used a sample of {summary.sampled_rows:,} rows; all rows were labelled and counted."


def _cluster_lines(cluster: Cluster, wave: Wave | None) -> Iterator[str]:
    yield f"{cluster.number}  {cluster.name}"
    size = f"{cluster.rows:,} rows, {percent(cluster.share)}"
    if cluster.stability is None:
        yield f"   {size}"
    else:
        yield f"   {size}, {cluster.stability_level} ({cluster.stability:.2f})"
    if wave is not None:
        change = wave.clusters[cluster.number]
        yield f"   Since the earlier wave: {size_change_text(change)}"
        for move in change.moves:
            yield f"   ~ {move.text}"
    for trait in cluster.traits:
        yield f"   - {trait.text}"
    for trait in cluster.described:
        yield f"   + {trait.text} (described only)"
    if cluster.rule:
        yield f"   Rule: {cluster.rule} (precision {percent(cluster.precision)}, coverage {percent(cluster.coverage)})"


def _why_left_out(column: ColumnUse) -> str:
    """Its kind, where that is the cause."""
    reason = column.treatment.removeprefix("left out").lstrip(":, ")
    return column.kind if reason == WHY_LEFT_OUT.get(column.kind) else reason


def _first_few(names: list[str]) -> str:
    n_more = len(names) - _MAX_LEFT_OUT
    return ", ".join(distinct_briefs(names[:_MAX_LEFT_OUT], TINY_LENGTH)) + (
        f" and {n_more:,} more" if n_more > 0 else ""
    )


def _closing_lines(summary: Summary) -> Iterator[str]:
    drivers = summary.drivers[:_MAX_DRIVERS]
    if summary.k > 1 and drivers:
        entries = [f"{column.heading} ({percent(column.strength or 0)})" for column in drivers]
        yield f"Driven by: {', '.join(entries)}"

    names_by_reason: dict[str, list[str]] = {}
    for column in summary.columns:
        if column.role == "out":
            names_by_reason.setdefault(_why_left_out(column), []).append(column.name)
    if names_by_reason:
        yield "Left out: " + "; ".join(f"{_first_few(names)} ({reason})" for reason, names in names_by_reason.items())

    if summary.truth:
        entries = [f"{_INDEX_NAMES.get(index, index)} {score:.3f}" for index, score in summary.truth.items()]
        yield f"Against the truth: {', '.join(entries)}"
