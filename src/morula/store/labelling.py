"""Each row's cluster, with how sure it is."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from morula.arrays import Array
from morula.blocks.block import FIRST_LEVEL, Block
from morula.geometry.centres import Assigner
from morula.geometry.space import Space


class Labelled(NamedTuple):
    labels: Array  # -1 for a row whose given label is blank
    costs: Array
    confidence: Array


@dataclass(frozen=True)
class Labeller:
    """Labels come from the assigner, unless they are fixed for the table's rows or stand in one of its columns."""

    space: Space
    assigner: Assigner
    fixed: Array | None = None
    column: int | None = None

    def __call__(self, block: Block) -> Labelled:
        seen = self.space.project(block)
        if self.fixed is not None:
            labels = self.fixed[block.start : block.start + block.size]
        elif self.column is not None:
            labels = np.maximum(block.codes[self.column].astype(np.int32) - FIRST_LEVEL, -1)
        else:
            labels, costs, confidence = self.assigner.judge(seen)
            return Labelled(labels, costs, confidence * ~seen.all_blank())
        own = np.arange(block.size), labels
        confidence = self.assigner.memberships(seen)[own] * ~seen.all_blank() * (labels >= 0)
        return Labelled(labels, self.assigner.costs(seen)[own], confidence)
