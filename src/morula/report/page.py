"""A summary as one HTML page that needs no script and no network."""

from functools import cache
from itertools import groupby
from pathlib import Path
from statistics import median
from typing import Any

from morula.printable import printable
from morula.report import colours, words
from morula.report.summary import Measure, Summary

_HEAT_COLUMNS, _FURTHER_HEAT_COLUMNS = 15, 200
_HEAT_LEVELS = 3
MAP_WIDTH, MAP_HEIGHT = 640, 440


@cache
def _template() -> Any:
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters |= {"percent": words.percent, "brief": words.brief, "printable": printable}
    environment.globals |= {
        "colour": colours.cluster_colour,
        "shape": colours.cluster_shape,
        "heat": colours.heat_colour,
    }
    return environment.get_template("report.html")


def heat_rows(summary: Summary) -> list[list[Measure]]:
    """By column, its most telling measures. Of two levels, one says all."""
    by_column = [list(group) for _, group in groupby(summary.measures, lambda measure: measure.column)]
    return [
        [
            m
            for at, m in enumerate(own[: min(_HEAT_LEVELS, max(1, len(own) - 1))])
            if not at or max(map(abs, m.effects)) > 0.3
        ]
        for own in by_column
    ]


def map_centres(summary: Summary) -> dict[int, tuple[float, float]]:
    by_cluster = groupby(sorted(summary.points, key=lambda point: point[2]), lambda point: point[2])
    grouped = {number: list(zip(*points, strict=True)) for number, points in by_cluster}
    return {number: (median(xs), median(ys)) for number, (xs, ys, _) in grouped.items()}


def _apart(centres: dict[int, tuple[float, float]]) -> dict[int, tuple[int, int]]:
    """Pixel places for the clusters' numbers, nudged so that none hides another."""
    placed: dict[int, tuple[int, int]] = {}
    for number, (x, y) in centres.items():
        near = sorted(
            ((dx, dy) for dx in range(-90, 91, 15) for dy in range(-90, 91, 15)),
            key=lambda d: d[0] ** 2 + d[1] ** 2,
        )
        spots = [
            (
                round(min(max(x * MAP_WIDTH + dx, 15), MAP_WIDTH - 15)),
                round(min(max(y * MAP_HEIGHT + dy, 15), MAP_HEIGHT - 15)),
            )
            for dx, dy in near
        ]
        free = (
            spot for spot in spots if all((spot[0] - a) ** 2 + (spot[1] - b) ** 2 >= 28**2 for a, b in placed.values())
        )
        placed[number] = next(free, spots[0])
    return placed


def page(summary: Summary) -> str:
    heat = heat_rows(summary)
    html: str = _template().render(
        s=summary,
        heat_rows=heat[:_HEAT_COLUMNS],
        further_heat_rows=heat[_HEAT_COLUMNS:_FURTHER_HEAT_COLUMNS],
        described={column.name for column in summary.columns if column.role == "describe"},
        points=[(round(x * MAP_WIDTH), round(y * MAP_HEIGHT), number) for x, y, number in summary.points],
        centres=_apart(map_centres(summary)),
        width=MAP_WIDTH,
        height=MAP_HEIGHT,
    )
    return html
