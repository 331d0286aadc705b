"""A consensus as a model: each member of an ensemble labels a row, and centres among those labels give its cluster."""

from collections.abc import Sequence

import numpy as np

from morula._blocks.block import FIRST_LEVEL, Block, code_type
from morula._model.centres import Centres, Predictor
from morula._model.layout import Layout
from morula._model.prototypes import Prototypes
from morula._types import Array


def member_layout(members: Sequence[Predictor]) -> Layout:
    """The layout of the blocks that `member_labels` returns."""
    return Layout.of([FIRST_LEVEL + member.k for member in members])


def member_labels(members: Sequence[Predictor], block: Block) -> Block:
    """Each member's labels as a categorical column: the binary table of DCHP-FCC's Eq. 10, without its zeros."""
    max_width = FIRST_LEVEL + max(member.k for member in members)
    codes = np.empty((len(members), block.size), code_type(max_width))
    for member, out in zip(members, codes, strict=True):
        np.add(member.labels(block), FIRST_LEVEL, out=out, casting="unsafe")
    return block._replace(codes=codes, numbers=np.zeros((0, block.size)))


class Vote(Predictor, frozen=True, tag="Vote"):
    """An ensemble and its consensus."""

    members: tuple[Prototypes, ...]  # the base partitions
    consensus: Centres  # on the members' labels

    @property
    def centres(self) -> Centres:
        return self.consensus

    def transform(self, block: Block) -> Block:
        return member_labels(self.members, block)

    def select(self, clusters: Array) -> "Vote":
        return Vote(self.members, self.consensus.select(clusters))

    def has_shapes_for(self, layout: Layout, numbers: int) -> bool:
        return (
            len(self.members) > 0
            and all(member.has_shapes_for(layout, numbers) for member in self.members)
            and self.consensus.has_shapes_for(member_layout(self.members), 0)
        )
