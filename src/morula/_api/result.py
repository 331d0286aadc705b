"""What `morula.cluster` returns."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from operator import attrgetter
from typing import Any, Self

import msgspec
import numpy as np
import polars as pl

from morula._api.explanation import Explanation
from morula._api.fitted_table import FittedTable, as_k
from morula._api.labelling import (
    NO_LABELS,
    LabelsAndConfidence,
    Writing,
    added_columns,
    joined_labels,
    label_table,
    with_labels,
)
from morula._api.options import Columns
from morula._api.short_model import short_model
from morula._blocks.block import Block
from morula._io.atomic import PathLike
from morula._io.inputs import check_outputs
from morula._io.write import AddedColumns, write_parts
from morula._messages import warn
from morula._methods.editing import Tested, edited, numbers_after_merge, split
from morula._model.edited import Merge
from morula._model.model import Model
from morula._report.sections import Flow, Solution
from morula._report.summarise import RunInfo
from morula._report.summary import Summary
from morula._report.text import summary_text
from morula._report.wording import listing
from morula._table.options import listed
from morula._table.selection import KeptRows
from morula._table.source import Part
from morula._types import Array
from morula.errors import MorulaError

_SOLUTION_SCHEMA = {
    "k": pl.Int64,
    **dict.fromkeys(["log_likelihood", "bic", "aic", "entropy", "smallest_share", "stability"], pl.Float64),
    "separation": pl.String,
}
_FLOW_SCHEMA = {**dict.fromkeys(["k", "cluster", "next_k", "next_cluster"], pl.Int64), "share": pl.Float64}


class Result(Explanation):
    """Clusters, their explanation, and the model that labels new rows.

    Attributes
    ----------
    model : Model
        Labels new rows, and holds none of the training rows.
    summary : Summary
        Everything in the report, as data.

    Examples
    --------
    >>> import morula
    >>> result = morula.cluster({"spend": [10, 12, 14, 80, 85]}, 2).rename(["Light", "Heavy"])
    >>> result.labels.tolist()
    [0, 0, 0, 1, 1]
    >>> result.write("labelled.csv")
    >>> result.save("spend.morula")
    >>> morula.load("spend.morula").names
    ('Light', 'Heavy')
    """

    def __init__(self, fitted: FittedTable, tested: Tested, run: RunInfo, names: Mapping[int, str]) -> None:
        summary, self.model, self._labels_by_part = fitted.describe(tested, run, names)
        super().__init__(summary, fitted.given.inputs, fitted.given.source.pandas)
        self._fitted = fitted
        self._tested = tested
        self._run = run
        self._chosen_names = dict(names)  # by number; the other clusters are named by their traits
        self._all_labels: LabelsAndConfidence | None = None

    @property
    def labels(self) -> Array:
        """Each row's cluster, or -1 if it fails `where`. A streamed table is read again for it."""
        labels, _ = self._labels_and_confidence()
        return labels

    @property
    def confidence(self) -> Array:
        """Each row's membership of its cluster, from 0 to 1."""
        _, confidence = self._labels_and_confidence()
        return confidence

    @property
    def memberships(self) -> Array:
        """Each row's membership of each cluster, of shape (n_rows, k). NaN for a row that fails `where`."""
        by_block = self._fitted.table.rows.map_blocks(partial(_memberships, self.model))
        return self._fitted.selection.spread(np.concatenate(list(by_block)), np.nan)

    def _labels_and_confidence(self) -> LabelsAndConfidence:
        if self._all_labels is not None:
            return self._all_labels
        fitted = self._fitted
        if self._labels_by_part:
            self._all_labels = joined_labels(self._labels_by_part, fitted.selection)
        else:
            assignment = label_table(self.model, fitted.given, fitted.selection, fitted.planner, output=None)
            self._all_labels = np.asarray(assignment.labels), np.asarray(assignment.confidence)
        return self._all_labels

    @property
    def solutions(self) -> Any:
        """A frame with a row for each k: its fit, its smallest share, its lowest stability and its separation."""
        solutions, _ = self._ladder_figures()
        return self._frame([attrgetter(*_SOLUTION_SCHEMA)(solution) for solution in solutions], _SOLUTION_SCHEMA)

    @property
    def flows(self) -> Any:
        """A frame of the share of all rows that goes from each cluster of a solution to each of the next one."""
        _, flows = self._ladder_figures()
        return self._frame([attrgetter(*_FLOW_SCHEMA)(flow) for flow in flows], _FLOW_SCHEMA)

    def _ladder_figures(self) -> tuple[list[Solution], list[Flow]]:
        self.summary.solutions, self.summary.flows = self._fitted.figures
        return self._fitted.figures

    def _whole_summary(self) -> Summary:
        if self._fitted.has_ladder:
            self._ladder_figures()
        return self.summary

    def at(self, k: int) -> "Result":
        """Take the solution with another number of clusters. Earlier edits and names do not carry over.

        Parameters
        ----------
        k : int
            The number of clusters. It need not be in `solutions`.

        Returns
        -------
        Result
            A new one, whose clusters have the numbers that they have in `flows`.

        Examples
        --------
        >>> import morula
        >>> result = morula.cluster(morula.example(500), 4)
        >>> result.at(5).k, result.k
        (5, 4)
        """
        k = as_k(k)
        edit = f"This is the solution with k = {k}, from a search that began at {self._fitted.first.k}."
        edits = () if k == self._fitted.first.k else (edit,)
        return self._derived(self._fitted.solution(k), f"at({k})", edits, {})

    def merge(self, clusters: Iterable[int | str]) -> "Result":
        """Make one cluster of several. No other row moves.

        Parameters
        ----------
        clusters : list of int or str
            Two or more clusters, by number or by name. The merged one takes the lowest of their numbers, and the
            clusters with the highest numbers take those that become free.

        Returns
        -------
        Result
            A new one.

        Examples
        --------
        >>> import morula
        >>> result = morula.cluster(morula.example(500), 4)
        >>> merged = result.merge([1, 3])
        >>> merged.sizes == [result.sizes[0], result.sizes[1] + result.sizes[3], result.sizes[2]]
        True
        """
        numbers = sorted({self._number_of(key) for key in listed(clusters)})
        if len(numbers) < 2:
            raise MorulaError(f"To merge, give two or more different clusters, such as [0, 1], and not {clusters!r}.")
        self._fitted.check_editable()
        new_numbers = numbers_after_merge(self.k, numbers)
        names = {new_numbers[number]: name for number, name in self._chosen_names.items() if number not in numbers}
        if all(number in self._chosen_names for number in numbers):
            names[numbers[0]] = " + ".join(self._chosen_names[number] for number in numbers)

        edit = f"Clusters {listing(map(str, numbers))} were merged into {numbers[0]}"
        for old, new in enumerate(new_numbers):
            if old != new and old not in numbers:
                edit += f", and {old} became {new}"
        tested = edited(self._tested, Merge(new_numbers), self._fitted.seed)
        return self._derived(tested, f"merge({numbers})", (*self._run.edits, f"{edit}."), names)

    def split(self, cluster: int | str) -> "Result":
        """Make two clusters of one. No other row moves.

        Parameters
        ----------
        cluster : int or str
            Its number or its name. The larger part keeps the number, and the smaller becomes the last cluster.

        Returns
        -------
        Result
            A new one.

        Examples
        --------
        >>> import morula
        >>> result = morula.cluster(morula.example(500), 3)
        >>> split = result.split(0)
        >>> split.sizes[0] + split.sizes[3] == result.sizes[0]
        True
        """
        number = self._number_of(cluster)
        self._fitted.check_editable()
        names = dict(self._chosen_names)
        if number in names:
            names |= {number: f"{names[number]} A", self.k: f"{names[number]} B"}
        edit = f"Cluster {number} was split into {number} and {self.k}."
        tested = split(self._tested, number, self._fitted.seed)
        return self._derived(tested, f"split({number})", (*self._run.edits, edit), names)

    def shorten(self, n: int, *, include: Columns = None, exclude: Columns = None) -> Model:
        """Find the few columns that together best recover the clusters: a short questionnaire, or typing tool.

        Parameters
        ----------
        n : int
            The most columns. A multi-select column counts as one, and so does each tick box of its own.
        include : column or list of columns, default=None
            Columns that must be among them. They may be ones that were only described.
        exclude : column or list of columns, default=None
            Columns that may not be.

        Returns
        -------
        Model
            With the same numbers and names. Its `columns` are those chosen, and printing it shows its `recovery`.

        Examples
        --------
        >>> import morula
        >>> model = morula.cluster(morula.example(500), 4).shorten(3, exclude="monthly_spend")
        >>> len(model.columns), model.recovery.by_columns[-1] > 0.9
        (3, True)
        """
        self._fitted.check_editable()
        return short_model(self._fitted.table, self.model, self._fitted.labeller(self._tested), n, include, exclude)

    def _derived(self, tested: Tested, call: str, edits: tuple[str, ...], names: Mapping[int, str]) -> "Result":
        suggestion = None if edits else self._fitted.suggestion
        run = self._run._replace(command=f"{self._run.command}.{call}", suggestion=suggestion, edits=edits)
        return Result(self._fitted, tested, run, names)

    def rename(self, names: Mapping[int | str, str] | Sequence[str]) -> Self:
        """Name the clusters. The names carry into the report, the model and the written rows.

        Parameters
        ----------
        names : dict or list of str
            A new name for some clusters, each given by its number or its present name, or one for each in order.

        Returns
        -------
        self
            So that calls can be chained.
        """
        before = self.names
        super().rename(names)
        self._chosen_names |= {number: name for number, name in enumerate(self.names) if name != before[number]}
        self.model = msgspec.structs.replace(self.model, names=tuple(self.names), renamed=True)
        return self

    def predict(self, table: Any) -> Array:
        """Label new rows.

        Parameters
        ----------
        table : path, frame, array of shape (n_rows, n_columns), list of rows or dict of columns
            Columns are matched by name, or by position if there are no names.

        Returns
        -------
        ndarray of shape (n_rows,)
            The number of each row's cluster.
        """
        return self.model.predict(table)

    def save(self, path: PathLike) -> None:
        """Write the model, for `morula.load` and `morula assign`.

        Parameters
        ----------
        path : path
            Where to write it. It may not be an input.
        """
        self.model.save(path)

    def write(self, path: PathLike, *, memberships: bool = False) -> None:
        """Write every input row as it came, with `cluster` and `confidence`.

        Parameters
        ----------
        path : path
            Its ending gives the format: .csv, .tsv, .csv.gz, .parquet, .xlsx, .sav, or / for a folder of Parquet
            files. "-" is standard output.
        memberships : bool, default=False
            Whether to add each cluster's probability too, as `membership_0`, `membership_1` and so on.
        """
        check_outputs(self._inputs, path)
        fitted = self._fitted
        added = added_columns(self.model, fitted.given.source, memberships=memberships)
        warn(added.notes)
        if self._labels_by_part and not memberships:
            job = partial(_with_labels, added, self._labels_by_part, fitted.selection.by_whole_part())
            write_parts(path, fitted.given, self.model.schema, added, job)
        else:
            options = Writing(path, memberships, self._labels_by_part)
            label_table(self.model, fitted.given, fitted.selection, fitted.planner, options)

    def close(self) -> None:
        """Free the scratch files or the Dask memory of a streamed input now, for the results made from it too."""
        self._fitted.close()

    def __repr__(self) -> str:
        if not self._fitted.ks or self.summary.edits or not self._fitted.has_ladder:
            return super().__repr__()
        return summary_text(self._whole_summary(), with_solutions=True).rstrip()

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds the labels themselves, since it may outlive a scratch copy or a Dask client."""
        self._labels_and_confidence()
        return vars(self)


def _memberships(model: Model, block: Block) -> Array:
    return model.predictor.memberships(model.space.project(block))


def _with_labels(
    added: AddedColumns, labels_by_part: Sequence[LabelsAndConfidence], kept: list[KeptRows], index: int, part: Part
) -> tuple[pl.DataFrame, None]:
    kept_index, mask = kept[index]
    return with_labels(part.frame(), added, mask, NO_LABELS if kept_index is None else labels_by_part[kept_index]), None
