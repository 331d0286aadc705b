"""The Gödel paper's transformer and clusterers. docs/automata.md explains them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, Self

import numpy as np
from msgspec import Meta
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from morula._blocks.block import FIRST_LEVEL, Block
from morula._estimators.base import BaseClusterer, CentreClusterer, TableEstimator
from morula._methods.base import SearchResult
from morula._methods.godel import AutomatonResult, BinaryCAMethod, GodelCAMethod, SortGodelMethod
from morula._methods.options import Encoding, NJobs, PositiveInt, TwoOrMore, check_options
from morula._model.features import Levels
from morula._model.godel import (
    DEFAULT_ENCODING,
    DEFAULT_MAX_DIGITS,
    DEFAULT_N_LEVELS,
    DEFAULT_SPLIT_SIZE,
    check_total_digits,
    godel_code,
)
from morula._model.predict import per_row
from morula._model.space import feature_space
from morula._table.options import ColumnOptions
from morula._table.table import Table
from morula._types import Array
from morula.errors import MorulaError


@dataclass(repr=False, eq=False, kw_only=True)
class GodelEncoder(ClassNamePrefixFeaturesOutMixin, TransformerMixin, TableEstimator):  # type: ignore[misc]
    """Encode each row as a Gödel number, cut into vertical splits of its digits.

    The number is 2^g1 3^g2 5^g3 ..., where column l gives the exponent of the l-th prime (section 3 and Eq. 6 of the
    paper). Categories count from 0, and a missing value takes its column's median.

    Parameters
    ----------
    encoding : {"quantised", "exact"}, default="quantised"
        Whether exponents are `n_levels` equal steps over each column's range, or the values themselves scaled up to
        whole numbers.
    n_levels : int, default=16
        The number of steps in the quantised encoding, from 2 up.
    split_size : int, default=6
        The number of digits in each output column, from 1 to 10. Numbers are padded with zeros on the left.
    max_digits : int, default=200000
        A table that needs longer Gödel numbers than this is refused.
    n_jobs : int or None, default=None
        The number of threads. None or -1 is all cores, and -2 all but one. Results do not depend on it.

    Attributes
    ----------
    primes_ : ndarray of shape (n_columns,)
        The prime of each column that is encoded.
    n_digits_ : int
        Enough digits for any row within the ranges seen at fit.
    code_ : object
        The rule by which values become exponents.
    schema_ : object
        The kind and levels of each column.
    space_ : object
        The columns that are encoded.
    n_features_in_ : int
        The number of columns seen at fit.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if they had any.

    References
    ----------
    Vikrant, Narodia and Bhattacharjee, "Gödel Number based Clustering Algorithm with Decimal First Degree Cellular
    Automata".

    Examples
    --------
    >>> from morula import GodelEncoder
    >>> rows = [[10, 2, 1, 7], [10, 3, 5, 6], [5, 5, 4, 2], [2, 1, 5, 9]]
    >>> encoder = GodelEncoder(encoding="exact").fit(rows)
    >>> encoder.numbers(rows)[0]
    37948861440
    >>> encoder.transform(rows)[0].tolist()
    [0.0, 37948.0, 861440.0]
    """

    encoding: Encoding = DEFAULT_ENCODING  # type: ignore[assignment]
    n_levels: TwoOrMore = DEFAULT_N_LEVELS
    split_size: Annotated[int, Meta(ge=1, le=10)] = DEFAULT_SPLIT_SIZE
    max_digits: PositiveInt = DEFAULT_MAX_DIGITS
    n_jobs: NJobs = None

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find each column's range, and from it the length of the numbers.

        Parameters
        ----------
        X : path, frame, array or lists of shape (n_rows, n_columns)
            The training rows. Cells may be numbers, text or missing.
        y : ignored, default=None
            Not used; present for scikit-learn's conventions.

        Returns
        -------
        self : object
            The fitted encoder.
        """
        check_options(self)
        column_options = ColumnOptions(prefer="numeric", keep_constants=True)
        table = self._read_training_table(X, lambda source: column_options, self.n_jobs)
        if not table.schema.fitted:
            raise MorulaError("There is no usable column.")
        self.schema_ = table.schema
        self.space_ = feature_space(table.schema, table.rows, None, "none")
        rows = table.rows.view(self.space_.project)
        self.code_ = godel_code(table.schema, self.space_, rows, self.encoding, self.n_levels, self.max_digits)
        check_total_digits(self.code_, rows.size)
        self.primes_ = self.code_.primes
        self.n_digits_ = self.code_.digits
        self._n_features_out = self.code_.split_count(self.split_size)
        return self

    def transform(self, X: Any) -> Array:
        """Encode rows as the splits of their Gödel numbers.

        Parameters
        ----------
        X : path, frame, array or lists of shape (n_rows, n_columns)
            Columns are matched by name or, if they have no names, by position.

        Returns
        -------
        splits : ndarray of shape (n_rows, n_splits)
            The most significant split comes first. The floats hold the digits exactly.
        """
        return self._per_row(X, lambda block: self.code_.splits(self._exponents(block), self.split_size).T)

    def exponents(self, X: Any) -> Array:
        """Find the exponent that each cell gives to its column's prime.

        Parameters
        ----------
        X : path, frame, array or lists of shape (n_rows, n_columns)
            Columns are matched by name or, if they have no names, by position.

        Returns
        -------
        exponents : ndarray of shape (n_rows, n_columns)
            Whole numbers from 0 up, in the order of `primes_`.
        """
        return self._per_row(X, lambda block: self._exponents(block).T)

    def numbers(self, X: Any) -> list[int]:
        """Compute the Gödel numbers themselves.

        Parameters
        ----------
        X : path, frame, array or lists of shape (n_rows, n_columns)
            Columns are matched by name or, if they have no names, by position.

        Returns
        -------
        numbers : list of int
            One for each row.
        """
        return [self.code_.number(row) for row in self.exponents(X).tolist()]

    def decode(self, numbers: Any) -> Array:
        """Find the rows that Gödel numbers stand for.

        Parameters
        ----------
        numbers : iterable of int
            Products of powers of `primes_`.

        Returns
        -------
        rows : ndarray of shape (n_numbers, n_columns)
            The original values if the encoding is exact, else the quantised ones. The array holds objects unless
            every column is numeric.
        """
        check_is_fitted(self)
        code = self.code_
        exponents = np.array([code.factorised(int(number)) for number in numbers]).reshape(-1, len(code.order))
        shifts = code.lows * code.factors
        if self.encoding == "exact":
            shifts = np.rint(shifts)
        values: Array = (exponents + shifts) / code.factors
        if all(column.kind == "numeric" for column in self.schema_.fitted):
            return values
        return self._with_levels(values)

    def inverse_transform(self, X: Any) -> Array:
        """Find the rows that splits stand for.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_splits)
            Splits, as `transform` returns them.

        Returns
        -------
        rows : ndarray of shape (n_rows, n_columns)
            The original values if the encoding is exact, else the quantised ones. The array holds objects unless
            every column is numeric.
        """
        check_is_fitted(self)
        splits = np.asarray(X).astype(np.int64)
        if splits.ndim != 2 or splits.shape[1] != self._n_features_out:
            raise MorulaError(f"Expected {self._n_features_out} splits for each row, got shape {splits.shape}.")
        base = 10**self.split_size
        return self.decode([_number_from_splits(row, base) for row in splits.tolist()])

    def _per_row(self, X: Any, encode_block: Callable[[Block], Array]) -> Array:
        rows = self._check_new_rows(X)
        typical_sizes = self.space_.typical_sizes(self.code_.typical_values())
        return per_row(self.schema_, self.space_, typical_sizes, rows, encode_block, self.n_jobs)

    def _exponents(self, block: Block) -> Array:
        """[column, row]"""
        if self.encoding == "exact":
            self._check_in_range(block)
        return self.code_.exponents(block)

    def _check_in_range(self, block: Block) -> None:
        exponents = self.code_.unclipped(block)
        is_outside = ((exponents < 0) | (exponents > self.code_.tops[:, None])).any(axis=1)
        if is_outside.any():
            column = self.schema_.fitted[int(is_outside.argmax())]
            raise MorulaError(
                f"Column {column.name!r} has a value outside the range seen at fit, so its number would not fit "
                "the splits. Fit on all rows, or use `encoding='quantised'`."
            )

    def _with_levels(self, values: Array) -> Array:
        """`values[row, column]` as objects, with levels in place of their numbers."""
        features = [*self.space_.categorical, *self.space_.scaled]
        decoded = values.astype(object)
        for index, feature_index in enumerate(self.code_.order):
            feature = features[feature_index]
            column = self.schema_.by_name[feature.column]
            if column.has_levels:
                offset = FIRST_LEVEL if isinstance(feature, Levels) else 0
                decoded[:, index] = [feature.value(column, offset + round(value)) for value in values[:, index]]
        return decoded


