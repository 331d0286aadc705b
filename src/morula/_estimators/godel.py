"""The Gödel paper's transformer and clusterers. docs/automata.md explains them."""

from typing import Any, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from morula._blocks.block import FIRST_LEVEL, Block
from morula._estimators.base import CentreClusterer, Clusterer, TableEstimator
from morula._methods.godel import BinaryCAMethod, GodelCAMethod, SortGodelMethod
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
from morula._types import Array
from morula.errors import MorulaError


class GodelEncoder(ClassNamePrefixFeaturesOutMixin, TransformerMixin, TableEstimator):  # type: ignore[misc]
    """Each row as the Gödel number 2^g1 3^g2 5^g3 ..., cut into vertical splits (section 3 of the paper).

    Parameters
    ----------
    encoding : "quantised" or "exact"
        Exponents are `n_levels` equal steps over each column's range, or the values themselves scaled up to
        whole numbers. Categories count from 0; a blank takes its column's median.
    split_size : int
        Digits in each output column, from 1 to 10. The number is padded with zeros on the left.
    max_digits : int
        A table that needs longer numbers is refused.
    """

    def __init__(
        self,
        *,
        encoding: str = DEFAULT_ENCODING,
        n_levels: int = DEFAULT_N_LEVELS,
        split_size: int = DEFAULT_SPLIT_SIZE,
        max_digits: int = DEFAULT_MAX_DIGITS,
        n_jobs: int | None = None,
    ) -> None:
        self.encoding, self.n_levels, self.split_size = encoding, n_levels, split_size
        self.max_digits, self.n_jobs = max_digits, n_jobs

    def fit(self, X: Any, y: Any = None) -> Self:
        if self.split_size not in range(1, 11):
            raise MorulaError(f"split_size must be from 1 to 10, not {self.split_size!r}.")
        table = self._learn(X, lambda _: ColumnOptions(prefer="numeric", keep_constants=True), self.n_jobs)
        if not table.schema.fitted:
            raise MorulaError("There is no usable column.")
        self.schema_, self.space_ = table.schema, feature_space(table.schema, table.rows, None, "none")
        rows = table.rows.view(self.space_.project)
        self.code_ = godel_code(table.schema, self.space_, rows, self.encoding, self.n_levels, self.max_digits)
        check_total_digits(self.code_, rows.size)
        self.primes_, self.n_digits_ = self.code_.primes, self.code_.digits
        self._n_features_out = self.code_.split_count(self.split_size)
        return self

    def transform(self, X: Any) -> Array:
        """[row, split], most significant first. The floats hold the digits exactly."""
        return self._per_row(X, lambda block: self.code_.splits(self._exponents(block), self.split_size).T)

    def exponents(self, X: Any) -> Array:
        """[row, column]"""
        return self._per_row(X, lambda block: self._exponents(block).T)

    def numbers(self, X: Any) -> list[int]:
        """The Gödel numbers themselves."""
        return [self.code_.number(row) for row in self.exponents(X).tolist()]

    def decode(self, numbers: Any) -> Array:
        """The rows that Gödel numbers stand for: the original values if exact, else the quantised ones."""
        check_is_fitted(self)
        code, features = self.code_, [*self.space_.categorical, *self.space_.scaled]
        exponents = np.array([code.factorised(int(number)) for number in numbers]).reshape(-1, len(code.order))
        shifts = code.lows * code.factors
        values = (exponents + (np.rint(shifts) if self.encoding == "exact" else shifts)) / code.factors
        if all(column.kind == "numeric" for column in self.schema_.fitted):
            return np.asarray(values)
        decoded = values.astype(object)
        for place, feature in enumerate(features[at] for at in code.order):
            column = self.schema_.by_name[feature.column]
            if column.has_levels:
                first = FIRST_LEVEL if isinstance(feature, Levels) else 0
                decoded[:, place] = [feature.value(column, first + round(value)) for value in values[:, place]]
        return np.asarray(decoded)

    def inverse_transform(self, X: Any) -> Array:
        check_is_fitted(self)
        splits = np.asarray(X).astype(np.int64)
        if splits.ndim != 2 or splits.shape[1] != self._n_features_out:
            raise MorulaError(f"Expected {self._n_features_out} splits for each row, got shape {splits.shape}.")
        return self.decode([_joined(row, 10**self.split_size) for row in splits.tolist()])

    def _per_row(self, X: Any, func: Any) -> Array:
        rows = self._checked(X)
        sizes = self.space_.typical_sizes(self.code_.typical_values())
        return per_row(self.schema_, self.space_, sizes, rows, func, self.n_jobs)

    def _exponents(self, block: Block) -> Array:
        code = self.code_
        if self.encoding == "exact":
            unclipped = code.unclipped(block)
            if (outside := ((unclipped < 0) | (unclipped > code.tops[:, None])).any(axis=1)).any():
                raise MorulaError(
                    f"Column {self.schema_.fitted[int(outside.argmax())].name!r} has a value outside the range seen "
                    "at fit, so its number would not fit the splits. Fit on all rows, or use encoding='quantised'."
                )
        return code.exponents(block)


def _joined(splits: list[int], base: int) -> int:
    """By halves, which is fast for long numbers and avoids Python's limit on converting text to int."""
    if len(splits) == 1:
        return splits[0]
    half = len(splits) // 2
    return int(_joined(splits[:-half], base) * base**half + _joined(splits[-half:], base))


class GodelCA(CentreClusterer, GodelCAMethod):
    """Gödel numbers clustered by the cycles of reversible decimal automata (section 5.4 of the paper).

    By default ten pairs of rules and one Ward merge each start a k-means on standardised columns, and the best
    silhouette wins. `published=True` is the paper's procedure. Over `max_rows` rows, the automata see a sample.

    Parameters
    ----------
    merge : "average", "median", "silhouette" or "participation"
    split_size : int, from 6 to 10
    rules, stage_rules
        The candidates (by default the paper's 28), or the two rules to use in the two stages.
    n_init : int
        Pairs of rules to search. Default 10; published 1.
    encoding, n_levels, max_digits
        As for GodelEncoder. Default "quantised"; published "exact".
    primary : "recursive" (default) or "literal" (published)
    average_of : "features" (default) or "numbers" (published)
        Whether averages and medians are of rows or of their Gödel numbers.
    scaling : "standard" (default), "range" or "none" (published)
    refine : bool
        Move rows to the nearest mean until none moves. Without it (published), `predict` is the nearest mean
        and may differ from `labels_`.

    Attributes
    ----------
    rules_, silhouette_
        The winning rules and their silhouette.
    search_ : list of (first rule, second rule, silhouette)
    """


class BinaryCA(CentreClusterer, BinaryCAMethod):
    """The paper's baseline: quartiles as two bits, five-neighbour binary automata, merging by silhouette.

    `block_size` is from 8 to 13 bits. `rules`, `stage_rules`, `n_init`, `scaling` and `max_rows` are as for
    GodelCA. `predict` is the nearest cluster mean, and may differ from `labels_`.
    """


class SortGodel(Clusterer, SortGodelMethod):
    """Sort the Gödel numbers and cut at the greatest gaps (section 3.2). O(n log n).

    The numbers span many orders of magnitude, so this mostly peels off single rows. `encoding` and `n_levels`
    are as for GodelEncoder.
    """
