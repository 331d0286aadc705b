"""The methods of the Gödel paper: the decimal automata, the binary baseline, and Sort Gödel."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated, Any, Literal, NamedTuple, Self, TypeAlias

import numpy as np
from msgspec import Meta

from morula._blocks.block import Block
from morula._blocks.rows import Rows
from morula._methods.base import Method, SearchResult, SystemResult
from morula._methods.godel_search import RuleSearch, RuleSearchData
from morula._methods.godel_stages import Automaton, EncodedRows, Procedure, split_digits
from morula._methods.lloyd import Means
from morula._methods.options import Accepts, Encoding, PositiveInt, TwoOrMore
from morula._model.binning import equal_bins
from morula._model.godel import (
    DEFAULT_ENCODING,
    DEFAULT_MAX_DIGITS,
    DEFAULT_N_LEVELS,
    DEFAULT_SPLIT_SIZE,
    GodelCode,
    check_total_digits,
    fit_godel_code,
)
from morula._model.intervals import Intervals
from morula._model.points import dense_points
from morula._model.space import Scaling, Space, feature_space
from morula._seeds import entropy
from morula._table.options import listed
from morula._table.schema import Schema
from morula._types import Array
from morula.automata._binary import BINARY_RULES, BinaryRule, gray_bits
from morula.automata._rule import Rule
from morula.automata._selection import PUBLISHED, SPLIT_SIZES
from morula.errors import MorulaError
from morula.membranes import run

_MIN_SAMPLE_ROWS_PER_CLUSTER = 2
_MAX_RESERVE_RULES = 50  # for each pair; they divide the clusters further if the pair leaves too few
_LEVEL_COST = 0.5  # two one-hot vectors that differ are at squared distance 2, and a mismatch should cost 1

# The recursive stage shortens each row's code until it has at most this many cells.
_MAX_DECIMAL_CELLS = 8
_MAX_BINARY_CELLS = 13

_N_QUARTILES = 4
_NO_DIGIT_LIMIT = 10**15

# A refit that measures stability.
_REFIT_N_INIT = 3
_REFIT_MAX_ROWS = 500


def _count_rules(parse: Callable[[Any], Automaton], rules: Any) -> int | None:
    """How many rules an option names, or None if it is not a rule or a collection of them."""
    if isinstance(rules, Iterator):  # checking it would use it up
        return None
    try:
        return len([parse(rule) for rule in listed(rules)])
    except (MorulaError, TypeError):
        return None


def _some_rules(parse: Callable[[Any], Automaton], example: str) -> Accepts:
    return Accepts(lambda rules: bool(_count_rules(parse, rules)), f"one or more rules ({example})")


def _two_rules(parse: Callable[[Any], Automaton], example: str) -> Accepts:
    return Accepts(lambda rules: _count_rules(parse, rules) in (0, 2), f"exactly two rules ({example})")


_DECIMAL_RULE = "each up to eight coefficients from 0 to 9, such as 1781"
_BINARY_RULE = "each a whole number below 2^32"

Primary: TypeAlias = Literal["literal", "recursive"]
AverageOf: TypeAlias = Literal["features", "numbers"]


@dataclass(frozen=True, kw_only=True)
class AutomatonResult(SystemResult):
    rules: tuple[str, str]
    silhouette: float
    scores: list[tuple[str, str, float]]  # the two rules and the silhouette of every run


@dataclass(repr=False, eq=False, kw_only=True)
class AutomatonMethod(Method):
    """What the decimal and the binary automata share. Each annotates `rules` and `stage_rules` for its own kind."""

    _prefer = "numeric"

    rules: Any = None
    stage_rules: Any = None
    max_rows: TwoOrMore = 2_000

    def _sample(self, rows: Rows) -> Rows:
        return rows.sample(max(self.max_rows, _MIN_SAMPLE_ROWS_PER_CLUSTER * self._fixed_k()))

    def _draw_runs(
        self, parse: Callable[[Any], Automaton], default_rules: Sequence[Any], n_runs: int
    ) -> list[list[Automaton]]:
        """For each run its two rules, then others in reserve. No pair is drawn twice."""
        rules = default_rules if self.rules is None else listed(self.rules)
        candidates = [parse(rule) for rule in rules]
        n_pairs = len(candidates) ** 2
        rng = np.random.default_rng(entropy(self.random_state))
        pairs = []
        for pair_index in rng.choice(n_pairs, min(n_runs, n_pairs), replace=False):
            first, second = divmod(pair_index, len(candidates))
            pairs.append([candidates[first], candidates[second]])
        if stage_rules := listed(self.stage_rules):
            pairs = [[parse(rule) for rule in stage_rules]]

        runs = []
        for pair in pairs:
            reserve = rng.permutation(len(candidates))[:_MAX_RESERVE_RULES]
            runs.append(pair + [candidates[index] for index in reserve])
        return runs

    def _search_rules(
        self, space: Space, rows: Rows, procedure: Procedure, runs: list[list[Automaton]], *, refine: bool
    ) -> AutomatonResult:
        search = RuleSearch(Means.empty(space.layout, space.weights, _LEVEL_COST), refine)
        system = search.system(runs, with_ward=refine and not listed(self.stage_rules))
        sample = self._sample(rows)
        data = RuleSearchData(
            procedure=procedure,
            sample=Rows.of(space.project(sample.gather()), rows.threads),
            rows=rows.view(space.project) if refine else None,
        )
        outcome = run(system, data, seed=self.random_state, n_jobs=rows.threads)
        best, scores = outcome.objects[0]
        sampled = None if sample is rows else int(sample.total_weight)
        return AutomatonResult(
            space=space,
            predictor=best.centres.centres,
            sampled=sampled,
            own_labels=None if refine or sampled else best.labels,
            system=system,
            trace=outcome.trace,
            rules=best.rules,
            silhouette=best.silhouette,
            scores=scores,
        )


class _Preset(NamedTuple):
    """The options of GodelCA whose defaults depend on `published`."""

    encoding: Encoding
    primary: Primary
    average_of: AverageOf
    scaling: Scaling
    refine: bool
    n_init: int


_DEFAULT_PRESET = _Preset("quantised", "recursive", "features", "standard", refine=True, n_init=10)
_PUBLISHED_PRESET = _Preset("exact", "literal", "numbers", "none", refine=False, n_init=1)


@dataclass(repr=False, eq=False, kw_only=True)
class GodelCAMethod(AutomatonMethod):
    _name = "godel-ca"

    rules: Annotated[Any, _some_rules(Rule, _DECIMAL_RULE)] | None = None
    stage_rules: Annotated[Any, _two_rules(Rule, _DECIMAL_RULE)] | None = None
    published: bool = False
    merge: Literal["average", "median", "silhouette", "participation"] = "average"
    split_size: Annotated[int, Meta(ge=min(SPLIT_SIZES), le=max(SPLIT_SIZES))] = DEFAULT_SPLIT_SIZE
    n_levels: TwoOrMore = DEFAULT_N_LEVELS
    max_digits: PositiveInt = DEFAULT_MAX_DIGITS
    # None takes the value that `published` implies.
    encoding: Encoding | None = None
    primary: Primary | None = None
    average_of: AverageOf | None = None
    scaling: Scaling | None = None
    refine: bool | None = None
    n_init: PositiveInt | None = None

    def _lightened(self) -> Self:
        max_n_init = 1 if self.published else _REFIT_N_INIT
        n_init = min(self.n_init or max_n_init, max_n_init)
        return replace(self, n_init=n_init, max_rows=min(self.max_rows, _REFIT_MAX_ROWS))

    def _search(self, schema: Schema, rows: Rows) -> AutomatonResult:
        preset = self._preset()
        space = feature_space(schema, rows, self.column_weights, preset.scaling)
        procedure = self._procedure(schema, rows, space, preset)
        runs = self._draw_runs(Rule, PUBLISHED, preset.n_init)
        return self._search_rules(space, rows, procedure, runs, refine=bool(preset.refine))

    def _preset(self) -> _Preset:
        """The preset that `published` names, overridden by the options that are set."""
        preset = _PUBLISHED_PRESET if self.published else _DEFAULT_PRESET
        overrides = {name: getattr(self, name) for name in preset._fields if getattr(self, name) is not None}
        return preset._replace(**overrides)

    def _procedure(self, schema: Schema, rows: Rows, space: Space, preset: _Preset) -> Procedure:
        """Encode the sample as the splits of its Gödel numbers, ready for any pair of rules."""
        unscaled_space = feature_space(schema, rows, self.column_weights, "none")
        sample = self._sample(rows).gather()
        unscaled = unscaled_space.project(sample)
        code = fit_godel_code(
            schema, unscaled_space, Rows.of(unscaled), preset.encoding, self.n_levels, self.max_digits
        )
        check_total_digits(code, unscaled.size)
        exponents = code.exponents(unscaled)
        splits = code.splits(exponents, self.split_size).astype(np.int64)
        # Numbers are padded only to the length of the longest, as in the paper.
        first_used = int(splits.any(axis=1).argmax())
        return Procedure(
            frame=EncodedRows(splits[first_used:], self.split_size, sample.weights, rows.threads),
            points=dense_points(space.project(sample), space.layout, space.weights),
            logs=code.logs(exponents) if preset.average_of == "numbers" else None,
            k=self._fixed_k(),
            merge=self.merge,
            recursive=preset.primary == "recursive",
            max_cells=_MAX_DECIMAL_CELLS,
        )


@dataclass(repr=False, eq=False, kw_only=True)
class BinaryCAMethod(AutomatonMethod):
    _name = "binary-ca"

    rules: Annotated[Any, _some_rules(BinaryRule, _BINARY_RULE)] | None = None
    stage_rules: Annotated[Any, _two_rules(BinaryRule, _BINARY_RULE)] | None = None
    block_size: Annotated[int, Meta(ge=8, le=_MAX_BINARY_CELLS)] = 10
    scaling: Scaling = "none"
    n_init: PositiveInt = 1

    def _search(self, schema: Schema, rows: Rows) -> AutomatonResult:
        space = feature_space(schema, rows, self.column_weights, self.scaling)
        sample = space.project(self._sample(rows).gather())
        splits = split_digits(gray_bits(_quartiles(sample)), 2, self.block_size)
        procedure = Procedure(
            frame=EncodedRows(splits, self.block_size, sample.weights, rows.threads),
            points=dense_points(sample, space.layout, space.weights),
            logs=None,
            k=self._fixed_k(),
            merge="silhouette",
            recursive=True,
            max_cells=_MAX_BINARY_CELLS,
        )
        runs = self._draw_runs(BinaryRule, BINARY_RULES, self.n_init)
        return self._search_rules(space, rows, procedure, runs, refine=False)


def _quartiles(block: Block) -> Array:
    """[column, row]: the quartile of each cell, from 0 to 3."""
    quartiles = []
    for column in [*block.codes.astype(float), *block.numbers]:
        edges = equal_bins(column, block.weights, _N_QUARTILES)[0]
        quartiles.append((column[:, None] > edges).sum(axis=1))
    return np.array(quartiles)


@dataclass(repr=False, eq=False, kw_only=True)
class SortGodelMethod(Method):
    _name = "sort-godel"
    _prefer = "numeric"

    encoding: Encoding = DEFAULT_ENCODING
    n_levels: TwoOrMore = DEFAULT_N_LEVELS

    def _search(self, schema: Schema, rows: Rows) -> SearchResult:
        space = feature_space(schema, rows, self.column_weights, "none")
        rows = rows.view(space.project)
        # Only logs are needed, so no length is too great.
        code = fit_godel_code(schema, space, rows, self.encoding, self.n_levels, _NO_DIGIT_LIMIT)
        exponents = np.hstack(list(rows.map_blocks(partial(_compact_exponents, code))))
        return SearchResult(space=space, predictor=Intervals.at_greatest_gaps(code, exponents, self._fixed_k()))


def _compact_exponents(code: GodelCode, block: Block) -> Array:
    """[column, row], for the rows that have weight, in the smallest signed type that fits."""
    dtype = np.min_scalar_type(-int(code.max_exponents.max()) - 1)
    return code.exponents(block)[:, block.row_weights > 0].astype(dtype)