def _number_from_splits(splits: list[int], base: int) -> int:
    """By halves, which is fast for long numbers and avoids Python's limit on converting text to int."""
    if len(splits) == 1:
        return splits[0]
    n_low = len(splits) // 2
    high = _number_from_splits(splits[:-n_low], base)
    low = _number_from_splits(splits[-n_low:], base)
    return int(high * base**n_low + low)


class _AutomatonClusterer(CentreClusterer):
    """A clusterer that searches pairs of rules."""

    def _set_own_attributes(self, search: SearchResult, table: Table) -> None:
        if isinstance(search, AutomatonResult):
            self.rules_ = search.rules
            self.silhouette_ = search.silhouette
            self.search_ = search.scores


class GodelCA(_AutomatonClusterer, GodelCAMethod):
    """Cluster Gödel numbers by the cycles of reversible decimal cellular automata.

    Rows whose splits lie on the same cycles form primary clusters, which are merged until `n_clusters` remain
    (section 5.4 of the paper). By default ten pairs of rules and one Ward merge each start a k-means on standardised
    columns, and the best silhouette wins. Scoring a run, and merging by silhouette, take about N² steps for the N rows
    that the automata see.

    Parameters
    ----------
    n_clusters : int, default=8
        The number of clusters.
    published : bool, default=False
        Follow the paper's procedure. This sets the six options that default to None here: `n_init`, `encoding`,
        `primary`, `average_of`, `scaling` and `refine`.
    merge : {"average", "median", "silhouette", "participation"}, default="average"
        How primary clusters are merged: into the nearest mean or median, for the best silhouette, or by the greatest
        degree of participation.
    rules : rule or list of rules, default=None
        The candidates from which pairs are drawn, each in a form that `morula.automata.Rule` takes, such as 1781.
        None is the paper's 28.
    stage_rules : list of two rules, default=None
        The rules of the two stages, in place of a search.
    n_init : int or None, default=None
        The number of pairs of rules to search. None is 10, or 1 if `published`.
    split_size : int, default=6
        The number of digits in a split, from 6 to 10.
    encoding : {"quantised", "exact"} or None, default=None
        Whether exponents are `n_levels` equal steps over each column's range, or the values themselves scaled up to
        whole numbers. None is "quantised", or "exact" if `published`.
    n_levels : int, default=16
        The number of steps in the quantised encoding, from 2 up.
    max_digits : int, default=200000
        A table that needs longer Gödel numbers than this is refused.
    primary : {"recursive", "literal"} or None, default=None
        With "literal", a primary cluster is the rows whose cycles agree in every split. With "recursive", each split
        is replaced by the rank of its cycle until the code is short, and the second rule's cycles group the codes.
        None is "recursive", or "literal" if `published`.
    average_of : {"features", "numbers"} or None, default=None
        Whether means and medians are of rows or of their Gödel numbers. None is "features", or "numbers" if
        `published`.
    scaling : {"standard", "range", "none"} or None, default=None
        Whether numbers are divided by their standard deviation, divided by their range, or left as they are, when
        distances are taken. None is "standard", or "none" if `published`.
    refine : bool or None, default=None
        Move rows to the nearest mean until none moves. Without that, `predict` is still the nearest mean, and may
        differ from `labels_`. None is True, or False if `published`.
    max_rows : int, default=2000
        The automata see a sample of this size from a larger table, and the other rows go to the nearest mean.
    categorical : list of names or positions, or a mask, default=None
        Columns to read as categories. The kinds of columns that are not named are inferred.
    numeric : list of names or positions, or a mask, default=None
        Columns to read as numbers.
    ignore : list of names or positions, or a mask, default=None
        Columns to leave out.
    column_weights : mapping or array-like of shape (n_columns,), default=None
        How much each column counts, from 0 up. A column that a mapping does not name has weight 1.
    random_state : int, RandomState, Generator or None, default=None
        An int makes the fit repeatable. None draws from NumPy's global generator.
    n_jobs : int or None, default=None
        The number of threads. None or -1 is all cores, and -2 all but one. Results do not depend on it.

    Attributes
    ----------
    labels_ : ndarray of shape (n_rows,)
        The cluster of each training row. Clusters are numbered by decreasing size.
    n_clusters_ : int
        The number of clusters that have rows.
    cluster_centers_ : frame of shape (n_clusters_, n_columns)
        The centres in the input's own values: a pandas frame after a fit on one, else a polars frame.
    rules_ : tuple of two str
        The rules of the best run. The second is "ward" if the Ward merge won.
    silhouette_ : float
        The silhouette of the best run, on the rows that the automata saw.
    search_ : list of tuple
        The first rule, the second rule and the silhouette of every run.
    kinds_ : dict of str to str
        The kind that each column was read as.
    model_ : Model
        What labels new rows, and what `save` writes.
    sampled_rows_ : int or None
        How many rows the search saw, if it could not use all.
    system_ : morula.membranes.PSystem
        The P system that ran the search. It can be printed.
    trace_ : morula.membranes.Trace
        The record of that run. It can be printed.
    n_features_in_ : int
        The number of columns seen at fit.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if they had any.

    References
    ----------
    Vikrant, Narodia and Bhattacharjee, "Gödel Number based Clustering Algorithm with Decimal First Degree Cellular
    Automata".

    Examples
    --------
    >>> from morula import GodelCA
    >>> rows = [[1.0, 1.5], [1.5, 1.0], [1.2, 1.2], [8.0, 9.0], [9.0, 8.5]]
    >>> model = GodelCA(2, stage_rules=[1781, 3949]).fit(rows)
    >>> model.labels_.tolist()
    [0, 0, 0, 1, 1]
    >>> model.rules_
    ('1781', '3949')
    """


