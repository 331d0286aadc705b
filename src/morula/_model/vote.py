"""A consensus as a model: members label a row, and centres among those labels place it."""

from collections.abc import Sequence

import numpy as np

from morula._blocks.block import FIRST_LEVEL, Block, code_type
from morula._model.centres import Centres, Predictor
from morula._model.layout import Layout
from morula._model.prototypes import Prototypes
from morula._types import Array


def member_layout(members: Sequence[Predictor]) -> Layout:
    return Layout.of([FIRST_LEVEL + member.k for member in members])


def member_labels(members: Sequence[Predictor], block: Block) -> Block:
    """Each member's labels as a column of levels: Eq. 10's binary table, without its zeros."""
    codes = np.empty((len(members), block.size), code_type(FIRST_LEVEL + max(member.k for member in members)))
    for member, out in zip(members, codes, strict=True):
        np.add(member.labels(block), FIRST_LEVEL, out=out, casting="unsafe")
    return block._replace(codes=codes, numbers=np.zeros((0, block.size)))


class Vote(Predictor, frozen=True, tag="Vote"):
    members: tuple[Prototypes, ...]
    consensus: Centres

    @property
    def centres(self) -> Centres:
        return self.consensus

    def seen(self, block: Block) -> Block:
        return member_labels(self.members, block)

    def select(self, clusters: Array) -> "Vote":
        return Vote(self.members, self.consensus.select(clusters))

    def fits(self, layout: Layout, numbers: int) -> bool:
        members_fit = bool(self.members) and all(member.fits(layout, numbers) for member in self.members)
        return members_fit and self.consensus.fits(member_layout(self.members), 0)
