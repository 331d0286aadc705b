"""What `morula.compare` returns."""

import math
import warnings
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import polars as pl

from morula._report.plots import PLAIN
from morula._report.text import grid

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_LEVEL = 0.05


@dataclass(frozen=True, repr=False)
class Comparison:
    runs: pl.DataFrame  # a row for each method and seed
    k: int
    rows: int
    space: str  # in words
    notes: list[str]

    @property
    def methods(self) -> list[str]:
        return self.runs["method"].unique(maintain_order=True).to_list()

    @property
    def indices(self) -> list[str]:
        return self.runs.columns[2:]

    def scores(self, method: str, index: str) -> list[float]:
        return [value for value in self.runs.filter(method=method)[index] if value is not None and math.isfinite(value)]

    @property
    def summary(self) -> pl.DataFrame:
        """By method and index: mean, standard deviation, and Welch's p against the first method."""
        rows = []
        for method in self.methods:
            for index in self.indices:
                own = pl.Series(self.scores(method, index), dtype=pl.Float64)
                p = None if method == self.methods[0] else p_value(own.to_list(), self.scores(self.methods[0], index))
                rows.append((method, index, own.mean(), own.std(), p))
        schema = {
            "method": pl.String,
            "index": pl.String,
            "mean": pl.Float64,
            "std": pl.Float64,
            "p": pl.Float64,
        }
        return pl.DataFrame(rows, schema=schema, orient="row")

    def to_dict(self) -> dict[str, Any]:
        finite = self.runs.with_columns(pl.when(pl.col(index).is_finite()).then(index) for index in self.indices)
        about = {"rows": self.rows, "k": self.k, "space": self.space, "notes": self.notes}
        return about | {"summary": self.summary.to_dicts(), "runs": finite.to_dicts()}

    def plot(self) -> "Figure":
        """A box plot over seeds for each index."""
        from matplotlib.figure import Figure

        indices = [index for index in self.indices if index != "clusters"]
        rows = -(-len(indices) // 3)
        figure = Figure(figsize=(11, rows * (0.9 + 0.3 * len(self.methods))), layout="constrained")
        panels = figure.subplots(rows, 3, sharey=True, squeeze=False).ravel()
        for axes, index in zip(panels, indices, strict=False):
            axes.boxplot(
                [self.scores(method, index) for method in self.methods],
                orientation="horizontal",
                manage_ticks=False,
            )
            axes.set_title(index.replace("_", " "))
        for axes in panels[len(indices) :]:
            axes.set_visible(False)
        for axes in panels[::3]:
            axes.set_yticks(range(1, len(self.methods) + 1), self.methods, **PLAIN)
        panels[0].set_ylim(len(self.methods) + 0.5, 0.5)
        return figure

    def __repr__(self) -> str:
        cells = {(method, index): _cell(mean, std, p) for method, index, mean, std, p in self.summary.iter_rows()}
        groups = [self.indices[at : at + 5] for at in range(0, len(self.indices), 5)]
        tables = [
            grid([["method", *some], *([m, *(cells[m, index] for index in some)] for m in self.methods)])
            for some in groups
        ]
        heading = (
            f"{self.rows:,} rows, k = {self.k}, {self.runs['seed'].n_unique()} seeds. Scored in {self.space}.\n"
            f"Mean ± standard deviation; * differs from {self.methods[0]} (Welch's t-test, p < {_LEVEL})."
        )
        return "\n\n".join([heading, *tables])


def p_value(left: list[float], right: list[float]) -> float | None:
    """None where the test means nothing: with one run, or with no spread on either side."""
    from scipy.stats import ttest_ind

    if min(len(left), len(right)) < 2 or all(
        math.isclose(min(side), max(side), rel_tol=1e-9) for side in (left, right)
    ):
        return None
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        return float(ttest_ind(left, right, equal_var=False).pvalue)


def _cell(mean: float | None, std: float | None, p: float | None) -> str:
    if mean is None:
        return "-"
    digits = ".3f" if abs(mean) < 100 else ".4g"
    return (
        f"{mean:{digits}}" + (f" ± {std:{digits}}" if std and std > 5e-4 else "") + "*" * (p is not None and p < _LEVEL)
    )
