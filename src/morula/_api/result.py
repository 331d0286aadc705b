"""What `morula.cluster` returns."""

import weakref
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any, Self

import msgspec
import numpy as np
import polars as pl

from morula._api.explanation import Explanation
from morula._api.labelling import NO_LABELS, LabelsAndConfidence, added_columns, joined_labels, label_table, with_labels
from morula._blocks.local import MemoryBackend
from morula._blocks.remote import DaskBackend
from morula._io.atomic import PathLike
from morula._io.inputs import check_outputs
from morula._io.read import Opened
from morula._io.write import AddedColumns, write_parts
from morula._messages import warn
from morula._model.model import Model
from morula._report.summary import Summary
from morula._table.column_plan import ColumnPlan
from morula._table.new_plans import FixedPlans
from morula._table.selection import KeptRows, Selection
from morula._table.source import Part
from morula._types import Array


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

    def __init__(
        self,
        summary: Summary,
        model: Model,
        table: Opened,
        selection: Selection,
        plans: Sequence[ColumnPlan],
        labels_by_part: Sequence[LabelsAndConfidence],
    ) -> None:
        super().__init__(summary, table.inputs, table.source.pandas)
        self.model = msgspec.structs.replace(model, names=tuple(self.names))
        self._table = table
        self._selection = selection
        self._labels_by_part = labels_by_part  # empty for a streamed table, which is read again
        clustered = {column.input_name for column in model.schema.fitted}
        self._planner = FixedPlans([plan._replace(expects=None) for plan in plans if plan.name in clustered])
        self._all_labels: LabelsAndConfidence | None = None
        self._release: Callable[[], object] | None = None

    @property
    def labels(self) -> Array:
        """Each row's cluster by decreasing size, or -1 if it fails `where`. A streamed table is read again for it."""
        labels, _ = self._labels_and_confidence()
        return labels

    @property
    def confidence(self) -> Array:
        """Each row's membership of its cluster, from 0 to 1."""
        _, confidence = self._labels_and_confidence()
        return confidence

    def _labels_and_confidence(self) -> LabelsAndConfidence:
        if self._all_labels is not None:
            return self._all_labels
        if self._labels_by_part:
            self._all_labels = joined_labels(self._labels_by_part, self._selection)
        else:
            assignment = label_table(self.model, self._table, self._selection, self._planner, output=None)
            self._all_labels = np.asarray(assignment.labels), np.asarray(assignment.confidence)
        return self._all_labels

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
        super().rename(names)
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

    def write(self, path: PathLike) -> None:
        """Write every input row as it came, with `cluster` and `confidence`.

        Parameters
        ----------
        path : path
            Its ending gives the format: .csv, .tsv, .csv.gz, .parquet, .xlsx, .sav, or / for a folder of Parquet
            files. "-" is standard output.
        """
        check_outputs(self._inputs, path)
        added = added_columns(self.model, self._table.source)
        warn(added.notes)
        if self._labels_by_part:
            job = partial(_with_labels, added, self._labels_by_part, self._selection.by_whole_part())
            write_parts(path, self._table, self.model.schema, added, job)
        else:
            label_table(self.model, self._table, self._selection, self._planner, path)

    def close(self) -> None:
        """Remove the scratch copy that a streamed input may have, without waiting for the result to be dropped."""
        if self._release is not None:
            self._release()

    def _keep_open(self, resources: ExitStack) -> None:
        self._release = weakref.finalize(self, resources.close)

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds the labels themselves, since it may outlive a scratch copy or a Dask client."""
        self._labels_and_confidence()
        table = self._table
        if isinstance(table.backend, DaskBackend):
            table = table._replace(backend=MemoryBackend(table.backend.threads))
        return vars(self) | {"_table": table, "_release": None}


def _with_labels(
    added: AddedColumns, labels_by_part: Sequence[LabelsAndConfidence], kept: list[KeptRows], index: int, part: Part
) -> tuple[pl.DataFrame, None]:
    kept_index, mask = kept[index]
    return with_labels(part.frame(), added, mask, NO_LABELS if kept_index is None else labels_by_part[kept_index]), None
