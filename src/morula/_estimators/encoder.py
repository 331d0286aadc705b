"""The Gödel encoding as a transformer."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, Self

import numpy as np
from msgspec import Meta
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from morula._blocks.block import FIRST_LEVEL, Block
from morula._estimators.base import TableEstimator
from morula._methods.options import Encoding, NJobs, PositiveInt, TwoOrMore, check_options
from morula._model.features import Levels
from morula._model.godel import (
    DEFAULT_ENCODING,
    DEFAULT_MAX_DIGITS,
    DEFAULT_N_LEVELS,
    DEFAULT_SPLIT_SIZE,
    check_total_digits,
    fit_godel_code,
)
from morula._model.predict import per_row
from morula._model.space import feature_space
from morula._table.options import ColumnOptions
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

    encoding: Encoding = DEFAULT_ENCODING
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
        column_options = ColumnOptions(prefer="numeric", keep_constants=True, keep_cells=True)
        table = self._read_training_table(X, lambda source: column_options, self.n_jobs)
        if not table.schema.fitted:
            raise MorulaError("There is no usable column.")
        self.schema_ = table.schema
        self.space_ = feature_space(table.schema, table.rows, None, "none")
        rows = table.rows.view(self.space_.project)
        self.code_ = fit_godel_code(table.schema, self.space_, rows, self.encoding, self.n_levels, self.max_digits)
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
        is_outside = ((exponents < 0) | (exponents > self.code_.max_exponents[:, None])).any(axis=1)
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
