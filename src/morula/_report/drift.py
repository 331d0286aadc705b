"""New rows against the training rows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import msgspec

from morula._io.atomic import PathLike, replacing
from morula._io.inputs import InputFile, check_outputs
from morula._io.report_paths import check_page_path
from morula._messages import Note, printable, some_of, texts_of
from morula._model.model import Model
from morula._report.column_drift import ColumnDrift
from morula._report.page import template
from morula._report.text import grid
from morula._report.titles import brief
from morula._report.wording import counted, percent
from morula._types import Array

# A cluster has shifted when its share changes by at least both of these: enough to matter, and more than by chance.
_MIN_SHIFT = 0.03
_MIN_STANDARD_ERRORS = 3

_MAX_NAMED = 10
_NOT_CHECKED = (
    "Blanks, units and distributions were not checked: this model is of format 1, which holds nothing to compare "
    "them with. Fit it again to have them checked."
)


@dataclass(frozen=True)
class Assignment:
    """The clusters of new rows, and how those rows differ from the training rows.

    `morula.assign` returns one. Print it for a table of each cluster's share, now and at the fit.

    Attributes
    ----------
    model : Model
        The model that labelled the rows.
    rows : int
        The number of rows that were labelled. Those that fail the model's `where` are not counted, and get -1.
    sizes : list of int, of length k
        The number of those rows in each cluster.
    unseen : dict of str to int
        By column, the number of cells with a value that the training rows did not have. Only columns that have such
        cells are listed.
    far_count : int
        The number of rows that are far from every cluster: farther than all but one training row in a thousand, or
        with a number far beyond the limits at which the model caps its column.
    far_rows : list of str
        Where the first few of those rows are in the input, such as "line 34".
    drift : list of ColumnDrift
        For each column that has changed, its `column`, the kind of `change`, its `size` and a `text`; largest first.
    labels : ndarray of shape (n_rows,) or None
        Each row's cluster. None when the rows were written to a file, or with `keep_labels=False`.
    confidence : ndarray of shape (n_rows,) or None
        Each row's membership of its cluster, from 0 to 1. None whenever `labels` is.

    Examples
    --------
    >>> import morula
    >>> import polars as pl
    >>> training = pl.DataFrame({"plan": ["basic"] * 60 + ["plus"] * 40, "channel": ["web"] * 60 + ["shop"] * 40})
    >>> model = morula.cluster(training, 2, method="kmodes").model
    >>> assignment = morula.assign(model, training.tail(50))
    >>> assignment.sizes
    [10, 40]
    >>> assignment.shares_at_fit
    [0.6, 0.4]
    >>> assignment.shifted
    [0, 1]
    >>> assignment.drifted
    ['plan', 'channel']
    """

    model: Model
    rows: int
    sizes: list[int]
    unseen: dict[str, int]
    far_count: int
    far_rows: list[str]
    drift: list[ColumnDrift]
    _inputs: Sequence[InputFile]
    _notes: list[Note]
    labels: Array | None
    confidence: Array | None

    @property
    def notes(self) -> list[str]:
        """What could not be used as it stood, such as unseen values, and other remarks on the input and output."""
        return texts_of([*self._notes, *self._drift_notes]) + ([] if self.is_checked else [_NOT_CHECKED])

    @property
    def _drift_notes(self) -> list[Note]:
        if not self.drift:
            return []
        return [Note("cells", f"No longer as at the fit: {some_of(self.drifted, _MAX_NAMED)}.", tuple(self.drifted))]

    @property
    def drifted(self) -> list[str]:
        """The names of the columns that no longer look as they did at the fit."""
        return [one.column for one in self.drift]

    @property
    def is_checked(self) -> bool:
        """Whether the columns could be compared with the training rows. A model of format 1 does not allow it."""
        return self.model.distributions is not None

    @property
    def verdict(self) -> str:
        """In a sentence, whether any column has changed."""
        if not self.is_checked:
            return _NOT_CHECKED
        n_columns = len({column.input_name for column in self.model.schema.fitted})
        return f"Columns that no longer look as they did at the fit: {len(self.drift) or 'none'} of {n_columns:,}."

    @property
    def far_text(self) -> str:
        """How many rows are far from every cluster, and where the first are."""
        if not self.far_count:
            return "none"
        return f"{self.far_count:,} ({percent(self.far_count / self.rows)}), first {', '.join(self.far_rows)}"

    def report(self, path: PathLike) -> None:
        """Write one HTML page of the changed columns and the clusters' shares.

        Parameters
        ----------
        path : path
            Where to write it. It may not be an input.
        """
        check_outputs(self._inputs, others=[path])
        check_page_path(path)
        page = template("assignment.html").render(
            assignment=self, shifted=self.shifted, shares_at_fit=self.shares_at_fit
        )
        with replacing(path) as scratch:
            scratch.write_text(page, encoding="utf-8")

    @property
    def shares_at_fit(self) -> list[float]:
        """Each cluster's share of the training rows."""
        training_size = sum(self.model.sizes)
        return [size / training_size for size in self.model.sizes]

    @property
    def shifted(self) -> list[int]:
        """The clusters whose share changed by at least three percentage points and three standard errors."""
        shifted: list[int] = []
        if not self.rows:
            return shifted
        for number, (size, share_at_fit) in enumerate(zip(self.sizes, self.shares_at_fit, strict=True)):
            change = size / self.rows - share_at_fit
            standard_error = math.sqrt(share_at_fit * (1 - share_at_fit) / self.rows)
            if abs(change) >= max(_MIN_SHIFT, _MIN_STANDARD_ERRORS * standard_error):
                shifted.append(number)
        return shifted

    def to_dict(self) -> dict[str, Any]:
        """Give the figures as plain data, as `morula assign --json` prints them.

        Returns
        -------
        dict
            The model's `k` and `names`, then `rows`, `sizes`, `shares_at_fit`, `shifted`, `unseen`, `far_count`,
            `far_rows`, `drifted`, `drift`, `is_checked` and `notes`. It has no labels.
        """
        return {
            "k": self.model.k,
            "names": self.model.names,
            "rows": self.rows,
            "sizes": self.sizes,
            "shares_at_fit": self.shares_at_fit,
            "shifted": self.shifted,
            "unseen": self.unseen,
            "far_count": self.far_count,
            "far_rows": self.far_rows,
            "drifted": self.drifted,
            "drift": msgspec.to_builtins(self.drift),
            "is_checked": self.is_checked,
            "notes": self.notes,
        }

    def __str__(self) -> str:
        n_unseen = sum(self.unseen.values())
        lines = [
            f"Labelled {counted(self.rows, 'row')}",
            "",
            self._table_of_shares(),
            "",
            f"Rows far from every cluster: {self.far_text}",
            f"Unseen values: {n_unseen or 'none'}",
            self.verdict,
            *(printable(f"   - {brief(one.column)}: {one.text}") for one in self.drift),
        ]
        return "\n".join(lines)

    def _table_of_shares(self) -> str:
        shifted = self.shifted
        table = [["cluster", "name", "rows", "share", "at fit", ""]]
        for number, (size, share_at_fit) in enumerate(zip(self.sizes, self.shares_at_fit, strict=True)):
            name = brief(self.model.names[number])
            share = size / max(self.rows, 1)
            remark = f"shifted {100 * (share - share_at_fit):+.0f} points" if number in shifted else ""
            table.append([str(number), name, f"{size:,}", percent(share), percent(share_at_fit), remark])
        return grid(table)
