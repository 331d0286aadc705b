"""A space: which columns a method compares as levels and which as numbers, and how they are scaled and weighted."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from typing import Any, Literal

import msgspec
import numpy as np

from morula._blocks.block import FIRST_LEVEL, MISSING, Block, code_type
from morula._blocks.rows import Rows
from morula._kernels.recode import summary_moments
from morula._model.battery import Battery
from morula._model.binning import natural_bins
from morula._model.features import Bins, Levels, OneOf, Scaled
from morula._model.layout import Layout
from morula._numeric import safe_divide
from morula._table.column_finder import find_columns
from morula._table.schema import Column, Schema
from morula._types import Array
from morula.errors import MorulaError

Scaling = Literal["standard", "range", "none"]

_FAR_RANGES = 2  # a number is far outside if it is past its cap by this many times the range between the caps


class Space(msgspec.Struct, frozen=True, dict=True, forbid_unknown_fields=True):
    """The features that a method sees. A projected block has codes for `categorical` and numbers for `scaled`."""

    categorical: tuple[Levels | Bins | OneOf, ...] = msgspec.field(name="coded")
    scaled: tuple[Scaled, ...] = ()
    first_level: int = FIRST_LEVEL  # MISSING if a missing value is a category of its own
    batteries: tuple[Battery, ...] = ()  # each adds a number, its level, after those of `scaled`

    @property
    def features(self) -> tuple[Levels | Bins | OneOf | Scaled, ...]:
        """The categorical features, then the scaled ones."""
        return (*self.categorical, *self.scaled)

    @property
    def n_numbers(self) -> int:
        """In a projected block."""
        return len(self.scaled) + len(self.batteries)

    @property
    def counts_blanks(self) -> bool:
        """Whether a missing value is a category of its own."""
        return self.first_level == MISSING

    @cached_property
    def layout(self) -> Layout:
        return Layout.of([feature.width for feature in self.categorical], self.first_level)

    @cached_property
    def weights(self) -> Array:
        """The weight of each of `features`, and then of each battery's level."""
        return np.array([part.weight for part in (*self.features, *self.batteries)], dtype=float)

    @cached_property
    def log_scales(self) -> Array:
        """For each number, what one cell's log likelihood loses when it is taken in the user's own units."""
        of_scaled = [feature.weight * math.log(feature.scale) for feature in self.scaled]
        return np.array(of_scaled + [0.0] * len(self.batteries))

    def typical_sizes(self, typical: Array) -> dict[str, float]:
        """By column, the usual magnitude of its numbers. `typical` ends in a row of values for each number."""
        sizes = {}
        for binned in self.categorical:
            if isinstance(binned, Bins):
                sizes[binned.column] = float(np.abs(binned.middles).mean())
        first_scaled = len(typical) - self.n_numbers
        for feature, scaled_values in zip(self.scaled, typical[first_scaled:], strict=False):
            values = scaled_values * feature.scale + feature.centre
            if feature.origin is not None:
                values = np.exp(values) + feature.origin
            sizes[feature.column] = float(np.abs(values).mean())
        return sizes

    @cached_property
    def _keeps_codes(self) -> bool:
        """Whether the categorical features are the table's first columns of codes, which then need no copy."""
        return all(
            isinstance(feature, Levels)
            and feature.column_index == index
            and not (feature.skipped_codes or feature.boxes)
            for index, feature in enumerate(self.categorical)
        )

    def project(self, block: Block) -> Block:
        """A block of the table as a block of this space."""
        n_categorical = len(self.categorical)
        has_numbers = self.scaled or len(block.numbers)
        if self._keeps_codes and n_categorical == len(block.codes) and not has_numbers:
            return block

        numbers = np.empty((self.n_numbers, block.size))
        for feature, out in zip(self.scaled, numbers, strict=False):
            feature.fill(block, out)
        for level_index, battery in enumerate(self.batteries, len(self.scaled)):
            battery.apply(numbers, level_index)
        codes = block.codes[:n_categorical] if self._keeps_codes else self._new_codes(block)
        return block._replace(codes=codes, numbers=numbers)

    def _new_codes(self, block: Block) -> Array:
        max_width = max(feature.width for feature in self.categorical)
        codes = np.empty((len(self.categorical), block.size), code_type(max_width))
        for feature, out in zip(self.categorical, codes, strict=True):
            feature.fill(block, out)
        return codes

    def far_outside(self, block: Block) -> Array:
        """A mask of the rows with a number so far past its cap that capping hides how unusual they are."""
        is_far = np.zeros(block.size, bool)
        for feature in self.scaled:
            values = feature.raw_values(block)
            margin = _FAR_RANGES * (feature.high - feature.low)
            is_far |= (values < feature.low - margin) | (values > feature.high + margin)
        return is_far

    def without_batteries(self) -> "Space":
        """The same space with ratings as they were given."""
        return msgspec.structs.replace(self, batteries=())

    def reweighted(self, weights: Array) -> "Space":
        """The same space with other `weights`."""
        remaining = iter(weights.tolist())

        def with_weights(parts: Sequence[Any]) -> tuple[Any, ...]:
            return tuple(msgspec.structs.replace(part, weight=next(remaining)) for part in parts)

        categorical = with_weights(self.categorical)
        scaled = with_weights(self.scaled)
        return Space(categorical, scaled, self.first_level, with_weights(self.batteries))


