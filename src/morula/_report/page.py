"""A summary as one HTML page that needs no script and no network."""

from functools import cache
from pathlib import Path
from typing import Any

from morula._messages import printable
from morula._report import colours
from morula._report import wording as words
from morula._report.summary import Summary, heat_rows, map_centres

_HEAT_COLUMNS, _FURTHER_HEAT_COLUMNS = 15, 200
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
