"""A summary as matplotlib figures. Users' text is never read as mathematics."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from morula._io.atomic import PathLike, replacing
from morula._messages import printable
from morula._report.arrange import heat_rows, map_centres, points_by_cluster, short_names, tags
from morula._report.colours import cluster_colour, cluster_shape, heat_colour, k_bar_colour
from morula._report.summary import Summary
from morula._report.titles import brief
from morula.errors import MorulaError

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

PLAIN_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}

_SAVED_DPI = 130
_SMALL_FONT_SIZE = 8

# Sizes of figures, in inches.
_MAP_SIZE = (9, 5)
_K_CHART_SIZE = (6, 3)
_HEAT_MARGIN_WIDTH = 4  # for the names of the rows
_HEAT_MARGIN_HEIGHT = 1
_HEAT_CELL_WIDTH = 0.7
_HEAT_CELL_HEIGHT = 0.28

_MARKERS = "os^D"  # by `cluster_shape`
_MARKER_AREA = 14
_MARKER_ALPHA = 0.6

# The most characters of a user's text.
_CLUSTER_NAME_LENGTH = 40
_LEVEL_LENGTH = 24


def save_figure(figure: "Figure", path: PathLike) -> None:
    if Path(path).suffix.lower() not in (".png", ".svg", ".pdf"):
        raise MorulaError(f"Cannot write {path}: end it in .png, .svg or .pdf.")
    with replacing(path) as scratch:
        figure.savefig(scratch, dpi=_SAVED_DPI)


def plot_map(summary: Summary) -> "Figure":
    """The map of rows. Its y runs downwards, as on the page, so it is flipped here."""
    figure, axes = _new_figure(_MAP_SIZE)
    handles = []
    for number, (xs, ys) in enumerate(points_by_cluster(summary)):
        handle = axes.scatter(
            xs,
            [1 - y for y in ys],
            s=_MARKER_AREA,
            color=cluster_colour(number),
            marker=_MARKERS[cluster_shape(number)],
            alpha=_MARKER_ALPHA,
            linewidths=0,
        )
        handles.append(handle)
    badges = tags(summary)
    for number, (x, y) in map_centres(summary).items():
        ring = {"boxstyle": "circle", "facecolor": "white", "edgecolor": cluster_colour(number)}
        axes.text(x, 1 - y, printable(badges[number]), ha="center", va="center", weight="bold", bbox=ring, **PLAIN_TEXT)

    names = [
        f"{printable(tag)}  {name}"
        for tag, name in zip(badges, short_names(summary, _CLUSTER_NAME_LENGTH), strict=True)
    ]
    legend = figure.legend(handles, names, loc="outside right upper", frameon=False, fontsize=_SMALL_FONT_SIZE)
    for text in legend.get_texts():
        text.set(**PLAIN_TEXT)
    axes.set(xticks=[], yticks=[])
    return figure


def plot_profile(summary: Summary, columns: int) -> "Figure":
    """A heat map of the clusters by the strongest columns."""
    from matplotlib.colors import to_rgb

    rows = heat_rows(summary, columns)
    if not rows:
        raise MorulaError("There is no column to plot.")

    width = _HEAT_MARGIN_WIDTH + _HEAT_CELL_WIDTH * summary.k
    height = _HEAT_MARGIN_HEIGHT + _HEAT_CELL_HEIGHT * len(rows)
    figure, axes = _new_figure((width, height))
    for index, row in enumerate(rows):
        for number, text in enumerate(row.texts[1:]):
            axes.text(number, index, text, ha="center", va="center", fontsize=_SMALL_FONT_SIZE, **PLAIN_TEXT)
    axes.imshow([[to_rgb(heat_colour(effect)) for effect in row.effects] for row in rows], aspect="auto")
    axes.set_yticks(
        range(len(rows)), [f"{row.column.title}: {brief(row.figure, _LEVEL_LENGTH)}" for row in rows], **PLAIN_TEXT
    )
    axes.set_xticks(
        range(summary.k), [brief(cluster.label, _LEVEL_LENGTH) for cluster in summary.clusters], **PLAIN_TEXT
    )
    axes.set(xlabel="cluster")
    return figure


def plot_k(summary: Summary) -> "Figure":
    """A bar chart of what each further cluster gains."""
    curve = summary.curve
    if curve is None:
        raise MorulaError("There is no curve, because k was given. Leave k out to have it chosen.")
    figure, axes = _new_figure(_K_CHART_SIZE)
    axes.bar(curve.k, curve.gain, color=[k_bar_colour(k, summary.k, curve.runner_up) for k in curve.k])
    axes.set(xticks=curve.k, xlabel="number of clusters", ylabel="gain in log likelihood per row")
    return figure


def _new_figure(size: tuple[float, float]) -> tuple["Figure", "Axes"]:
    from matplotlib.figure import Figure

    figure = Figure(figsize=size, layout="constrained")
    return figure, figure.subplots()
