"""A summary as plain text, for a terminal."""

import textwrap
from collections.abc import Iterator, Sequence

from morula._messages import printable
from morula._report.arrange import short_names, tags
from morula._report.section_text import (
    SOLUTION_HEADINGS,
    choice_of_k,
    commonest_contrasts,
    contrast_headings,
    difference_sentence,
    origin_text,
    sample_sentence,
    size_change_text,
    solution_cells,
)
from morula._report.sections import Described, Wave
from morula._report.summary import Cluster, ColumnUse, Summary
from morula._report.titles import TINY_LENGTH, distinct_briefs
from morula._report.wording import counted, percent, stability_text
from morula._table.schema import WHY_LEFT_OUT

_LINE_WIDTH = 100
_HANGING_INDENT = " " * 6  # of the rest of an indented line that wraps
_COLUMN_GAP = "  "
_MAX_DESCRIBED = 3  # columns with the clusters side by side
_MAX_CONTRASTS = 4  # of each
_NAME_LENGTH = 30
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
        rows = [[*solution_cells(solution), origin_text(summary, solution)] for solution in summary.solutions]
        paragraphs.append(grid([[*SOLUTION_HEADINGS, "new cluster"], *rows]))
    for described in filter(None, [summary.outcome, *summary.described[:_MAX_DESCRIBED]]):
        paragraphs.append(f"{_wrapped(difference_sentence(summary, described))}\n{_side_by_side(summary, described)}")
    if summary.k > 1:
        paragraphs += [_paragraph(_cluster_lines(cluster, summary.wave)) for cluster in summary.clusters]
    paragraphs.append(_paragraph(_closing_lines(summary)))
    paragraphs += [
        _paragraph(_listed("The evidence:", summary.evidence)),
        _paragraph(_listed("To try next:", summary.advice)),
    ]
    return "\n\n".join(filter(None, paragraphs))


def _side_by_side(summary: Summary, described: Described) -> str:
    contrasts = commonest_contrasts(described, _MAX_CONTRASTS)
    rows = [["cluster", "base", *contrast_headings(contrasts)]]
    for number, (tag, name) in enumerate(zip(tags(summary), short_names(summary, _NAME_LENGTH), strict=True)):
        estimates = [contrast.clusters[number] for contrast in contrasts]
        rows.append([f"{tag}  {name}", f"{estimates[0].base:,}", *(estimate.text for estimate in estimates)])
    rows.append(["all rows", f"{contrasts[0].overall.base:,}", *(contrast.overall.text for contrast in contrasts)])
    n_unshown = len(described.contrasts) - len(contrasts)
    return grid(rows) + (f"\nThe report has {counted(n_unshown, 'rarer answer')} too." if n_unshown else "")


def _listed(heading: str, sentences: list[str]) -> Iterator[str]:
    if sentences:
        yield heading
        yield from (f"   - {sentence}" for sentence in sentences)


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
    if summary.is_k_chosen and not summary.is_arbitrary:
        yield choice_of_k(summary)
    if summary.sampled_rows:
        yield sample_sentence(summary.sampled_rows)


def _cluster_lines(cluster: Cluster, wave: Wave | None) -> Iterator[str]:
    yield f"{cluster.label}  {cluster.description if cluster.name == cluster.label else cluster.name}"
    size = f"{counted(cluster.rows, 'row')}, {percent(cluster.share)}"
    if cluster.stability is None:
        yield f"   {size}"
    else:
        yield f"   {size}, {cluster.stability_level} ({stability_text(cluster.stability)})"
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
