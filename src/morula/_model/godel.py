"""Rows as Gödel numbers: column l gives the exponent of the l-th prime (Eq. 6 of the Gödel paper)."""

import math
from collections.abc import Sequence
from functools import cached_property, partial
from typing import Final, NamedTuple

import msgspec
import numpy as np

from morula._blocks.block import FIRST_LEVEL, Block
from morula._blocks.rows import Rows
from morula._kernels.godel import prime_power_limbs
from morula._limits import MAX_GODEL_DIGITS_IN_ALL
from morula._model.binning import weighted_quantiles
from morula._model.space import Space
from morula._table.schema import Schema
from morula._types import Array
from morula.errors import MorulaError

DEFAULT_ENCODING: Final = "quantised"
DEFAULT_N_LEVELS = 16  # equal steps over a column's range, in the quantised encoding
DEFAULT_SPLIT_SIZE = 6  # the shortest on which the paper's rules are reversible
DEFAULT_MAX_DIGITS = 200_000  # longer Gödel numbers are refused

_MAX_DECIMALS = 12  # the exact encoding rounds to this many decimals
_DECIMALS_TOLERANCE = 1e-14  # a value has d decimals if rounding to d changes it by no more than this share
_DIGITS_TOLERANCE = 1e-6  # a sum of logs that is just short of a whole number counts as that number

# The n-th prime is about n ln n. A sieve longer by this factor, plus this many for small n, is sure to hold it.
_SIEVE_FACTOR = 1.3
_SIEVE_MARGIN = 20


def first_primes(count: int) -> Array:
    """The first `count` primes, by the sieve of Eratosthenes."""
    size = int(_SIEVE_MARGIN + _SIEVE_FACTOR * count * math.log(count + 2))
    is_prime = np.ones(size, bool)
    is_prime[:2] = False
    for factor in range(2, math.isqrt(size) + 1):
        is_prime[factor * factor :: factor] = False
    return np.flatnonzero(is_prime)[:count]


class GodelCode(msgspec.Struct, frozen=True, dict=True, forbid_unknown_fields=True):
    """The map from the values of an unscaled space to exponents: exponent = round((value - low) x factor).

    Every array has shape (n_columns,) and is in the order of the table, which is that of the primes.
    """

    order: Array  # which of the space's features each prime takes
    lows: Array
    factors: Array
    max_exponents: Array = msgspec.field(name="tops")  # the greatest exponent at fit
    missing_exponents: Array = msgspec.field(name="fills")  # what a missing value gets: the column's median

    @cached_property
    def primes(self) -> Array:
        return first_primes(len(self.order))

    @property
    def column_digits(self) -> Array:
        """The most decimal digits that each column adds to a Gödel number."""
        digits: Array = self.max_exponents * np.log10(self.primes)
        return digits

    @property
    def digits(self) -> int:
        """Enough digits for any row within the columns' ranges, and known before any multiplication."""
        return int(self.column_digits.sum() + _DIGITS_TOLERANCE) + 1

    def typical_values(self) -> Array:
        """Each feature's median and the middle of its range, of shape (n_features, 2), in the order of the space."""
        values = self.lows + np.array([self.missing_exponents, self.max_exponents / 2]) / self.factors
        typical: Array = values.T[np.argsort(self.order)]
        return typical

    def unclipped(self, block: Block) -> Array:
        """Exponents as floats of shape (n_columns, n_rows), which may be out of range or, if missing, NaN."""
        scaled = _column_values(block, self.order)
        scaled -= self.lows[:, None]
        scaled *= self.factors[:, None]
        return np.rint(scaled, out=scaled)

    def exponents(self, block: Block) -> Array:
        """Integers of shape (n_columns, n_rows). A value outside the fitted range counts as the nearest one inside."""
        exponents = self.unclipped(block)
        np.copyto(exponents, self.missing_exponents[:, None], where=np.isnan(exponents))
        exponents.clip(0, self.max_exponents[:, None], out=exponents)
        return exponents.astype(np.int64)

    def logs(self, exponents: Array) -> Array:
        """The log of each row's Gödel number, added column by column so that it does not depend on the batch."""
        logs = np.zeros(exponents.shape[1])
        for column, prime in zip(exponents, self.primes, strict=True):
            logs += column * math.log(prime)
        return logs

    def number(self, exponents: Sequence[int]) -> int:
        """The exact Gödel number of one row."""
        powers = (prime**exponent for prime, exponent in zip(self.primes.tolist(), exponents, strict=True))
        return int(math.prod(powers))

    def split_count(self, size: int) -> int:
        """How many splits of `size` digits a Gödel number takes."""
        return (self.digits + size - 1) // size

    def splits(self, exponents: Array, size: int) -> Array:
        """The digits, padded on the left, in groups of `size`: floats of shape (n_splits, n_rows)."""
        splits = np.empty((self.split_count(size), exponents.shape[1]))
        prime_power_limbs(exponents, self.primes, 10.0**size, out=splits)
        return splits

    def factorised(self, number: int) -> list[int]:
        """The exponents of a Gödel number."""
        exponents = []
        if number > 0:
            for prime in self.primes.tolist():
                exponent, number = _divide_out(prime, number)
                exponents.append(exponent)
        if number != 1:
            raise MorulaError(f"That is not a product of powers of the first {len(self.primes)} primes.")
        return exponents


