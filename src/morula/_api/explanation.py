"""A described partition: what `morula.explain` returns, and the base of what `morula.cluster` does."""

import html
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

import msgspec
import numpy as np
import polars as pl

from morula._io.atomic import PathLike, replacing
from morula._io.inputs import InputFile, check_outputs
from morula._io.report_paths import check_report_path, check_workbook_path, is_workbook
from morula._report import plots
from morula._report.arrange import profile_rows
from morula._report.page import page
from morula._report.summary import Summary
from morula._report.text import summary_text
from morula._report.workbook import write_tables
from morula._types import Array
from morula.errors import MorulaError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PROFILE_SCHEMA = {
    "cluster": pl.Int64,
    "name": pl.String,
    "column": pl.String,
    "level": pl.String,
    "value": pl.Float64,
    "overall": pl.Float64,
    "effect": pl.Float64,
    "base": pl.Int64,
}
_NOT_IN_JSON = ("points", "note_kinds")  # they serve the page


class Explanation:
    """A described partition of a table. Print it, show it in a notebook, or write its report.

    Attributes
    ----------
    summary : Summary
        Everything in the report, as data.

    Examples
    --------
    >>> import morula
    >>> table = {"plan": ["basic", "basic", "gold", "gold", "gold"], "spend": [10, 12, 80, 85, 90]}
    >>> explanation = morula.explain(table, "plan")
    >>> explanation.names
    ['basic', 'gold']
    >>> explanation.report("plans.html")
    """

    def __init__(self, summary: Summary, inputs: Sequence[InputFile], is_pandas: bool) -> None:
        self.summary = summary
        self._inputs = inputs
        self._is_pandas = is_pandas

    @property
    def k(self) -> int:
        """The number of clusters."""
        return self.summary.k

    @property
    def sizes(self) -> list[int]:
        """The number of rows in each cluster."""
        return [cluster.rows for cluster in self.summary.clusters]

    @property
    def names(self) -> list[str]:
        """Each cluster's name: its leading traits or the user's own label, unless it was renamed."""
        return [cluster.name for cluster in self.summary.clusters]

    @property
    def structure(self) -> bool:
        """False when `separation` is "none"."""
        return self.summary.structure

    @property
    def separation(self) -> str:
        """The verdict: "distinct" for separate groups, "continuum" for useful cuts through one cloud, or "none"."""
        return self.summary.separation

    @property
    def stability(self) -> Array:
        """Each cluster's mean overlap with refits on half of the rows, from 0 to 1; NaN where it was not tested."""
        return np.array([cluster.stability for cluster in self.summary.clusters], dtype=float)

    @property
    def notes(self) -> list[str]:
        """What to know about how the table was read and clustered. Each was also a warning."""
        return self.summary.notes

    @property
    def profile(self) -> Any:
        """A frame with a row for each cluster and each number's mean or level's share; pandas if the input was.

        A share is of the `base` that answered. That of the level "blank" is of all the cluster's rows.
        """
        return self._frame(list(profile_rows(self.summary)), _PROFILE_SCHEMA)

    def _frame(self, rows: Sequence[Sequence[Any]], schema: Mapping[str, Any]) -> Any:
        frame = pl.DataFrame(rows, schema=schema, orient="row")
        return frame.to_pandas() if self._is_pandas else frame

    def _whole_summary(self) -> Summary:
        """With the parts that are found only when they are needed."""
        return self.summary

    def rename(self, names: Mapping[int | str, str] | Sequence[str]) -> Self:
        """Name the clusters. The names carry into the report.

        Parameters
        ----------
        names : dict or list of str
            A new name for some clusters, each given by its label or its present name, or one for each in order.

        Returns
        -------
        self
            So that calls can be chained.
        """
        if not isinstance(names, Mapping):
            if isinstance(names, str) or len(names) != self.k:
                raise MorulaError(f"Give {self.k} names, or a mapping such as {{0: 'Loyal'}}.")
            names = dict(enumerate(names))
        new_names = self.names
        for key, name in names.items():
            new_names[self._number_of(key)] = str(name)
        if len(set(new_names)) < self.k:
            raise MorulaError("Two clusters cannot have the same name.")
        for cluster, name in zip(self.summary.clusters, new_names, strict=True):
            cluster.name = name
        return self

    def _number_of(self, key: int | str) -> int:
        if key in self.names:
            return self.names.index(key)
        labels = [cluster.label for cluster in self.summary.clusters]
        if self.summary.is_explained and str(key) in labels:
            return labels.index(str(key))
        if not isinstance(key, int | np.integer) or isinstance(key, bool) or not 0 <= key < self.k:
            raise MorulaError(f"There is no cluster {key!r}: they are numbered from 0 to {self.k - 1}.")
        return int(key)

    def report(self, path: PathLike) -> None:
        """Write the report: one HTML page that works offline.

        Parameters
        ----------
        path : path
            Where to write it. It may not be an input. One that ends in .xlsx gets the `tables`.
        """
        if is_workbook(path):
            self.tables(path)
            return
        check_outputs(self._inputs, others=[path])
        check_report_path(path)
        with replacing(path) as scratch:
            scratch.write_text(page(self._whole_summary()), encoding="utf-8")

    def tables(self, path: PathLike) -> None:
        """Write a workbook of every question by cluster, with bases, indices and column comparisons.

        Parameters
        ----------
        path : path
            Where to write it, ending in .xlsx. It may not be an input.

        Examples
        --------
        >>> import morula
        >>> morula.cluster(morula.example(300), 4).tables("segments.xlsx")
        """
        check_outputs(self._inputs, others=[path])
        check_workbook_path(path)
        with replacing(path) as scratch:
            write_tables(self._whole_summary(), scratch)

    def plot_map(self) -> "Figure":
        """Draw a sample of the rows on a flat map, coloured by cluster.

        Returns
        -------
        matplotlib.figure.Figure
            Not shown; a notebook shows it, and `savefig` writes it.
        """
        return plots.plot_map(self.summary)

    def plot_profile(self, columns: int = 15) -> "Figure":
        """Draw a heat map of the clusters by column.

        Parameters
        ----------
        columns : int, default=15
            How many columns to show, the most telling first.

        Returns
        -------
        matplotlib.figure.Figure
            Not shown; a notebook shows it, and `savefig` writes it.
        """
        return plots.plot_profile(self.summary, columns)

    def plot_k(self) -> "Figure":
        """Draw what each further cluster gains. There is no such curve if k was given.

        Returns
        -------
        matplotlib.figure.Figure
            Not shown; a notebook shows it, and `savefig` writes it.
        """
        return plots.plot_k(self.summary)

    def to_dict(self) -> dict[str, Any]:
        """Give the summary as plain data.

        Returns
        -------
        dict
            What `--json` prints; docs/api.md lists its keys.
        """
        headline = {"rows": self.summary.rows, "k": self.k, "sizes": self.sizes, "verdict": self.summary.trust}
        fields = msgspec.to_builtins(self._whole_summary())
        return headline | {name: value for name, value in fields.items() if name not in _NOT_IN_JSON}

    def __repr__(self) -> str:
        return summary_text(self.summary).rstrip()

    def _repr_html_(self) -> str:
        # A frame keeps the page's styles out of the notebook.
        style = "width:100%;height:720px;border:0;background:#fff"
        return f'<iframe sandbox style="{style}" srcdoc="{html.escape(page(self._whole_summary()))}"></iframe>'
