"""How much each column has to do with the others, measured by mutual information and without labels."""

from typing import NamedTuple

import numpy as np

from morula._blocks.block import Block
from morula._kernels.pairs import MAX_GROUPS, mutual_information
from morula._numeric import correlations
from morula._types import Array

TEST_ROWS = 2_000  # the most rows that a test against chance uses

_N_QUANTILE_GROUPS = 5  # a numeric column is cut into this many groups of equal size
_MAX_RELATEDNESS_PAIRS = 20_000  # a table with more pairs of columns has its relatedness measured on about this many
_MAX_TESTED_PAIRS = 1_500  # likewise for `linear_share`

# These keep a denominator above 0 when a column is constant, and a log finite when two are equal.
_MIN_ENTROPY_PRODUCT = 1e-12
_MAX_SQUARED_CORRELATION = 0.99


class Relatedness(NamedTuple):
    """Of shape (n_columns,). N is the normalised mutual information, beyond chance, with another column."""

    related: Array  # Σ N over the other columns
    copies: Array  # 1 + Σ N²: about how many copies of the column the table has


def unweighted_sample(block: Block, max_rows: int = TEST_ROWS) -> Block:
    """Weighted rows as up to `max_rows` unweighted ones, repeated in proportion, as tests against chance require."""
    cumulative = np.cumsum(block.weights)
    weight_sum = cumulative[-1]
    n_rows = max(1, min(max_rows, round(weight_sum)))
    evenly_spaced = (np.arange(n_rows) + 0.5) * weight_sum / n_rows
    return block.take(np.searchsorted(cumulative, evenly_spaced)).unweighted()


def discretise(block: Block) -> Array:
    """Each column's values in at most `MAX_GROUPS` groups, as bytes of shape (n_columns, n_rows)."""
    n_categorical = len(block.codes)
    groups = np.empty((n_categorical + len(block.numbers), block.size), np.uint8)
    for index, codes in enumerate(block.codes):
        groups[index] = _level_groups(codes)
    for index, numbers in enumerate(block.numbers, start=n_categorical):
        groups[index] = _quantile_groups(numbers)
    return groups


def _level_groups(codes: Array) -> Array:
    """A group for each of the commonest levels, and one for all the rest."""
    commonest_first = np.argsort(-np.bincount(codes), kind="stable")
    ranks = np.argsort(commonest_first)
    group_of_code: Array = np.minimum(ranks, MAX_GROUPS - 1).astype(np.uint8)
    return group_of_code.take(codes)


def _quantile_groups(numbers: Array) -> Array:
    """Groups of about equal size, and one more for the missing values."""
    is_missing = np.isnan(numbers)
    ordered = np.sort(numbers[~is_missing])
    if not len(ordered):
        return np.full(len(numbers), _N_QUANTILE_GROUPS)
    edge_ranks = len(ordered) * np.arange(1, _N_QUANTILE_GROUPS) // _N_QUANTILE_GROUPS
    edges = np.unique(ordered[edge_ranks])
    # An edge at the maximum goes just below it, so that a common maximum has a group of its own.
    edges = np.where(edges == ordered[-1], np.nextafter(edges, -np.inf), edges)
    return np.where(is_missing, _N_QUANTILE_GROUPS, np.searchsorted(edges, numbers))


def _column_pairs(n_columns: int, max_pairs: int) -> tuple[Array, Array]:
    """All pairs or, in a wide table, each column with its next neighbours and with as many at random offsets."""
    if n_columns * (n_columns - 1) // 2 <= max_pairs:
        lefts, rights = np.triu_indices(n_columns, 1)
        return lefts, rights
    n_neighbours = max(2, max_pairs // n_columns) // 2
    near_offsets = np.arange(1, n_neighbours + 1)
    far_offsets = np.random.default_rng(0).permutation(np.arange(n_neighbours + 1, n_columns // 2))
    offsets = np.concatenate([near_offsets, far_offsets[:n_neighbours]])
    lefts = np.repeat(np.arange(n_columns), len(offsets))
    rights = (lefts + np.tile(offsets, n_columns)) % n_columns
    return lefts, rights


def with_blanks_filled(block: Block, first_level: int) -> Block:
    """Each missing cell takes a random value of its column, so that columns are not related by their blanks."""
    rng = np.random.default_rng(0)
    codes, numbers = block.codes.copy(), block.numbers.copy()
    for cells, are_missing in ((codes, codes < first_level), (numbers, np.isnan(numbers))):
        for index in np.flatnonzero(are_missing.any(axis=1) & ~are_missing.all(axis=1)):
            column, is_missing = cells[index], are_missing[index]
            column[is_missing] = rng.choice(column[~is_missing], np.count_nonzero(is_missing))
    return block._replace(codes=codes, numbers=numbers)


def linear_share(answers: Array) -> float:
    """Of the dependence between columns of few whole numbers, the share that their correlations account for.

    It is near 1 for ratings, and low for codes whose order means nothing. `answers` has shape (n_columns, n_rows).
    """
    n_columns, n_rows = answers.shape
    filled = np.nan_to_num(with_blanks_filled(Block(np.zeros((0, n_rows), np.uint8), answers), 0).numbers)
    groups = (filled - filled.min(axis=1, keepdims=True)).astype(np.uint8)
    lefts, rights = _column_pairs(n_columns, _MAX_TESTED_PAIRS)
    degrees_of_freedom = np.array([np.count_nonzero(np.bincount(column)) - 1 for column in groups])
    by_chance = degrees_of_freedom[lefts] * degrees_of_freedom[rights] / (2 * n_rows)
    information = (mutual_information(groups, lefts, rights) - by_chance).sum()

    squares = correlations(filled, filled)[lefts, rights] ** 2
    linear = (-np.log1p(-squares.clip(max=_MAX_SQUARED_CORRELATION)) - 1 / n_rows).sum() / 2  # that of normal numbers
    return float(linear / information) if information > 0 else 0.0


def relatedness(groups: Array) -> Relatedness:
    """How related each column of `groups`, which comes from `discretise`, is to the others."""
    n_columns, n_rows = groups.shape
    columns = np.arange(n_columns)
    entropies = mutual_information(groups, columns, columns)
    degrees_of_freedom = np.array([np.count_nonzero(np.bincount(column)) - 1 for column in groups])

    lefts, rights = _column_pairs(n_columns, _MAX_RELATEDNESS_PAIRS)
    by_chance = degrees_of_freedom[lefts] * degrees_of_freedom[rights] / (2 * n_rows)
    beyond_chance = (mutual_information(groups, lefts, rights) - by_chance).clip(0)
    entropy_products = (entropies[lefts] * entropies[rights]).clip(_MIN_ENTROPY_PRODUCT)
    normalised = beyond_chance / np.sqrt(entropy_products)

    # Each pair counts for both of its columns.
    both_columns = np.concatenate([lefts, rights])
    for_both = np.tile(normalised, 2)
    sums = np.bincount(both_columns, for_both, n_columns)
    sums_of_squares = np.bincount(both_columns, for_both**2, n_columns)
    return Relatedness(related=sums.astype(float), copies=1.0 + sums_of_squares)
