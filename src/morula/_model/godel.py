"""Rows as Gödel numbers: column l gives the exponent of the l-th prime (Eq. 6)."""

import math
from collections.abc import Sequence
from functools import cached_property, partial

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

DEFAULT_ENCODING = "quantised"
DEFAULT_N_LEVELS = 16
DEFAULT_SPLIT_SIZE = 6  # the shortest on which the paper's rules are reversible
DEFAULT_MAX_DIGITS = 200_000

_MOST_DECIMALS = 12


def first_primes(count: int) -> Array:
    sieve = np.ones(int(20 + 1.3 * count * math.log(count + 2)), bool)
    for factor in range(2, math.isqrt(len(sieve)) + 1):
        sieve[factor * factor :: factor] = False
    return np.flatnonzero(sieve)[2 : 2 + count]


class GodelCode(msgspec.Struct, frozen=True, dict=True, forbid_unknown_fields=True):
    """exponent = round((value - low) x factor), for the columns of an unscaled space in the table's order."""

    order: Array  # which of the space's features (coded, then scaled) each prime takes
    lows: Array
    factors: Array
    tops: Array  # the greatest exponent at fit
    fills: Array  # the exponent of a blank: the column's median

    @cached_property
    def primes(self) -> Array:
        return first_primes(len(self.order))

    @property
    def column_digits(self) -> Array:
        digits: Array = self.tops * np.log10(self.primes)
        return digits

    @property
    def digits(self) -> int:
        """Enough for any row within the columns' ranges, and known before any multiplication."""
        return int(self.column_digits.sum() + 1e-6) + 1

    def typical_values(self) -> Array:
        """[feature, 2]: the median and the middle of the range, in the order of the space."""
        values = self.lows + np.array([self.fills, self.tops / 2]) / self.factors
        typical: Array = values.T[np.argsort(self.order)]
        return typical

    def unclipped(self, block: Block) -> Array:
        """[column, row] as floats, with NaN for a blank."""
        scaled = _values(block, self.order)
        scaled -= self.lows[:, None]
        scaled *= self.factors[:, None]
        return np.rint(scaled, out=scaled)

    def exponents(self, block: Block) -> Array:
        """[column, row]. A value outside the fitted range counts as the nearest one inside."""
        exponents = self.unclipped(block)
        np.copyto(exponents, self.fills[:, None], where=np.isnan(exponents))
        return exponents.clip(0, self.tops[:, None], out=exponents).astype(np.int64)

    def logs(self, exponents: Array) -> Array:
        """ln G, added column by column so that a row's value does not depend on its batch."""
        logs = np.zeros(exponents.shape[1])
        for column, prime in zip(exponents, self.primes, strict=True):
            logs += column * math.log(prime)
        return logs

    def number(self, exponents: Sequence[int]) -> int:
        return int(math.prod(prime**exponent for prime, exponent in zip(self.primes.tolist(), exponents, strict=True)))

    def split_count(self, size: int) -> int:
        return -(-self.digits // size)

    def splits(self, exponents: Array, size: int) -> Array:
        """[split, row] as floats: the digits, padded on the left, in groups of `size`."""
        out = np.empty((self.split_count(size), exponents.shape[1]))
        prime_power_limbs(exponents, self.primes, 10.0**size, out=out)
        return out

    def factorised(self, number: int) -> list[int]:
        """The exponents of a Gödel number."""
        exponents, rest = [], number
        for prime in self.primes.tolist() if number > 0 else []:
            squares = [prime]
            while rest % squares[-1] == 0:
                squares.append(squares[-1] ** 2)
            exponents.append(0)
            for bit in range(len(squares) - 2, -1, -1):
                quotient, remainder = divmod(rest, squares[bit])
                if not remainder:
                    rest, exponents[-1] = quotient, exponents[-1] + 2**bit
        if rest != 1:
            raise MorulaError(f"That is not a product of powers of the first {len(self.primes)} primes.")
        return exponents


def _values(block: Block, order: Array) -> Array:
    values = np.empty((len(order), block.size))
    for out, feature in zip(values, order.tolist(), strict=True):
        if feature < len(block.codes):
            out[:] = np.where(block.codes[feature] < FIRST_LEVEL, np.nan, block.codes[feature] - float(FIRST_LEVEL))
        else:
            out[:] = block.numbers[feature - len(block.codes)]
    return values


def fit_encoding(space: Space, names: list[str], rows: Rows, levels: int | None, max_digits: int) -> GodelCode:
    """`rows` are in `space`, whose columns are `names` in the table's order. No `levels` means exact scale-up."""
    features = [feature.column for feature in (*space.categorical, *space.scaled)]
    order = np.argsort([names.index(name) for name in features])
    summaries = np.array(rows.sum_blocks(partial(_ranges, order, levels is None)))
    lows, highs, decimals = (
        summaries[:, 0].min(axis=0),
        summaries[:, 1].max(axis=0),
        summaries[:, 2].max(axis=0),
    )
    lows, highs = np.where(lows <= highs, lows, 0), np.where(lows <= highs, highs, 0)
    if levels is None:
        lows, factors = np.minimum(lows, 0), 10**decimals  # the paper's positive values stay as they are
    else:
        factors = np.where(order < len(space.categorical), 1, (levels - 1) / np.where(highs > lows, highs - lows, 1))
    code = GodelCode(order, lows, factors, np.rint((highs - lows) * factors), np.zeros(len(order)))
    if code.digits > max_digits:
        worst = int(code.column_digits.argmax())
        cure = "encoding='quantised'" if levels is None else "fewer n_levels or fewer columns"
        raise MorulaError(
            f"These rows would need Gödel numbers of {code.digits:,} digits, past max_digits={max_digits:,}. Column "
            f"{features[order[worst]]!r} alone takes {code.column_digits[worst]:,.0f}. Round it, or use {cure}."
        )
    sample = rows.sample().gather()
    medians = [weighted_quantiles(column, sample.weights, np.array([0.5]))[0] for column in code.unclipped(sample)]
    return msgspec.structs.replace(code, fills=np.nan_to_num(medians))


def check_total_digits(code: GodelCode, rows: int) -> None:
    if code.digits * rows > MAX_GODEL_DIGITS_IN_ALL:
        raise MorulaError(
            f"{rows:,} rows of {code.digits:,} digits are past the limit of {MAX_GODEL_DIGITS_IN_ALL:,} digits in all. "
            "Use encoding='quantised', fewer n_levels or fewer rows."
        )


def _ranges(order: Array, exact: bool, block: Block) -> list[Array]:
    values = _values(block, order)
    decimals = [_decimals(column[~np.isnan(column)]) if exact else 0 for column in values]
    return [np.array([np.fmin.reduce(values, 1, initial=np.inf), np.fmax.reduce(values, 1, initial=-np.inf), decimals])]


def _decimals(values: Array) -> int:
    exact = (d for d in range(_MOST_DECIMALS) if np.allclose(values.round(d), values, rtol=1e-14, atol=0))
    return next(exact, _MOST_DECIMALS)


def godel_code(schema: Schema, space: Space, rows: Rows, encoding: str, levels: int, max_digits: int) -> GodelCode:
    if encoding not in ("quantised", "exact"):
        raise MorulaError(f"encoding must be 'quantised' or 'exact', not {encoding!r}.")
    if not isinstance(levels, int | np.integer) or levels < 2:
        raise MorulaError(f"n_levels must be a whole number from 2 up, not {levels!r}.")
    names = [column.name for column in schema.columns]
    return fit_encoding(space, names, rows, levels if encoding == "quantised" else None, max_digits)
