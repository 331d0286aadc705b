"""What labels new rows. It holds no training rows."""

import os
from collections.abc import Callable
from functools import cached_property
from typing import Any

import msgspec

from morula._blocks.block import Block
from morula._io.inputs import check_outputs
from morula._model.centres import Centres
from morula._model.intervals import Intervals
from morula._model.predict import per_row
from morula._model.prototypes import Prototypes
from morula._model.space import Space
from morula._model.vote import Vote
from morula._table.schema import Schema
from morula._types import Array


class Model(msgspec.Struct, frozen=True, dict=True, forbid_unknown_fields=True):
    """What `morula.load` returns. Rows may be a path, a frame, an array or lists, as at fit."""

    method: str
    schema: Schema
    space: Space
    predictor: Prototypes | Centres | Vote | Intervals = msgspec.field(name="assigner")
    names: tuple[str, ...]
    sizes: tuple[float, ...]  # the weight of each cluster at fit
    far_cost: float  # all but one training row in a thousand cost no more than this
    renamed: bool = False  # whether the user chose the names
    inputs: Any = msgspec.UNSET  # the files that it was fitted on, so that it is not saved over one; never stored

    @property
    def k(self) -> int:
        return self.predictor.k

    @cached_property
    def typical_sizes(self) -> dict[str, float]:
        return self.space.typical_sizes(self.predictor.typical_numbers())

    def predict(self, rows: Any, n_jobs: int | None = None) -> Array:
        """The number of each row's cluster; `names` holds their names."""
        return self.per_row(rows, self.predictor.labels, n_jobs)

    def predict_proba(self, rows: Any, n_jobs: int | None = None) -> Array:
        """Each row's membership of each cluster."""
        return self.per_row(rows, self.predictor.memberships, n_jobs)

    def save(self, path: str | os.PathLike[str]) -> None:
        from morula._model.archive import save

        check_outputs(self.inputs or (), others=[path])
        save(msgspec.structs.replace(self, inputs=msgspec.UNSET), path)

    def per_row(self, rows: Any, func: Callable[[Block], Array], n_jobs: int | None) -> Array:
        """Ask about each block of new rows, in the model's space."""
        return per_row(self.schema, self.space, self.typical_sizes, rows, func, n_jobs)

    def __repr__(self) -> str:
        return f"<morula model: {self.method}, {self.k} clusters, {len(self.schema.fitted)} columns>"
