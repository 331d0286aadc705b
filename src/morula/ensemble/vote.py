"""A consensus as a model: members label a row, and centres among those labels place it."""

from collections.abc import Sequence

import numpy as np

from morula.arrays import Array
from morula.blocks.block import FIRST_LEVEL, Block, code_type
from morula.geometry.centres import Assigner, Centres
from morula.geometry.layout import Layout
from morula.modes.prototypes import Prototypes


def ballot_layout(members: Sequence[Assigner]) -> Layout:
    return Layout.of([FIRST_LEVEL + member.k for member in members])


def ballots(members: Sequence[Assigner], block: Block) -> Block:
    """Each member's labels as a column of levels: Eq. 10's binary table, without its zeros."""
    codes = np.empty((len(members), block.size), code_type(FIRST_LEVEL + max(member.k for member in members)))
    for member, out in zip(members, codes, strict=True):
        np.add(member.labels(block), FIRST_LEVEL, out=out, casting="unsafe")
    return block._replace(codes=codes, numbers=np.zeros((0, block.size)))


class Vote(Assigner, frozen=True):
    members: tuple[Prototypes, ...]
    consensus: Centres

    @property
    def centres(self) -> Centres:
        return self.consensus

    def seen(self, block: Block) -> Block:
        return ballots(self.members, block)

    def select(self, clusters: Array) -> "Vote":
        return Vote(self.members, self.consensus.select(clusters))

    def fits(self, layout: Layout, numbers: int) -> bool:
        members_fit = bool(self.members) and all(member.fits(layout, numbers) for member in self.members)
        return members_fit and self.consensus.fits(ballot_layout(self.members), 0)
