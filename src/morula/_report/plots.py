"""A summary as matplotlib figures. Users' text is never read as mathematics."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from morula._io.atomic import PathLike, replacing
from morula._report.arrange import heat_rows, map_centres, points_by_cluster
from morula._report.colours import cluster_colour, cluster_shape, heat_colour, k_bar_colour
from morula._report.summary import Measure, Summary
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
    for number, (x, y) in map_centres(summary).items():
        ring = {"boxstyle": "circle", "facecolor": "white", "edgecolor": cluster_colour(number)}
        axes.text(x, 1 - y, str(number), ha="center", va="center", weight="bold", bbox=ring)

    names = [f"{cluster.number}  {brief(cluster.name, _CLUSTER_NAME_LENGTH)}" for cluster in summary.clusters]
    legend = figure.legend(handles, names, loc="outside right upper", frameon=False, fontsize=_SMALL_FONT_SIZE)
    for text in legend.get_texts():
        text.set(**PLAIN_TEXT)
    axes.set(xticks=[], yticks=[])
    return figure


def plot_profile(summary: Summary, columns: int) -> "Figure":
    """A heat map of the clusters by the strongest columns."""
    from matplotlib.colors import to_rgb

    measures = []
    for column_measures in heat_rows(summary)[:columns]:
        measures.extend(column_measures)
    if not measures:
        raise MorulaError("There is no column to plot.")

    width = _HEAT_MARGIN_WIDTH + _HEAT_CELL_WIDTH * summary.k
    height = _HEAT_MARGIN_HEIGHT + _HEAT_CELL_HEIGHT * len(measures)
    figure, axes = _new_figure((width, height))
    titles = {column.name: column.title for column in summary.columns}
    image = []
    for row, measure in enumerate(measures):
        image.append([to_rgb(heat_colour(effect)) for effect in measure.effects])
        for number, text in enumerate(measure.shown[1:]):
            axes.text(number, row, text, ha="center", va="center", fontsize=_SMALL_FONT_SIZE, **PLAIN_TEXT)
    axes.imshow(image, aspect="auto")
    axes.set_yticks(range(len(measures)), [_measure_name(measure, titles) for measure in measures], **PLAIN_TEXT)
    axes.set(xticks=range(summary.k), xlabel="cluster")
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


def _measure_name(measure: Measure, titles: dict[str, str]) -> str:
    column = titles[measure.column]
    if measure.level is None:
        return f"{column} (average)"
    return f"{column} is {brief(measure.level, _LEVEL_LENGTH)}"
