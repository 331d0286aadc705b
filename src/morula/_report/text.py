"""A summary as plain text, for a terminal."""

import textwrap
from collections.abc import Iterator, Sequence

from morula._messages import printable
from morula._report.summary import Cluster, Summary
from morula._report.wording import brief, percent

_WIDTH = 100
_INDEX_NAMES = {"ari": "ARI", "rand": "Rand", "f_measure": "F"}


def grid(rows: Sequence[Sequence[object]]) -> str:
    """Aligned columns under the first row."""
    cells = [[printable(str(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def summary_text(summary: Summary) -> str:
    return "\n".join(
        textwrap.fill(printable(line), _WIDTH, subsequent_indent=" " * 6 * line.startswith(" "), break_on_hyphens=False)
        for line in _lines(summary)
    )


def _lines(summary: Summary) -> Iterator[str]:
    yield f"{summary.headline} ({summary.method})"
    yield summary.trust
    if summary.curve and summary.structure and summary.curve.runner_up:
        yield f"k = {summary.k} is a suggestion; the runner-up is {summary.curve.runner_up}."
    if summary.sampled_rows:
        yield f"The search used a sample of {summary.sampled_rows:,} rows; all rows were labelled and counted."
    for cluster in summary.clusters if summary.k > 1 else []:
        yield ""
        yield from _cluster_lines(cluster)
    yield ""
    if summary.k > 1 and summary.drivers:
        yield "Driven by: " + ", ".join(f"{brief(c.name)} ({percent(c.strength or 0)})" for c in summary.drivers[:6])
    if left_out := [column for column in summary.columns if column.role == "out"]:
        more = f" and {len(left_out) - 12} more" if len(left_out) > 12 else ""
        yield ("Left out: " + ", ".join(f"{brief(column.name)} ({column.kind})" for column in left_out[:12]) + more)
    if summary.truth:
        yield "Against the truth: " + ", ".join(f"{_INDEX_NAMES.get(n, n)} {v:.3f}" for n, v in summary.truth.items())


def _cluster_lines(cluster: Cluster) -> Iterator[str]:
    stability = "" if cluster.stability is None else f", {cluster.steadiness} ({cluster.stability:.2f})"
    yield f"{cluster.number}  {cluster.name}"
    yield f"   {cluster.rows:,} rows, {percent(cluster.share)}{stability}"
    yield from (f"   - {trait.text}" for trait in cluster.traits)
    yield from (f"   + {trait.text} (described only)" for trait in cluster.described)
    if cluster.rule:
        yield f"   Rule: {cluster.rule} (precision {percent(cluster.precision)}, coverage {percent(cluster.coverage)})"
