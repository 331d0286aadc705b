"""The loop that hard and fuzzy methods share: tally the rows, move the centres, until they repeat."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Generic, TypeVar

import numpy as np

from morula.blocks.block import Block, fold, join
from morula.blocks.rows import Rows
from morula.geometry.layout import Tally
from morula.kernels.seeds import SAME
from morula.membranes import Ask, Steps
from morula.modes.means import Means
from morula.modes.prototypes import Prototypes

C = TypeVar("C", Prototypes, Means)
T = TypeVar("T")

TOLERANCE = 1e-6


@dataclass(frozen=True)
class Settled(Generic[T]):
    """Centres, with the tally of the rows under those very centres."""

    centres: T
    tally: Tally
    iterations: int

    @property
    def objective(self) -> float:
        return self.tally.objective


def best(results: list[Settled[T]]) -> Settled[T]:
    """The lowest objective among those with the most clusters; the first of equals."""
    return min(results, key=lambda result: (-len(result.tally.mass), result.objective))


def settle(
    rows: Rows,
    start: C,
    k: int | None,
    max_iter: int = 100,
    adjust: Callable[[C, Tally], C] | None = None,
    tolerance: float = TOLERANCE,
) -> Steps[Settled[C]]:
    """With `k`, clusters that empty are started again on far rows. `adjust` learns column weights."""
    current: C = yield from _topped_up(rows, start, k)
    visited, previous, iteration = {_fingerprint(current)}, np.inf, 0
    while True:
        tally: Tally = yield Ask(rows, current.tally)
        iteration += 1
        moved = current.moved(tally)
        complete, gain = moved.k == current.k, abs(previous - tally.objective)
        same_levels = not isinstance(moved, Prototypes) or np.array_equal(moved.modes, current.modes)
        # Means and weights can creep for ever, so they stop on a small gain; modes must repeat.
        if iteration >= max_iter or (complete and same_levels and gain <= tolerance * tally.objective):
            return Settled(current, tally, iteration)
        moved = yield from _topped_up(rows, adjust(moved, tally) if adjust else moved, k)
        if (fingerprint := _fingerprint(moved)) in visited:
            return Settled(current, tally, iteration)
        visited.add(fingerprint)
        current, previous = moved, tally.objective


def settle_by_size(rows: Rows, settled: Settled[Prototypes], k: int, max_iter: int) -> Steps[Settled[Prototypes]]:
    """Renumber by falling size and settle again, since a row that ties goes to the lower number."""
    can_tie = settled.centres.fuzziness is None and not settled.centres.means.size
    for _ in range(min(10, max_iter - settled.iterations) if can_tie else 0):
        order = np.argsort(-settled.tally.mass, kind="stable")
        if (order == np.arange(len(order))).all():
            break
        again = yield from settle(rows, settled.centres.select(order), k, max_iter)
        settled = Settled(again.centres, again.tally, settled.iterations + again.iterations - 1)
    order = np.argsort(-settled.tally.mass, kind="stable")
    return Settled(settled.centres.select(order), settled.tally.select(order), settled.iterations)


def _fingerprint(centres: C) -> bytes:
    return hashlib.sha1(centres.state(), usedforsecurity=False).digest()


def _topped_up(rows: Rows, centres: C, k: int | None) -> Steps[C]:
    while k is not None and centres.k < k:
        far, _ = fold(join((yield Ask(rows, partial(_far_rows, centres, k - centres.k)))))
        if not far.size:
            break
        centres = centres.joined(far.take(np.argsort(-centres.nearest(far)[1], kind="stable")[: k - centres.k]))
    return centres


def _far_rows(centres: C, count: int, block: Block) -> list[Block]:
    distances = centres.nearest(block)[1] * (block.row_weights > 0)
    far = np.flatnonzero(distances > SAME)
    return [block.take(far[np.argsort(-distances[far], kind="stable")[:count]]).unweighted()]