class BinaryCA(_AutomatonClusterer, BinaryCAMethod):
    """The Gödel paper's baseline: cluster by the cycles of five-neighbour binary cellular automata.

    Each cell becomes two bits for its quartile. Rows whose blocks of bits lie on the same cycles form primary
    clusters, which are merged by silhouette in about N² steps for the N rows that the automata see. `predict` is the
    nearest cluster mean, and may differ from `labels_`.

    Parameters
    ----------
    n_clusters : int, default=8
        The number of clusters.
    block_size : int, default=10
        The number of bits in a block, from 8 to 13.
    rules : int or list of int, default=None
        The candidates from which pairs are drawn. Bit i of a rule is the next state of a cell whose neighbourhood
        spells i, and the rule must be reversible. None is three rules that are reversible on 6 to 13 cells.
    stage_rules : list of two int, default=None
        The rules of the two stages, in place of a search.
    n_init : int, default=1
        The number of pairs of rules to search. The best silhouette wins.
    scaling : {"standard", "range", "none"}, default="none"
        Whether numbers are divided by their standard deviation, divided by their range, or left as they are, when
        distances are taken.
    max_rows : int, default=2000
        The automata see a sample of this size from a larger table, and the other rows go to the nearest mean.
    categorical : list of names or positions, or a mask, default=None
        Columns to read as categories. The kinds of columns that are not named are inferred.
    numeric : list of names or positions, or a mask, default=None
        Columns to read as numbers.
    ignore : list of names or positions, or a mask, default=None
        Columns to leave out.
    column_weights : mapping or array-like of shape (n_columns,), default=None
        How much each column counts, from 0 up. A column that a mapping does not name has weight 1.
    random_state : int, RandomState, Generator or None, default=None
        An int makes the fit repeatable. None draws from NumPy's global generator.
    n_jobs : int or None, default=None
        The number of threads. None or -1 is all cores, and -2 all but one. Results do not depend on it.

    Attributes
    ----------
    labels_ : ndarray of shape (n_rows,)
        The cluster of each training row. Clusters are numbered by decreasing size.
    n_clusters_ : int
        The number of clusters that have rows.
    cluster_centers_ : frame of shape (n_clusters_, n_columns)
        The centres in the input's own values: a pandas frame after a fit on one, else a polars frame.
    rules_ : tuple of two str
        The rules of the best run.
    silhouette_ : float
        The silhouette of the best run, on the rows that the automata saw.
    search_ : list of tuple
        The first rule, the second rule and the silhouette of every run.
    kinds_ : dict of str to str
        The kind that each column was read as.
    model_ : Model
        What labels new rows, and what `save` writes.
    sampled_rows_ : int or None
        How many rows the search saw, if it could not use all.
    system_ : morula.membranes.PSystem
        The P system that ran the search. It can be printed.
    trace_ : morula.membranes.Trace
        The record of that run. It can be printed.
    n_features_in_ : int
        The number of columns seen at fit.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if they had any.

    References
    ----------
    Vikrant, Narodia and Bhattacharjee, "Gödel Number based Clustering Algorithm with Decimal First Degree Cellular
    Automata".

    Examples
    --------
    >>> from morula import BinaryCA
    >>> rows = [[1.0, 1.5], [1.5, 1.0], [1.2, 1.2], [8.0, 9.0], [9.0, 8.5]]
    >>> BinaryCA(2, random_state=0).fit_predict(rows).tolist()
    [0, 0, 0, 1, 1]
    """


