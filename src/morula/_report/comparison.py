"""What `morula.compare` returns."""

import math
import warnings
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import polars as pl

from morula._report.plots import PLAIN_TEXT
from morula._report.text import grid

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_SIGNIFICANCE_LEVEL = 0.05
_CONSTANT_TOLERANCE = 1e-9  # scores that differ by less, relative to their size, have no spread to test

# The printed tables.
_INDICES_PER_TABLE = 5
_MAX_FIXED_POINT = 100  # a smaller mean gets three decimals, and any other four significant digits
_MIN_SHOWN_STD = 5e-4  # a smaller one would print as 0.000

# The figure, with sizes in inches.
_PANELS_PER_ROW = 3
_FIGURE_WIDTH = 11
_PANEL_MARGIN_HEIGHT = 0.9
_BOX_HEIGHT = 0.3
_BOX_PADDING = 0.5  # above the first box and below the last, in steps between boxes

_SUMMARY_SCHEMA = {"method": pl.String, "index": pl.String, "mean": pl.Float64, "std": pl.Float64, "p": pl.Float64}


@dataclass(frozen=True, repr=False)
class Comparison:
    """The scores of several methods on one table, over several seeds.

    `morula.compare` returns one. Print it for each method's mean and standard deviation on each index.

    Attributes
    ----------
    runs : polars.DataFrame of shape (n_methods * n_seeds, 2 + n_indices)
        A row for each run: `method`, `seed`, and then a column for each index. A score is null where its index is
        not defined for the run's labels.
    k : int
        The number of clusters that the methods were given.
    rows : int
        The number of rows that were clustered, which is that of the sample for a large table.
    space : str
        Where the internal indices were taken, in words.
    notes : list of str
        Remarks on how the table was read and sampled.

    Examples
    --------
    >>> import morula
    >>> table = morula.example(100).select("plan", "channel", "payment")
    >>> comparison = morula.compare(table, 3, methods=["kmodes", "fuzzy-kmodes"], seeds=2)
    >>> comparison.methods
    ['kmodes', 'fuzzy-kmodes']
    >>> comparison.scores("kmodes", "clusters")
    [3.0, 3.0]
    >>> comparison.summary.columns
    ['method', 'index', 'mean', 'std', 'p']
    """

    runs: pl.DataFrame
    k: int
    rows: int
    space: str
    notes: list[str]

    @property
    def methods(self) -> list[str]:
        """The names of the methods, in the order given. Each is tested against the first."""
        return self.runs["method"].unique(maintain_order=True).to_list()

    @property
    def indices(self) -> list[str]:
        """The names of the scores: every column of `runs` after `method` and `seed`."""
        return self.runs.columns[2:]

    def scores(self, method: str, index: str) -> list[float]:
        """Give one method's scores on one index.

        Parameters
        ----------
        method : str
            One of `methods`.
        index : str
            One of `indices`, such as "silhouette".

        Returns
        -------
        list of float, of length at most n_seeds
            The scores in the order of the seeds, without those that are undefined or infinite.
        """
        scores = self.runs.filter(method=method)[index]
        return [score for score in scores if score is not None and math.isfinite(score)]

    @property
    def summary(self) -> pl.DataFrame:
        """A row for each `method` and `index`, with `mean`, `std`, and Welch's `p` against the first method."""
        methods = self.methods
        rows = []
        for method in methods:
            for index in self.indices:
                scores = self.scores(method, index)
                p = None if method == methods[0] else p_value(scores, self.scores(methods[0], index))
                series = pl.Series(scores, dtype=pl.Float64)
                rows.append((method, index, series.mean(), series.std(), p))
        return pl.DataFrame(rows, schema=_SUMMARY_SCHEMA, orient="row")

    def to_dict(self) -> dict[str, Any]:
        """Give the comparison as plain data, as `morula compare --json` prints it.

        Returns
        -------
        dict
            `rows`, `k`, `space` and `notes`, then `summary` and `runs` as lists with a dictionary for each row.
            A score that is not finite is None.
        """
        finite_or_null = [pl.when(pl.col(index).is_finite()).then(index) for index in self.indices]
        return {
            "rows": self.rows,
            "k": self.k,
            "space": self.space,
            "notes": self.notes,
            "summary": self.summary.to_dicts(),
            "runs": self.runs.with_columns(finite_or_null).to_dicts(),
        }

    def plot(self) -> "Figure":
        """Draw a box plot over the seeds for each index.

        Returns
        -------
        matplotlib.figure.Figure
            A panel for each index but the number of clusters, with a box for each method.
        """
        from matplotlib.figure import Figure

        methods = self.methods
        indices = [index for index in self.indices if index != "clusters"]
        n_rows = math.ceil(len(indices) / _PANELS_PER_ROW)
        panel_height = _PANEL_MARGIN_HEIGHT + _BOX_HEIGHT * len(methods)
        figure = Figure(figsize=(_FIGURE_WIDTH, n_rows * panel_height), layout="constrained")
        panels = figure.subplots(n_rows, _PANELS_PER_ROW, sharey=True, squeeze=False).ravel()

        for axes, index in zip(panels, indices, strict=False):
            scores = [self.scores(method, index) for method in methods]
            axes.boxplot(scores, orientation="horizontal", manage_ticks=False)
            axes.set_title(index.replace("_", " "))
        for axes in panels[len(indices) :]:
            axes.set_visible(False)
        for axes in panels[::_PANELS_PER_ROW]:
            axes.set_yticks(range(1, len(methods) + 1), methods, **PLAIN_TEXT)
        panels[0].set_ylim(len(methods) + _BOX_PADDING, 1 - _BOX_PADDING)  # the first method on top
        return figure

    def __repr__(self) -> str:
        heading = (
            f"{self.rows:,} rows, k = {self.k}, {self.runs['seed'].n_unique()} seeds. Scored in {self.space}.\n"
            f"Mean ± standard deviation; * differs from {self.methods[0]} (Welch's t-test, p < {_SIGNIFICANCE_LEVEL})."
        )
        cells = {(method, index): _cell_text(mean, std, p) for method, index, mean, std, p in self.summary.iter_rows()}
        paragraphs = [heading]
        for start in range(0, len(self.indices), _INDICES_PER_TABLE):
            indices = self.indices[start : start + _INDICES_PER_TABLE]
            table = [["method", *indices]]
            for method in self.methods:
                table.append([method] + [cells[method, index] for index in indices])
            paragraphs.append(grid(table))
        return "\n\n".join(paragraphs)


def p_value(left: list[float], right: list[float]) -> float | None:
    """Of Welch's t-test. None where the test means nothing: with one run, or with no spread on either side."""
    from scipy.stats import ttest_ind

    if len(left) < 2 or len(right) < 2:
        return None
    if _is_constant(left) and _is_constant(right):
        return None
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        return float(ttest_ind(left, right, equal_var=False).pvalue)


def _is_constant(scores: list[float]) -> bool:
    return math.isclose(min(scores), max(scores), rel_tol=_CONSTANT_TOLERANCE)


def _cell_text(mean: float | None, std: float | None, p: float | None) -> str:
    if mean is None:
        return "-"
    spec = ".3f" if abs(mean) < _MAX_FIXED_POINT else ".4g"
    text = f"{mean:{spec}}"
    if std is not None and std > _MIN_SHOWN_STD:
        text += f" ± {std:{spec}}"
    if p is not None and p < _SIGNIFICANCE_LEVEL:
        text += "*"
    return text
