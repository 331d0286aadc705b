"""A summary as matplotlib figures. Users' text is never read as mathematics."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from morula._io.atomic import PathLike, replacing
from morula._report.colours import cluster_colour, cluster_shape, heat_colour
from morula._report.summary import Summary, heat_rows, map_centres
from morula._report.wording import brief
from morula.errors import MorulaError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}


def blank_figure(width: float, height: float) -> tuple["Figure", Any]:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(width, height), layout="constrained")
    return figure, figure.subplots()


def save_figure(figure: "Figure", path: PathLike) -> None:
    if Path(path).suffix.lower() not in (".png", ".svg", ".pdf"):
        raise MorulaError(f"Cannot write {path}: end it in .png, .svg or .pdf.")
    with replacing(path) as scratch:
        figure.savefig(scratch, dpi=130)


def plot_map(summary: Summary) -> "Figure":
    figure, axes = blank_figure(9, 5)
    dots = []
    for cluster in summary.clusters:
        own = [point for point in summary.points if point[2] == cluster.number]
        style = {"color": cluster_colour(cluster.number), "marker": "os^D"[cluster_shape(cluster.number)]}
        dots.append(axes.scatter([p[0] for p in own], [1 - p[1] for p in own], 14, alpha=0.6, linewidths=0, **style))
    for number, (x, y) in map_centres(summary).items():
        ring = {"boxstyle": "circle", "facecolor": "white", "edgecolor": cluster_colour(number)}
        axes.text(x, 1 - y, str(number), ha="center", va="center", weight="bold", bbox=ring)
    names = [f"{cluster.number}  {brief(cluster.name, 40)}" for cluster in summary.clusters]
    for text in figure.legend(dots, names, loc="outside right upper", frameon=False, fontsize=8).get_texts():
        text.set(**PLAIN)
    axes.set(xticks=[], yticks=[])
    return figure


def plot_profile(summary: Summary, columns: int = 15) -> "Figure":
    from matplotlib.colors import to_rgb

    measures = [measure for own in heat_rows(summary)[:columns] for measure in own]
    if not measures:
        raise MorulaError("There is no column to plot.")
    figure, axes = blank_figure(4 + 0.7 * summary.k, 1 + 0.28 * len(measures))
    axes.imshow([[to_rgb(heat_colour(effect)) for effect in measure.effects] for measure in measures], aspect="auto")
    for row, measure in enumerate(measures):
        for number, shown in enumerate(measure.shown[1:]):
            axes.text(number, row, shown, ha="center", va="center", fontsize=8, **PLAIN)
    names = [brief(m.column, 30) + (" (average)" if m.level is None else f" is {brief(m.level, 24)}") for m in measures]
    axes.set_yticks(range(len(measures)), names, **PLAIN)
    axes.set(xticks=range(summary.k), xlabel="cluster")
    return figure


def plot_k(summary: Summary) -> "Figure":
    if summary.curve is None:
        raise MorulaError("There is no curve, because k was given. Leave k out to have it chosen.")
    figure, axes = blank_figure(6, 3)
    colours = {summary.k: "#0072b2", summary.curve.runner_up: "#56b4e9"}
    axes.bar(summary.curve.k, summary.curve.gain, color=[colours.get(k, "#c4ccd3") for k in summary.curve.k])
    axes.set(xticks=summary.curve.k, xlabel="number of clusters", ylabel="gain in log likelihood per row")
    return figure