class SortGodel(BaseClusterer, SortGodelMethod):
    """Sort the rows' Gödel numbers, and cut at the greatest gaps.

    This is section 3.2 of the paper, and takes O(n log n) for n rows. The numbers span many orders of magnitude, so
    it mostly peels off single rows.

    Parameters
    ----------
    n_clusters : int, default=8
        The number of clusters.
    encoding : {"quantised", "exact"}, default="quantised"
        Whether exponents are `n_levels` equal steps over each column's range, or the values themselves scaled up to
        whole numbers.
    n_levels : int, default=16
        The number of steps in the quantised encoding, from 2 up.
    categorical : list of names or positions, or a mask, default=None
        Columns to read as categories. The kinds of columns that are not named are inferred.
    numeric : list of names or positions, or a mask, default=None
        Columns to read as numbers.
    ignore : list of names or positions, or a mask, default=None
        Columns to leave out.
    column_weights : mapping or array-like of shape (n_columns,), default=None
        A weight from 0 up for each column. Here a weight of 0 leaves its column out, and others change nothing.
    random_state : int, RandomState, Generator or None, default=None
        Not used, since the method draws nothing.
    n_jobs : int or None, default=None
        The number of threads. None or -1 is all cores, and -2 all but one. Results do not depend on it.

    Attributes
    ----------
    labels_ : ndarray of shape (n_rows,)
        The cluster of each training row. Clusters are numbered by decreasing size.
    n_clusters_ : int
        The number of clusters that have rows.
    cluster_centers_ : frame of shape (n_clusters_, n_columns)
        The centres in the input's own values: a pandas frame after a fit on one, else a polars frame.
    kinds_ : dict of str to str
        The kind that each column was read as.
    model_ : Model
        What labels new rows, and what `save` writes.
    sampled_rows_ : int or None
        How many rows the search saw, if it could not use all.
    n_features_in_ : int
        The number of columns seen at fit.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if they had any.

    References
    ----------
    Vikrant, Narodia and Bhattacharjee, "Gödel Number based Clustering Algorithm with Decimal First Degree Cellular
    Automata".

    Examples
    --------
    >>> from morula import SortGodel
    >>> rows = [[1, 1], [2, 1], [1, 2], [9, 8]]  # 6, 12, 18 and 3,359,232
    >>> SortGodel(2, encoding="exact").fit_predict(rows).tolist()
    [0, 0, 0, 1]
    """