def has_order(column: Column) -> bool:
    """Whether methods based on distances take the column as numbers."""
    return column.kind != "categorical"


def is_continuous(column: Column) -> bool:
    """Whether mixtures take the column as numbers. Ranked words keep their order; small integers may be mere codes."""
    return not column.has_levels or column.is_ranked_words


def column_weights(schema: Schema, given: Any) -> dict[str, float]:
    """The weight of each fitted column, from None, a mapping, or one number for each input column."""
    given_by_name = _weights_by_name(given, [column.name for column in schema.inputs])
    for name, weight in given_by_name.items():
        if not isinstance(weight, int | float | np.number) or not 0 <= weight < np.inf:
            raise MorulaError(f"The weight of column {name!r} must be a number from 0 up, not {weight!r}.")
    weights = {column.name: float(given_by_name.get(column.input_name, 1.0)) for column in schema.fitted}
    if weights and not any(weights.values()):
        raise MorulaError("Every usable column has weight 0.")
    return weights


def _weights_by_name(given: Any, names: list[str]) -> dict[str, Any]:
    if given is None:
        return {}
    if hasattr(given, "items"):  # a mapping or a pandas Series, by name or by position
        weights: dict[str, Any] = {}
        for column, weight in given.items():
            weights |= {names[index]: weight for index in find_columns([column], names)}
        return weights
    if np.shape(given) == (len(names),):
        return dict(zip(names, given, strict=True))
    raise MorulaError(f"`column_weights` is a mapping, or a number for each of the {len(names)} columns.")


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
    """A feature for each fitted column whose weight is not 0.

    Columns that `as_number` accepts are scaled over all rows. The rest are categorical, with numbers cut into `bins`.
    """
    categorical: list[Levels | Bins] = []
    unscaled: list[Scaled] = []
    for column in schema.fitted:
        index = schema.indices[column.name]
        weight = weights[column.name]
        if not weight:
            continue
        if as_number(column):
            positions = column.positions if column.has_levels else None
            unscaled.append(Scaled(column.name, index, weight, positions))
        elif column.has_levels:
            categorical.append(Levels(column.name, index, weight, column.width))
        else:
            sample = rows.small_sample().gather()
            edges, middles = natural_bins(sample.numbers[index], sample.weights, bins)
            categorical.append(Bins(column.name, index, weight, edges, middles))
    first_level = MISSING if missing == "category" else FIRST_LEVEL
    return Space(tuple(categorical), with_scaling(unscaled, rows, scaling), first_level)


def levels_space(schema: Schema, rows: Rows, weights: Any, bins: int, missing: str) -> Space:
    """The space of k-modes: every column is categorical, with numbers in bins."""
    checked_weights = column_weights(schema, weights)
    return build_space(schema, rows, checked_weights, as_number=lambda _: False, bins=bins, missing=missing)


def feature_space(schema: Schema, rows: Rows, weights: Any, scaling: Scaling) -> Space:
    """The space in which every column that has an order is numeric."""
    checked_weights = column_weights(schema, weights)
    return build_space(schema, rows, checked_weights, as_number=has_order, scaling=scaling)


def with_scaling(features: Sequence[Scaled], rows: Rows, scaling: Scaling) -> tuple[Scaled, ...]:
    """The features with centres and scales from all rows: mean and standard deviation, or minimum and range."""
    if not features or scaling == "none":
        return tuple(features)

    # Sums are taken about a rough centre and size, so that large or far-off numbers keep their digits.
    sample = rows.small_sample().gather()
    rough_features = [_roughly_scaled(feature, sample) for feature in features]
    moments = np.array(rows.sum_blocks(partial(_block_moments, rough_features)))  # (n_blocks, n_features, 5)
    weight_sums, sums, sums_of_squares = moments[:, :, :3].sum(axis=0).T
    lows = moments[:, :, -2].min(axis=0)
    highs = moments[:, :, -1].max(axis=0)
    means = safe_divide(sums, weight_sums)
    variances = safe_divide(sums_of_squares, weight_sums) - means**2
    stds = np.sqrt(np.maximum(variances, 0))

    scaled = []
    for rough, mean, std, low, high in zip(rough_features, means, stds, lows, highs, strict=True):
        if scaling == "range" and low <= high:
            shift, spread = low, high - low
        else:
            shift, spread = mean, std
        centre = rough.centre + shift * rough.scale
        scale = spread * rough.scale if low < high else 1  # a constant column is not scaled
        scaled.append(msgspec.structs.replace(rough, centre=float(centre), scale=float(scale)))
    return tuple(scaled)


def _roughly_scaled(feature: Scaled, sample: Block) -> Scaled:
    """The feature centred on the sample's median, and scaled by the greatest distance from that."""
    values = feature.values(sample)
    values = values[~np.isnan(values)]
    if not len(values):
        return feature
    middle = len(values) // 2
    median = float(np.partition(values, middle)[middle])
    max_distance = float(np.abs(values - median).max())
    return msgspec.structs.replace(feature, centre=median, scale=max_distance or 1.0)


def _block_moments(features: Sequence[Scaled], block: Block) -> list[Array]:
    """Each feature's weight, sum, sum of squares, minimum and maximum, in a list that `sum_blocks` concatenates."""
    moments = [summary_moments(feature.values(block), block.weights) for feature in features]
    return [np.array(moments)]
