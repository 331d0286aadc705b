"""The wiring of the automata: a membrane for each pair of rules, and the best silhouette wins.

The methods of the Gödel paper: the decimal automata, Sort Gödel, and the binary baseline.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from morula._blocks.block import Block
from morula._blocks.rows import Rows
from morula._methods.base import Method, SearchResult
from morula._methods.godel_stages import MERGES, Automaton, Frame, Procedure, split_digits
from morula._methods.lloyd import Means, lloyd
from morula._model.binning import equal_bins
from morula._model.godel import (
    DEFAULT_ENCODING,
    DEFAULT_MAX_DIGITS,
    DEFAULT_N_LEVELS,
    DEFAULT_SPLIT_SIZE,
    GodelCode,
    check_total_digits,
    godel_code,
)
from morula._model.intervals import Intervals
from morula._model.space import Scaling, Space, dense_points, feature_space
from morula._table.options import listed
from morula._table.schema import Schema
from morula._types import Array
from morula.automata._binary import BINARY_RULES, BinaryRule, gray_bits
from morula.automata._rule import Rule
from morula.automata._selection import PUBLISHED, SPLIT_SIZES
from morula.errors import MorulaError
from morula.membranes import Cell, PSystem, Steps, Work
from morula.membranes._clock import entropy
from morula.metrics._internal import euclidean_silhouette


class _Candidate(NamedTuple):
    silhouette: float
    labels: Array
    centres: Means
    rules: tuple[str, ...]


@dataclass(frozen=True, repr=False)
class RuleSearch:
    """The rules of the membranes. The system is run on (procedure, sample in the space, all rows in the space)."""

    empty: Means
    refine: bool

    def system(self, pairs: list[list[Automaton]], *, with_ward: bool) -> PSystem:
        system = PSystem(output="best")
        system.add("best", self.best)
        for number, rules in enumerate(pairs, 1):
            system.add(f"pair{number}", self.pair, inside="best", objects=rules)
        if with_ward:
            system.add("ward", self.ward, inside="best", objects=pairs[0][:1])
        return system

    def pair(self, cell: Cell) -> Steps[list[_Candidate]]:
        labels = yield Work(partial(cell.data[0].labels, cell.objects))
        return [(yield from self._scored(cell, labels, tuple(map(str, cell.objects[:2]))))]

    def ward(self, cell: Cell) -> Steps[list[_Candidate]]:
        labels = yield Work(partial(cell.data[0].ward, cell.objects[0]))
        return [(yield from self._scored(cell, labels, (str(cell.objects[0]), "ward")))]

    def _scored(self, cell: Cell, labels: Array, rules: tuple[str, ...]) -> Steps[_Candidate]:
        procedure, sample, _ = cell.data
        block = sample.gather()
        centres = self.empty.update_centres(
            self.empty.layout.sufficient_stats(block, labels.astype(np.int32), int(labels.max()) + 1)
        )
        if self.refine:
            centres = (yield from lloyd(sample, centres, procedure.k)).centres
            labels = centres.nearest(block)[0]
        silhouette = yield Work(partial(euclidean_silhouette, procedure.points, labels.astype(np.int64), block.weights))
        return _Candidate(silhouette, labels, centres, rules)

    def best(self, cell: Cell) -> Steps[list[Any]]:
        procedure, _, rows = cell.data
        winner = max(cell.objects, key=lambda candidate: (candidate.centres.k, round(candidate.silhouette, 12)))
        if self.refine:
            solution = yield from lloyd(rows, winner.centres, procedure.k, tolerance=1e-5)
            winner = winner._replace(centres=solution.by_size().centres)
        return [winner, [(*candidate.rules, candidate.silhouette) for candidate in cell.objects]]


_LEAST_ROWS_A_CLUSTER = 2


@dataclass(repr=False, eq=False, kw_only=True)
class AutomatonMethod(Method):
    _prefer = "numeric"

    rules: Any = None
    stage_rules: Any = None
    max_rows: int = 2_000

    def _sample(self, rows: Rows) -> Rows:
        self._require_whole(2, "max_rows")
        return rows.sample(max(self.max_rows, _LEAST_ROWS_A_CLUSTER * self.n_clusters))

    def _pairs(self, candidates: Sequence[Automaton], fixed: Sequence[Automaton], count: int) -> list[list[Automaton]]:
        """For each run its two rules, then the others in reserve. No pair is drawn twice."""
        if not candidates or len(fixed) not in (0, 2):
            raise MorulaError("rules needs at least one rule, and stage_rules exactly two.")
        rng = np.random.default_rng(entropy(self.random_state))
        drawn = rng.choice(len(candidates) ** 2, min(count, len(candidates) ** 2), replace=False)
        pairs = [list(fixed)] if fixed else [[candidates[at] for at in divmod(n, len(candidates))] for n in drawn]
        return [pair + [candidates[at] for at in rng.permutation(len(candidates))[:50]] for pair in pairs]

    def _searched(
        self, space: Space, rows: Rows, procedure: Procedure, pairs: list[list[Automaton]], *, refine: bool
    ) -> SearchResult:
        sample = self._sample(rows)
        # Half, since two one-hot vectors that differ are at squared distance 2.
        search = RuleSearch(Means.empty(space.layout, space.weights, 0.5), refine)
        system = search.system(pairs, with_ward=refine and not self.stage_rules)
        data = (
            procedure,
            Rows.of(space.project(sample.gather()), rows.threads),
            rows.view(space.project) if refine else None,
        )
        outcome, details = self._run(system, rows, data)
        winner, tried = outcome.objects
        details |= {"rules": winner.rules, "silhouette": winner.silhouette, "search": tried}
        sampled = None if sample is rows else int(sample.total_weight)
        return SearchResult(
            space, winner.centres.centres, details, sampled, None if refine or sampled else winner.labels
        )


@dataclass(repr=False, eq=False, kw_only=True)
class GodelCAMethod(AutomatonMethod):
    _name = "godel-ca"

    published: bool = False
    merge: str = "average"
    split_size: int = DEFAULT_SPLIT_SIZE
    n_levels: int = DEFAULT_N_LEVELS
    max_digits: int = DEFAULT_MAX_DIGITS
    # None takes the value that `published` implies.
    encoding: str | None = None
    primary: str | None = None
    average_of: str | None = None
    scaling: Scaling | None = None
    refine: bool | None = None
    n_init: int | None = None

    def _lightened(self) -> Self:
        return replace(self, n_init=min(self.n_init or 3, 1 if self.published else 3), max_rows=min(self.max_rows, 500))

    def _search(self, schema: Schema, rows: Rows) -> SearchResult:
        preset = _PUBLISHED if self.published else _DEFAULT
        self = replace(self, **{name: value for name, value in preset.items() if getattr(self, name) is None})
        self._require_whole(1, "n_init", "max_digits")
        self._require_among("merge", *MERGES)
        self._require_among("primary", "literal", "recursive")
        self._require_among("average_of", "features", "numbers")
        if self.split_size not in SPLIT_SIZES:
            raise MorulaError(f"split_size must be from 6 to 10, not {self.split_size!r}.")
        space = feature_space(schema, rows, self.column_weights, self.scaling or "none")
        unscaled = feature_space(schema, rows, self.column_weights, "none")
        block = self._sample(rows).gather()
        raw = unscaled.project(block)
        code = godel_code(schema, unscaled, Rows.of(raw), str(self.encoding), self.n_levels, self.max_digits)
        check_total_digits(code, raw.size)
        exponents = code.exponents(raw)
        splits = code.splits(exponents, self.split_size).astype(np.int64)
        splits = splits[int(splits.any(axis=1).argmax()) :]  # padded to the longest number, as in the paper
        procedure = Procedure(
            Frame(splits, self.split_size, block.weights, rows.threads),
            dense_points(space.project(block), space.layout, space.weights),
            code.logs(exponents) if self.average_of == "numbers" else None,
            self.n_clusters,
            self.merge,
            self.primary == "recursive",
            most_cells=8,
        )
        candidates = [self._automaton(rule) for rule in (PUBLISHED if self.rules is None else listed(self.rules))]
        pairs = self._pairs(candidates, [self._automaton(rule) for rule in listed(self.stage_rules)], self.n_init or 1)
        return self._searched(space, rows, procedure, pairs, refine=bool(self.refine))

    def _automaton(self, rule: Any) -> Automaton:
        return Rule(rule)


_SETTINGS = "encoding", "primary", "average_of", "scaling", "refine", "n_init"
_DEFAULT: dict[str, Any] = dict(
    zip(_SETTINGS, ["quantised", "recursive", "features", "standard", True, 10], strict=True)
)
_PUBLISHED: dict[str, Any] = dict(zip(_SETTINGS, ["exact", "literal", "numbers", "none", False, 1], strict=True))


@dataclass(repr=False, eq=False, kw_only=True)
class BinaryCAMethod(AutomatonMethod):
    _name = "binary-ca"

    block_size: int = 10
    scaling: Scaling = "none"
    n_init: int = 1

    def _search(self, schema: Schema, rows: Rows) -> SearchResult:
        self._require_whole(1, "n_init")
        if self.block_size not in range(8, 14):
            raise MorulaError(f"block_size must be from 8 to 13, not {self.block_size!r}.")
        space = feature_space(schema, rows, self.column_weights, self.scaling)
        block = space.project(self._sample(rows).gather())
        splits = split_digits(gray_bits(_quartiles(block)), 2, self.block_size)
        frame = Frame(splits, self.block_size, block.weights, rows.threads)
        points = dense_points(block, space.layout, space.weights)
        procedure = Procedure(frame, points, None, self.n_clusters, "silhouette", recursive=True, most_cells=13)
        candidates = [BinaryRule(rule) for rule in (BINARY_RULES if self.rules is None else listed(self.rules))]
        pairs = self._pairs(candidates, [BinaryRule(rule) for rule in listed(self.stage_rules)], self.n_init)
        return self._searched(space, rows, procedure, pairs, refine=False)


def _quartiles(block: Block) -> Array:
    columns = [*block.codes.astype(float), *block.numbers]
    return np.array([(column[:, None] > equal_bins(column, block.weights, 4)[0]).sum(axis=1) for column in columns])


@dataclass(repr=False, eq=False, kw_only=True)
class SortGodelMethod(Method):
    _name = "sort-godel"
    _prefer = "numeric"

    encoding: str = DEFAULT_ENCODING
    n_levels: int = DEFAULT_N_LEVELS

    def _search(self, schema: Schema, rows: Rows) -> SearchResult:
        space = feature_space(schema, rows, self.column_weights, "none")
        rows = rows.view(space.project)
        # Only logs are needed, so no length is too great.
        code = godel_code(schema, space, rows, self.encoding, self.n_levels, 10**15)
        exponents = np.hstack(list(rows.map_blocks(partial(_counted_exponents, code))))
        return SearchResult(space, Intervals.at_greatest_gaps(code, exponents, self.n_clusters))


def _counted_exponents(code: GodelCode, block: Block) -> Array:
    return code.exponents(block)[:, block.row_weights > 0].astype(np.min_scalar_type(-int(code.tops.max()) - 1))
