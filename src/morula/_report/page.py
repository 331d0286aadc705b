"""A summary as one HTML page that needs no script and no network."""

from functools import cache
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from morula._messages import printable
from morula._report.arrange import columns_by_question, heat_rows, map_centres
from morula._report.colours import cluster_colour, cluster_shape, heat_colour, k_bar_colour
from morula._report.section_text import outcome_rows, outcome_sentence, size_change_text, solution_rows
from morula._report.summary import (
    LOW_CONFIDENCE,
    MIN_FAIRLY_STABLE_JACCARD,
    MIN_STABLE_JACCARD,
    Summary,
)
from morula._report.titles import brief
from morula._report.wording import percent

if TYPE_CHECKING:
    from jinja2 import Template

Pixel: TypeAlias = tuple[int, int]

_SAID_ELSEWHERE = ("left_out", "scale_use")  # kinds of notes: in the table of columns, and under the verdict

_OPEN_HEAT_COLUMNS = 15  # shown at once; the others are behind a click
_MAX_HEAT_COLUMNS = 200

# The map of rows, in pixels. A badge is the circle with a cluster's number.
_MAP_WIDTH = 640
_MAP_HEIGHT = 440
_BADGE_MARGIN = 15  # from a badge's centre to the edge of the map
_BADGE_SPACING = 28  # between the centres of two badges
_BADGE_OFFSETS = range(-90, 91, 15)  # tried along each axis for a badge that would hide another

# The chart of gain by number of clusters, in pixels from its top left.
_CHART_WIDTH = 560
_CHART_BASELINE = 150
_MAX_BAR_HEIGHT = 140
_BAR_GAP = 0.12  # on each side of a bar, as a share of its slot
# The least gain that a bar of full height stands for. Without structure it is large, so that small gains look small.
_MIN_FULL_GAIN = 1e-6
_MIN_FULL_GAIN_WITHOUT_STRUCTURE = 0.5


class _Bar(NamedTuple):
    k: int
    left: float
    middle: float
    top: float
    width: float
    height: float
    colour: str


def page(summary: Summary) -> str:
    heat = heat_rows(summary)
    notes = [note for note, kind in zip(summary.notes, summary.note_kinds, strict=True) if kind not in _SAID_ELSEWHERE]
    return _template().render(
        summary=summary,
        notes=notes,
        heat_rows=heat[:_OPEN_HEAT_COLUMNS],
        further_heat_rows=heat[_OPEN_HEAT_COLUMNS:_MAX_HEAT_COLUMNS],
        columns={column.name: column for column in summary.columns},
        questions=columns_by_question(summary),
        described={column.name for column in summary.columns if column.role == "describe"},
        points=[(round(x * _MAP_WIDTH), round(y * _MAP_HEIGHT), number) for x, y, number in summary.points],
        badges=_badge_positions(map_centres(summary)),
        bars=_gain_bars(summary),
        solution_rows=solution_rows(summary),
    )


@cache
def _template() -> "Template":
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters |= {"percent": percent, "brief": brief, "printable": printable, "thousands": "{:,}".format}
    environment.globals |= {
        "outcome_rows": outcome_rows,
        "outcome_sentence": outcome_sentence,
        "size_change_text": size_change_text,
        "cluster_colour": cluster_colour,
        "cluster_shape": cluster_shape,
        "heat_colour": heat_colour,
        "MAP_WIDTH": _MAP_WIDTH,
        "MAP_HEIGHT": _MAP_HEIGHT,
        "CHART_WIDTH": _CHART_WIDTH,
        "LOW_CONFIDENCE": LOW_CONFIDENCE,
        "MIN_STABLE_JACCARD": MIN_STABLE_JACCARD,
        "MIN_FAIRLY_STABLE_JACCARD": MIN_FAIRLY_STABLE_JACCARD,
    }
    return environment.get_template("report.html")


def _badge_positions(centres: dict[int, tuple[float, float]]) -> dict[int, Pixel]:
    """For each cluster, the pixel nearest to its centre where its badge hides no other, if there is one."""
    offsets = sorted(product(_BADGE_OFFSETS, repeat=2), key=lambda offset: offset[0] ** 2 + offset[1] ** 2)
    positions: dict[int, Pixel] = {}
    for number, (x, y) in centres.items():
        candidates = [_within_margins(x * _MAP_WIDTH + dx, y * _MAP_HEIGHT + dy) for dx, dy in offsets]
        free = (candidate for candidate in candidates if not _overlaps_any(candidate, positions))
        positions[number] = next(free, candidates[0])
    return positions


def _within_margins(x: float, y: float) -> Pixel:
    x = min(max(x, _BADGE_MARGIN), _MAP_WIDTH - _BADGE_MARGIN)
    y = min(max(y, _BADGE_MARGIN), _MAP_HEIGHT - _BADGE_MARGIN)
    return round(x), round(y)


def _overlaps_any(candidate: Pixel, positions: dict[int, Pixel]) -> bool:
    x, y = candidate
    return any((x - other_x) ** 2 + (y - other_y) ** 2 < _BADGE_SPACING**2 for other_x, other_y in positions.values())


def _gain_bars(summary: Summary) -> list[_Bar]:
    curve = summary.curve
    if curve is None:
        return []
    min_full_gain = _MIN_FULL_GAIN if summary.structure else _MIN_FULL_GAIN_WITHOUT_STRUCTURE
    full_gain = max(*curve.gain, min_full_gain)
    slot_width = _CHART_WIDTH / len(curve.k)

    bars = []
    for slot, (k, gain) in enumerate(zip(curve.k, curve.gain, strict=True)):
        height = max(_MAX_BAR_HEIGHT * gain / full_gain, 1)
        bar = _Bar(
            k=k,
            left=round(slot_width * (slot + _BAR_GAP), 1),
            middle=round(slot_width * (slot + 1 / 2), 1),
            top=round(_CHART_BASELINE - height, 1),
            width=round(slot_width * (1 - 2 * _BAR_GAP), 1),
            height=round(height, 1),
            colour=k_bar_colour(k, summary.k, curve.runner_up),
        )
        bars.append(bar)
    return bars
