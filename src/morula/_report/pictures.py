"""The geometry of the page's pictures. Their text is HTML laid over them, so that it keeps its size on any screen."""

from itertools import accumulate, product
from typing import NamedTuple

from morula._report.arrange import map_centres, points_by_cluster
from morula._report.sections import Flow, Solution
from morula._report.summary import Summary

MAP_WIDTH = 640
MAP_HEIGHT = 440

# In the map's units. They suit a phone, on which the map is smallest beside its badges.
_BADGE_MARGIN = 26
_BADGE_SPACING = 46
_BADGE_OFFSETS = range(-120, 121, 15)  # tried along each axis for a badge that would hide another

_MIN_RIBBON_SHARE = 0.003
_DECIMALS = 2  # of percentages of a picture's width


class Segment(NamedTuple):
    number: int
    left: float  # in percent of the width
    width: float


class Ribbon(NamedTuple):
    number: int  # of the cluster that it flows into
    path: str  # in a box of 100 x 10


class Rung(NamedTuple):
    segments: list[Segment]
    ribbons: list[Ribbon]  # from the solution before


def dot_paths(summary: Summary) -> list[str]:
    """For each cluster, a path of no length at each point, which a round cap draws as a dot."""
    return [
        "".join(f"M{round(x * MAP_WIDTH)} {round(y * MAP_HEIGHT)}h0" for x, y in zip(xs, ys, strict=True))
        for xs, ys in points_by_cluster(summary)
    ]


def badge_positions(summary: Summary) -> dict[int, tuple[float, float]]:
    """In percent of the map, the place nearest to each cluster's centre where its badge hides no other."""
    offsets = sorted(product(_BADGE_OFFSETS, repeat=2), key=lambda offset: offset[0] ** 2 + offset[1] ** 2)
    taken: dict[int, tuple[float, float]] = {}
    for number, (x, y) in map_centres(summary).items():
        candidates = [_within_margins(x * MAP_WIDTH + dx, y * MAP_HEIGHT + dy) for dx, dy in offsets]
        taken[number] = next((one for one in candidates if not _hides_any(one, taken)), candidates[0])
    return {number: (round(100 * x / MAP_WIDTH, 1), round(100 * y / MAP_HEIGHT, 1)) for number, (x, y) in taken.items()}


def _within_margins(x: float, y: float) -> tuple[float, float]:
    return min(max(x, _BADGE_MARGIN), MAP_WIDTH - _BADGE_MARGIN), min(max(y, _BADGE_MARGIN), MAP_HEIGHT - _BADGE_MARGIN)


def _hides_any(place: tuple[float, float], taken: dict[int, tuple[float, float]]) -> bool:
    return any((place[0] - x) ** 2 + (place[1] - y) ** 2 < _BADGE_SPACING**2 for x, y in taken.values())


def rungs(summary: Summary) -> list[Rung]:
    """A bar for each solution. A cluster stands under those that its rows come from, so that few ribbons cross."""
    found = []
    above: dict[int, Segment] = {}
    for solution in summary.solutions:
        flows = [flow for flow in summary.flows if flow.next_k == solution.k]
        segments = _segments(solution, flows, above)
        found.append(Rung(list(segments.values()), _ribbons(flows, above, segments)))
        above = segments
    return found


def _segments(solution: Solution, flows: list[Flow], above: dict[int, Segment]) -> dict[int, Segment]:
    pulls = [0.0] * solution.k
    for flow in flows:
        source = above[flow.cluster]
        pulls[flow.next_cluster] += (source.left + source.width / 2) * flow.share / solution.shares[flow.next_cluster]
    order = sorted(range(solution.k), key=lambda number: round(pulls[number]))
    widths = [100 * solution.shares[number] for number in order]
    lefts = accumulate(widths, initial=0.0)
    return {
        number: Segment(number, round(left, _DECIMALS), round(width, _DECIMALS))
        for number, left, width in zip(order, lefts, widths, strict=False)
    }


def _ribbons(flows: list[Flow], above: dict[int, Segment], below: dict[int, Segment]) -> list[Ribbon]:
    tops = {number: segment.left for number, segment in above.items()}
    bottoms = {number: segment.left for number, segment in below.items()}
    ribbons = []
    for flow in sorted(flows, key=lambda flow: (above[flow.cluster].left, below[flow.next_cluster].left)):
        top, bottom, width = tops[flow.cluster], bottoms[flow.next_cluster], 100 * flow.share
        tops[flow.cluster] += width
        bottoms[flow.next_cluster] += width
        if flow.share >= _MIN_RIBBON_SHARE:
            down = f"M{top:.1f} 0C{top:.1f} 5 {bottom:.1f} 5 {bottom:.1f} 10h{width:.1f}"
            up = f"C{bottom + width:.1f} 5 {top + width:.1f} 5 {top + width:.1f} 0z"
            ribbons.append(Ribbon(flow.next_cluster, down + up))
    return ribbons