def _divide_out(prime: int, number: int) -> tuple[int, int]:
    """How often the prime divides the number, and what is left. Repeated squares find the count one bit at a time."""
    squares = [prime]  # squares[bit] is prime ** (2 ** bit)
    while number % squares[-1] == 0:
        squares.append(squares[-1] ** 2)
    exponent = 0
    for bit in reversed(range(len(squares) - 1)):
        quotient, remainder = divmod(number, squares[bit])
        if remainder == 0:
            number = quotient
            exponent += 2**bit
    return exponent, number


def _column_values(block: Block, order: Array) -> Array:
    """Floats of shape (n_columns, n_rows) in the table's order. Levels count from 0, and a missing value is NaN."""
    n_categorical = len(block.codes)
    values = np.empty((len(order), block.size))
    for out, feature in zip(values, order.tolist(), strict=True):
        if feature < n_categorical:
            codes = block.codes[feature]
            out[:] = np.where(codes < FIRST_LEVEL, np.nan, codes - float(FIRST_LEVEL))
        else:
            out[:] = block.numbers[feature - n_categorical]
    return values


def fit_godel_code(schema: Schema, space: Space, rows: Rows, encoding: str, levels: int, max_digits: int) -> GodelCode:
    """Fit the encoding to `rows`, which are in the unscaled `space`.

    "exact" scales each column up to whole numbers. "quantised" cuts each numeric column into `levels` equal steps.
    """
    is_exact = encoding == "exact"

    table_names = [column.name for column in schema.columns]
    order = np.argsort([table_names.index(feature.column) for feature in space.features])
    lows, highs, decimals = _column_ranges(rows, order, is_exact)
    if is_exact:
        lows = np.minimum(lows, 0)  # the paper's positive values stay as they are
        factors = 10**decimals
    else:
        spans = np.where(highs > lows, highs - lows, 1)
        is_categorical = order < len(space.categorical)
        factors = np.where(is_categorical, 1, (levels - 1) / spans)
    max_exponents = np.rint((highs - lows) * factors)
    code = GodelCode(order, lows, factors, max_exponents, missing_exponents=np.zeros(len(order)))
    _check_digits(code, space, max_digits, is_exact)

    sample = rows.sample().gather()
    medians = [weighted_quantiles(column, sample.weights, np.array([0.5]))[0] for column in code.unclipped(sample)]
    return msgspec.structs.replace(code, missing_exponents=np.nan_to_num(medians))


def _check_digits(code: GodelCode, space: Space, max_digits: int, is_exact: bool) -> None:
    if code.digits <= max_digits:
        return
    longest = int(code.column_digits.argmax())
    name = space.features[code.order[longest]].column
    remedy = "`encoding='quantised'`" if is_exact else "fewer `n_levels` or fewer columns"
    raise MorulaError(
        f"These rows would need Gödel numbers of {code.digits:,} digits, past `max_digits={max_digits}`. "
        f"Column {name!r} alone takes {code.column_digits[longest]:,.0f}. Round it, or use {remedy}."
    )


def check_total_digits(code: GodelCode, rows: int) -> None:
    """Refuse to write out the Gödel numbers of so many rows, if together they are too long."""
    if code.digits * rows > MAX_GODEL_DIGITS_IN_ALL:
        raise MorulaError(
            f"{rows:,} rows of {code.digits:,} digits are past the limit of {MAX_GODEL_DIGITS_IN_ALL:,} digits in all. "
            "Use `encoding='quantised'`, fewer `n_levels` or fewer rows."
        )


class _Ranges(NamedTuple):
    """Floats of shape (n_columns,), in the table's order."""

    lows: Array
    highs: Array
    decimals: Array  # all 0 unless they were counted


def _column_ranges(rows: Rows, order: Array, count_decimals: bool) -> _Ranges:
    """The ranges over all rows. A column without values runs from 0 to 0."""
    blocks = rows.sum_blocks(partial(_block_ranges, order, count_decimals))
    lows = np.min([block.lows for block in blocks], axis=0)
    highs = np.max([block.highs for block in blocks], axis=0)
    decimals = np.max([block.decimals for block in blocks], axis=0)
    has_values = lows <= highs
    return _Ranges(np.where(has_values, lows, 0), np.where(has_values, highs, 0), decimals)


def _block_ranges(order: Array, count_decimals: bool, block: Block) -> list[_Ranges]:
    """In a list, which `sum_blocks` concatenates with those of the other blocks."""
    values = _column_values(block, order)
    lows = np.fmin.reduce(values, axis=1, initial=np.inf)
    highs = np.fmax.reduce(values, axis=1, initial=-np.inf)
    decimals = np.zeros(len(values))
    if count_decimals:
        decimals[:] = [_n_decimals(column[~np.isnan(column)]) for column in values]
    return [_Ranges(lows, highs, decimals)]


def _n_decimals(values: Array) -> int:
    """The fewest decimals that write all the values."""
    for decimals in range(_MAX_DECIMALS):
        if np.allclose(values.round(decimals), values, rtol=_DECIMALS_TOLERANCE, atol=0):
            return decimals
    return _MAX_DECIMALS
