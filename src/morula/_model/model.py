"""The fitted model, and saving and loading it."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import msgspec

from morula._blocks.block import FIRST_LEVEL, MISSING, Block
from morula._io.atomic import PathLike, replacing
from morula._io.inputs import check_outputs
from morula._io.known import Known
from morula._io.report_paths import check_workbook_path
from morula._model.archive import open_archive, write_archive
from morula._model.distributions import Distributions
from morula._model.edited import Edited, Unedited
from morula._model.features import Bins, Levels, OneOf, Scaled
from morula._model.predict import per_row
from morula._model.profile import TrainingProfile
from morula._model.recovery import Recovery
from morula._model.scoring_sql import select_statement
from morula._model.scoring_workbook import write_scoring_workbook
from morula._model.space import Space
from morula._sql.dialects import dialect_named
from morula._table.schema import Schema
from morula._types import Array

# The version of the file format, which is made of the fields of Model and of every struct within it. A field's name is
# its key in the file, so a renamed field keeps its key with `msgspec.field(name=...)`. Tags are literal strings, so a
# class may be renamed. Every struct forbids unknown fields, or a key that no longer matched would load as a default.
FORMAT_VERSION = 2


class Model(msgspec.Struct, frozen=True, dict=True, forbid_unknown_fields=True):
    """A fitted clustering that labels new rows. It holds no training rows.

    Get one from `morula.load`, from a result's `model` or from an estimator's `model_`.

    Attributes
    ----------
    method : str
        The name of the method that was fitted, such as "auto" or "kmodes".
    k : int
        The number of clusters.
    names : tuple of str
        The name of each cluster, in the order of the labels.
    sizes : tuple of float
        The number of training rows in each cluster or, if the rows had weights, their summed weight.
    columns : list of str
        The input columns that it needs.
    recovery : Recovery or None
        For a model from `shorten`, the share of held-out rows that it gives their cluster: `by_columns` with one, two
        and more of its columns, and `by_cluster` with all.

    Examples
    --------
    >>> import morula
    >>> rows = [["red", "small"]] * 3 + [["blue", "large"]] * 2
    >>> model = morula.KModes(2, random_state=0).fit(rows).model_
    >>> model.method, model.k, model.sizes
    ('kmodes', 2, (3.0, 2.0))
    >>> model.predict([["blue", "large"], ["red", "small"]]).tolist()
    [1, 0]
    """

    method: str
    schema: Schema
    space: Space
    predictor: Unedited | Edited = msgspec.field(name="assigner")
    names: tuple[str, ...]
    sizes: tuple[float, ...]
    far_cost: float  # all but one training row in a thousand cost no more than this
    renamed: bool = False  # whether the user chose the names
    profile: TrainingProfile | None = None  # format 1 has none
    roles: dict[str, tuple[str, ...]] = {}  # the columns that were given to `weight`, `count` and `describe`
    distributions: Distributions | None = None  # format 1 has none
    recovery: Recovery | None = None
    inputs: Any = msgspec.UNSET  # the files that it was fitted on, so that it is not saved over one; never stored

    @property
    def k(self) -> int:
        """The number of clusters."""
        return self.predictor.k

    @property
    def columns(self) -> list[str]:
        """The input columns that the model needs. Those of a short model are in the order of their choice."""
        if self.recovery is not None:
            return list(self.recovery.columns)
        return list(Known.of(self.schema).names)

    @cached_property
    def typical_sizes(self) -> dict[str, float]:
        """By numeric column, the usual magnitude of its numbers at fit, which guides the parsing of new rows."""
        return self.space.typical_sizes(self.predictor.typical_numbers())

    def predict(self, rows: Any, n_jobs: int | None = None) -> Array:
        """Put each row in a cluster.

        A value that was not seen at fit gives a warning, and its row is labelled by its other cells.

        Parameters
        ----------
        rows : path, data frame, array or list of lists, of shape (n_rows, n_columns)
            The rows to label. Columns are matched by name if they have names, and otherwise by position.
        n_jobs : int, default=None
            The number of threads. None uses every available core.

        Returns
        -------
        labels : ndarray of shape (n_rows,)
            Each row's cluster, from 0 to k - 1, or -1 if it fails the `where` of the fit. `names` has their names.

        Examples
        --------
        >>> import morula
        >>> model = morula.KModes(2, random_state=0).fit([["red", "small"]] * 3 + [["blue", "large"]] * 2).model_
        >>> model.predict([["blue", "large"], ["red", None]]).tolist()
        [1, 0]
        """
        return self.per_row(rows, self.predictor.labels, n_jobs)

    def predict_proba(self, rows: Any, n_jobs: int | None = None) -> Array:
        """Give each row's membership of each cluster.

        Memberships are posterior probabilities for a mixture. For other methods they fall as the row's cost rises.

        Parameters
        ----------
        rows : path, data frame, array or list of lists, of shape (n_rows, n_columns)
            The rows to label. Columns are matched by name if they have names, and otherwise by position.
        n_jobs : int, default=None
            The number of threads. None uses every available core.

        Returns
        -------
        memberships : ndarray of shape (n_rows, k)
            Numbers from 0 to 1, which sum to 1 for each row. NaN for a row that fails the `where` of the fit.

        Examples
        --------
        >>> import morula
        >>> model = morula.KModes(2, random_state=0).fit([["red", "small"]] * 3 + [["blue", "large"]] * 2).model_
        >>> model.predict_proba([["red", "small"], ["red", "large"]]).round(2).tolist()
        [[1.0, 0.0], [0.5, 0.5]]
        """
        return self.per_row(rows, self.predictor.memberships, n_jobs)

    def save(self, path: PathLike) -> None:
        """Write the model to a file that `morula.load` opens, in this release and in every later one.

        Parameters
        ----------
        path : str or path-like
            Where to write. An existing file is replaced, unless the model was fitted on it.

        Examples
        --------
        >>> import morula
        >>> model = morula.KModes(2, random_state=0).fit([["red", "small"]] * 3 + [["blue", "large"]] * 2).model_
        >>> model.save("shirts.morula")
        >>> morula.load("shirts.morula").sizes
        (3.0, 2.0)
        """
        check_outputs(self.inputs or (), others=[path])
        without_inputs = msgspec.structs.replace(self, inputs=msgspec.UNSET)
        write_archive(without_inputs, path, FORMAT_VERSION)

    def to_sql(self, table: str | Sequence[str], *, dialect: str = "postgres") -> str:
        """Give one SELECT that labels the rows of a database's table as `predict` would.

        Parameters
        ----------
        table : str or list of str
            The table or view, such as "customers" or "sales.customers". A list gives the parts of a name that
            itself holds a dot.
        dialect : {"postgres", "duckdb", "sqlite"}, default="postgres"
            The database. No extension is needed.

        Returns
        -------
        str
            A query for all the table's columns, and `cluster`, `confidence` and `cluster_name`. Its first lines say
            which columns it expects.

        Examples
        --------
        >>> import sqlite3
        >>> import morula
        >>> model = morula.cluster({"spend": [10, 12, 14, 80, 85]}, 2).rename(["Light", "Heavy"]).model
        >>> database = sqlite3.connect(":memory:")
        >>> _ = database.execute("CREATE TABLE customers AS SELECT 90 AS spend")
        >>> database.execute(model.to_sql("customers", dialect="sqlite")).fetchall()
        [(90, 1, 1.0, 'Heavy')]
        """
        return select_statement(self.schema, self.space, self.predictor, self.names, table, dialect_named(dialect))

    def to_excel(self, path: PathLike) -> None:
        """Write a workbook that labels people by plain formulas: a form for one, and a sheet for many.

        Parameters
        ----------
        path : str or path-like
            Where to write it, ending in .xlsx.

        Examples
        --------
        >>> import morula
        >>> morula.cluster(morula.example(300), 4).shorten(3).to_excel("typing.xlsx")
        """
        check_outputs(self.inputs or (), others=[path])
        check_workbook_path(path)
        with replacing(path) as scratch:
            write_scoring_workbook(self.schema, self.space, self.predictor, self.names, scratch)

    def per_row(self, rows: Any, func: Callable[[Block], Array], n_jobs: int | None) -> Array:
        """Apply a function to new rows, block by block. `predict` and the estimators' methods are built on this.

        Parameters
        ----------
        rows : path, data frame, array or list of lists, of shape (n_rows, n_columns)
            The new rows, which are parsed as the training rows were.
        func : callable
            Takes a block of rows in the model's space, and returns an array with one entry for each row.
        n_jobs : int or None
            The number of threads. None uses every available core.

        Returns
        -------
        results : ndarray of shape (n_rows, ...)
            The results for all blocks, in the order of the rows.
        """
        return per_row(self.schema, self.space, self.typical_sizes, rows, func, n_jobs)

    def __repr__(self) -> str:
        return f"<morula model: {self.method}, {self.k} clusters, {len(self.schema.fitted)} columns>"

    def __str__(self) -> str:
        return repr(self) if self.recovery is None else self.recovery.as_text(self.names)


def load(path: PathLike) -> Model:
    """Open a model file. It holds only JSON and arrays of numbers, so nothing in it is ever run.

    Parameters
    ----------
    path : str or path-like
        A file written by the `save` method of a result, an estimator or a model.

    Returns
    -------
    model : Model
        It has the methods `predict`, `predict_proba`, `save`, `to_sql` and `to_excel`, and the attributes
        `k`, `names`, `sizes`, `columns` and `method`.

    Raises
    ------
    MorulaError
        If the file cannot be read, is not a model, is damaged, or is in a format newer than this release knows.

    Examples
    --------
    >>> import morula
    >>> rows = [["red", "small"]] * 3 + [["blue", "large"]] * 2
    >>> morula.KModes(2, random_state=0).fit(rows).save("shirts.morula")
    >>> model = morula.load("shirts.morula")
    >>> model
    <morula model: kmodes, 2 clusters, 2 columns>
    >>> model.predict([["blue", "large"]]).tolist()
    [1]
    """
    with open_archive(path, FORMAT_VERSION) as archive:
        # Format 2 only adds fields, and the default of each is what format 1 did, so a file of either reads as it is.
        model = archive.read(Model)
        if model.inputs is not msgspec.UNSET or not _is_coherent(model):
            raise ValueError("its parts do not fit together")
    return model


def _is_coherent(model: Model) -> bool:
    """Whether the schema, the space and the predictor agree. Kernels do not check bounds, so loading must."""
    schema, space = model.schema, model.space
    has_distinct_columns = len(schema.by_name) == len(schema.columns)
    return (
        has_distinct_columns
        and all(_matches_its_column(feature, schema) for feature in space.features)
        and space.first_level in (MISSING, FIRST_LEVEL)
        and model.predictor.has_shapes_for(space.layout, space.n_numbers)
        and all(battery.fits(len(space.scaled)) for battery in space.batteries)
        and len(model.names) == len(model.sizes) == model.k
        and (model.profile is None or model.profile.fits(schema, model.k))
        and (model.distributions is None or (model.profile is not None and model.distributions.fits(schema)))
        and model.roles.keys() <= {"weight", "count", "describe"}
        and _is_coherent_schema(schema)
    )


def _is_coherent_schema(schema: Schema) -> bool:
    for column in schema.columns:
        are_spellings_levels = all(0 <= index < len(column.levels) for index in column.spellings.values())
        if not are_spellings_levels or len(column.shown_levels) != len(column.levels):
            return False
        if column.separator and not (column.option.strip() and column.question in schema.by_name):
            return False
    if schema.row_filter is None:
        return True
    compared = {column.name for column in schema.row_filter.schema.fitted}
    has_its_columns = {name for name, _ in schema.row_filter.views.values()} == compared
    return has_its_columns and _is_coherent_schema(schema.row_filter.schema)


def _matches_its_column(feature: Levels | Bins | OneOf | Scaled, schema: Schema) -> bool:
    column = schema.by_name[feature.column]
    if column.role != "fit" or schema.indices[column.name] != feature.column_index:
        return False
    if isinstance(feature, Levels):
        are_boxes_columns = all(0 <= index < len(schema.categorical) for index in feature.boxes)
        return column.has_levels and feature.width == column.width and are_boxes_columns
    if isinstance(feature, OneOf):
        flags = [schema.categorical[index].name for index in feature.column_indices]
        return column.has_levels and flags == list(feature.columns) != []
    if isinstance(feature, Bins):
        return not column.has_levels and feature.edges.shape == (len(feature.middles) - 1,)
    if feature.positions is None:
        return not column.has_levels and feature.scale > 0
    return column.has_levels and feature.positions.shape == (column.width,) and feature.scale > 0
