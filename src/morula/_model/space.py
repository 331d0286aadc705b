"""A space: which columns a method compares as levels and which as numbers, scaled and weighted how.

A few rows as a dense matrix, for the steps that need distances between pairs of them.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from typing import Any, Literal

import msgspec
import numpy as np

from morula._blocks.block import FIRST_LEVEL, MISSING, Block, code_type
from morula._blocks.rows import Rows
from morula._kernels.recode import summary_moments
from morula._model.binning import natural_bins
from morula._model.features import Bins, Levels, Scaled
from morula._model.layout import Layout
from morula._table.options import find_columns
from morula._table.schema import Column, Schema
from morula._types import Array
from morula.errors import MorulaError

Scaling = Literal["standard", "range", "none"]


class Space(msgspec.Struct, frozen=True, dict=True, forbid_unknown_fields=True):
    categorical: tuple[Levels | Bins, ...] = msgspec.field(name="coded")
    scaled: tuple[Scaled, ...] = ()
    first_level: int = FIRST_LEVEL

    @cached_property
    def layout(self) -> Layout:
        return Layout.of([feature.width for feature in self.categorical], self.first_level)

    @cached_property
    def weights(self) -> Array:
        """For the coded features, then the scaled ones."""
        return np.array([feature.weight for feature in (*self.categorical, *self.scaled)], dtype=float)

    def typical_sizes(self, typical: Array) -> dict[str, float]:
        """By column, how large its numbers were at fit. `typical` ends in a row for each scaled feature."""
        sizes = {f.column: float(np.abs(f.middles).mean()) for f in self.categorical if isinstance(f, Bins)}
        for feature, scaled in zip(self.scaled, typical[len(typical) - len(self.scaled) :], strict=True):
            amounts = scaled * feature.scale + feature.centre
            sizes[feature.column] = float(
                np.abs(amounts if feature.origin is None else np.exp(amounts) + feature.origin).mean()
            )
        return sizes

    @cached_property
    def log_scales(self) -> Array:
        """For each scaled feature, what one cell's log likelihood loses when it is taken in the user's own units."""
        return np.array([feature.weight * math.log(feature.scale) for feature in self.scaled])

    @cached_property
    def _keeps_codes(self) -> bool:
        return all(isinstance(f, Levels) and f.column_index == place for place, f in enumerate(self.categorical))

    def project(self, block: Block) -> Block:
        """A block of the table as a block of this space."""
        if (
            self._keeps_codes
            and len(self.categorical) == len(block.codes)
            and not self.scaled
            and not len(block.numbers)
        ):
            return block
        numbers = np.empty((len(self.scaled), block.size))
        for feature, out in zip(self.scaled, numbers, strict=True):
            feature.fill(block, out)
        if self._keeps_codes:
            return block._replace(codes=block.codes[: len(self.categorical)], numbers=numbers)
        codes = np.empty((len(self.categorical), block.size), code_type(max(f.width for f in self.categorical)))
        for coded, row in zip(self.categorical, codes, strict=True):
            coded.fill(block, row)
        return block._replace(codes=codes, numbers=numbers)

    def far_outside(self, block: Block) -> Array:
        """Rows with a number so far past its cap that capping hides how unusual they are."""
        far = np.zeros(block.size, bool)
        for feature in self.scaled:
            amounts, reach = feature.raw_values(block), 2 * (feature.high - feature.low)
            far |= (amounts < feature.low - reach) | (amounts > feature.high + reach)
        return far

    def reweighted(self, weights: Array) -> "Space":
        features = [
            msgspec.structs.replace(feature, weight=float(weight))
            for feature, weight in zip((*self.categorical, *self.scaled), weights, strict=True)
        ]
        coded = tuple(feature for feature in features if isinstance(feature, Levels | Bins))
        return Space(coded, tuple(feature for feature in features if isinstance(feature, Scaled)), self.first_level)


def has_order(column: Column) -> bool:
    return column.kind != "categorical"


def is_continuous(column: Column) -> bool:
    """For mixtures. Ranked words keep their order as numbers; small whole numbers may be mere codes."""
    return not column.has_levels or (column.kind == "ordinal" and column.number is None)


def column_weights(schema: Schema, given: Any) -> dict[str, float]:
    """The weight of each fitted column, from a mapping or from one number for each input column."""
    names = [column.name for column in schema.columns]
    if given is None:
        weights = {}
    elif isinstance(given, Mapping) or hasattr(given, "items"):
        weights = {names[find_columns([name], names)[0]]: weight for name, weight in given.items()}
    elif np.shape(given) == (len(names),):
        weights = dict(zip(names, given, strict=True))
    else:
        raise MorulaError(f"column_weights is a mapping, or a number for each of the {len(names)} columns.")
    for name, weight in weights.items():
        if not isinstance(weight, int | float | np.number) or not 0 <= weight < np.inf:
            raise MorulaError(f"The weight of column {name!r} must be a number from 0 up, not {weight!r}.")
    fitted = {column.name: float(weights.get(column.name, 1.0)) for column in schema.fitted}
    if fitted and not any(fitted.values()):
        raise MorulaError("Every usable column has weight 0.")
    return fitted


def build_space(
    schema: Schema,
    rows: Rows,
    weights: Mapping[str, float],
    *,
    as_number: Callable[[Column], bool],
    scaling: Scaling = "standard",
    bins: int = 3,
    missing: str = "ignore",
) -> Space:
    """Columns that `as_number` accepts are scaled over all rows; the rest are levels, numbers among them binned."""
    if missing not in ("ignore", "category"):
        raise MorulaError(f"missing must be 'ignore' or 'category', not {missing!r}.")
    categorical: list[Levels | Bins] = []
    scaled = []
    for column in schema.fitted:
        feature = column.name, schema.indices[column.name], weights[column.name]
        if not weights[column.name]:
            continue
        if as_number(column):
            scaled.append(Scaled(*feature, column.positions if column.has_levels else None))
        elif column.has_levels:
            categorical.append(Levels(*feature, column.width))
        else:
            sample = rows.small_sample().gather()
            categorical.append(Bins(*feature, *natural_bins(sample.numbers[feature[1]], sample.weights, bins)))
    return Space(
        tuple(categorical), with_scaling(scaled, rows, scaling), MISSING if missing == "category" else FIRST_LEVEL
    )


def with_scaling(features: Sequence[Scaled], rows: Rows, scaling: Scaling) -> tuple[Scaled, ...]:
    if scaling not in ("standard", "range", "none"):
        raise MorulaError(f"scaling must be 'standard', 'range' or 'none', not {scaling!r}.")
    if not features or scaling == "none":
        return tuple(features)
    # Sums are taken about a rough centre and size, so that large or far-off numbers keep their digits.
    sample = rows.small_sample().gather()
    rough = [_roughly_scaled(feature, sample) for feature in features]
    moments = np.array(rows.sum_blocks(partial(_moments, rough)))
    lows, highs = moments[:, :, 3].min(axis=0), moments[:, :, 4].max(axis=0)
    seen, sums, squares = moments[:, :, :3].sum(axis=0).T
    means = sums / np.maximum(seen, 1e-300)
    spreads = np.sqrt(np.maximum(squares / np.maximum(seen, 1e-300) - means**2, 0))
    scaled = []
    for feature, mean, spread, low, high in zip(rough, means, spreads, lows, highs, strict=True):
        centre, scale = feature.centre + mean * feature.scale, spread * feature.scale
        if scaling == "range" and low <= high:
            centre, scale = feature.centre + low * feature.scale, (high - low) * feature.scale
        scaled.append(msgspec.structs.replace(feature, centre=float(centre), scale=float(scale if low < high else 1)))
    return tuple(scaled)


def _roughly_scaled(feature: Scaled, sample: Block) -> Scaled:
    amounts = feature.values(sample)
    amounts = amounts[~np.isnan(amounts)]
    if not len(amounts):
        return feature
    centre = float(np.partition(amounts, len(amounts) // 2)[len(amounts) // 2])
    return msgspec.structs.replace(feature, centre=centre, scale=float(np.abs(amounts - centre).max()) or 1.0)


def _moments(features: Sequence[Scaled], block: Block) -> list[Array]:
    return [np.array([summary_moments(f.values(block), block.weights) for f in features])]


def dense_points(block: Block, layout: Layout, costs: Array) -> Array:
    """[row, dimension]: a mismatch is at squared distance `cost`, and a blank sits at its column's mean."""
    weights, pieces = block.row_weights / block.row_weights.sum(), [np.zeros((block.size, 0))]
    for codes, cost in zip(block.codes, costs, strict=False):
        blank = codes < layout.first_level
        hot = (codes[:, None] == np.unique(codes[~blank])).astype(float)
        hot[blank] = weights @ hot / max(weights[~blank].sum(), 1e-300)
        pieces.append(hot * np.sqrt(cost / 2))
    for numbers, cost in zip(block.numbers, costs[layout.columns :], strict=True):
        blank = np.isnan(numbers)
        mean = np.nansum(weights * numbers) / max(weights[~blank].sum(), 1e-300)
        pieces.append(np.where(blank, mean, numbers)[:, None] * np.sqrt(cost))
    return np.hstack(pieces)


def levels_space(schema: Schema, rows: Rows, weights: Any, bins: int, missing: str) -> Space:
    """Every column as levels, numbers in bins."""
    return build_space(
        schema, rows, column_weights(schema, weights), as_number=lambda _: False, bins=bins, missing=missing
    )


def feature_space(schema: Schema, rows: Rows, weights: Any, scaling: Scaling) -> Space:
    given = column_weights(schema, weights)
    return build_space(schema, rows, given, as_number=has_order, scaling=scaling)
