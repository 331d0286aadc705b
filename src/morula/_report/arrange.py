"""A summary's figures, arranged as the page and the plots show them."""

from itertools import groupby
from operator import attrgetter
from statistics import median

from morula._report.summary import ColumnUse, Measure, Summary

_MAX_HEAT_LEVELS = 3  # rows of the heat map for one categorical column
_MIN_HEAT_EFFECT = 0.3  # after a column's first level, a level is shown only if some cluster's effect exceeds this


def heat_rows(summary: Summary) -> list[list[Measure]]:
    """For each column, the measures that a heat map shows."""
    by_column = []
    for _, group in groupby(summary.measures, attrgetter("column")):
        first, *others = group
        # The share of a column's last level follows from those of the others.
        candidates = others[:-1][: _MAX_HEAT_LEVELS - 1]
        notable = [measure for measure in candidates if max(map(abs, measure.effects)) > _MIN_HEAT_EFFECT]
        by_column.append([first, *notable])
    return by_column


def columns_by_question(summary: Summary) -> list[list[ColumnUse]]:
    """Each column on its own, but the tick boxes of one question together, after their multi-select column if any."""
    groups: dict[str, list[ColumnUse]] = {}
    for column in summary.columns:
        groups.setdefault(column.heading, []).append(column)
    return list(groups.values())


def points_by_cluster(summary: Summary) -> list[tuple[list[float], list[float]]]:
    """For each cluster, the x and the y of its points on the map."""
    coordinates: list[tuple[list[float], list[float]]] = [([], []) for _ in summary.clusters]
    for x, y, number in summary.points:
        xs, ys = coordinates[number]
        xs.append(x)
        ys.append(y)
    return coordinates


def map_centres(summary: Summary) -> dict[int, tuple[float, float]]:
    """The median point of each cluster that is on the map, by number."""
    return {number: (median(xs), median(ys)) for number, (xs, ys) in enumerate(points_by_cluster(summary)) if xs}
