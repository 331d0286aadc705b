"""What a method is."""

import numbers
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, ClassVar, Literal, Self

from morula._blocks.rows import Rows
from morula._methods.auto_k import Suggestion
from morula._model.centres import Predictor
from morula._model.space import Space
from morula._table.options import ColumnOptions
from morula._table.schema import Schema
from morula._table.source import Source
from morula._types import Array, Seed
from morula.errors import MorulaError
from morula.membranes import Outcome, PSystem, run


@dataclass(frozen=True)
class SearchResult:
    """What a search returns. `details` become an estimator's attributes."""

    space: Space
    predictor: Predictor
    details: dict[str, Any] = field(default_factory=dict)
    sampled: int | None = None  # how many rows the search saw, if it could not use all
    own_labels: Array | None = None  # for the folded rows, where the assigner only approximates them
    suggestion: Suggestion | None = None  # if the search chose k


def sampled_rows(sample: Rows, rows: Rows) -> int | None:
    return (
        None if sample is rows or round(sample.total_weight) >= round(rows.total_weight) else round(sample.total_weight)
    )


@dataclass(repr=False, eq=False)
class Method:
    _name: ClassVar[str]
    _prefer: ClassVar[Literal["categorical", "numeric"] | None] = None
    _reads_labels: ClassVar[bool] = False  # whether each column is a partition, whose labels differ if their text does

    n_clusters: Any = 8
    _: KW_ONLY
    categorical: Any = None
    numeric: Any = None
    ignore: Any = None
    column_weights: Any = None
    random_state: Seed = None
    n_jobs: int | None = None

    def _search(self, schema: Schema, rows: Rows) -> SearchResult:
        """Cluster `rows`, which are folded if they are few."""
        raise NotImplementedError

    def _column_options(self, source: Source, given: ColumnOptions | None = None) -> ColumnOptions:
        """How the method reads a table. What is `given` overrides its own options."""
        given = given or ColumnOptions()
        own = {
            name: getattr(self, name) for name in ("categorical", "numeric", "ignore") if getattr(given, name) is None
        }
        column_options = replace(given, **own)
        if self._reads_labels:
            column_options = replace(column_options, as_labels=True, keep_case=True, keep_constants=True)
        # Having named an array's categories, a user means the other columns as numbers.
        names_categories = source.bare and column_options.categorical is not None
        return replace(column_options, prefer=self._prefer or ("numeric" if names_categories else None))

    def _lightened(self) -> Self:
        """The same method with less searching, for the many refits that measure stability."""
        return self

    def _run(self, system: PSystem, rows: Rows, data: Any = None) -> tuple[Outcome, dict[str, Any]]:
        outcome = run(system, data or rows, seed=self.random_state, n_jobs=rows.threads)
        return outcome, {"system": system, "trace": outcome.trace}

    def _require_whole(self, least: int, *names: str) -> None:
        for name in names:
            value = getattr(self, name)
            if not isinstance(value, numbers.Integral) or isinstance(value, bool) or value < least:
                raise MorulaError(f"{name} must be a whole number from {least} up, not {value!r}.")

    def _allow_whole(self, least: int, *names: str) -> None:
        """For options that may be None."""
        self._require_whole(least, *(name for name in names if getattr(self, name) is not None))

    def _require_between(self, name: str, low: float, high: float, *, above: bool = False) -> None:
        value = getattr(self, name)
        if not isinstance(value, numbers.Real) or not low <= float(value) <= high or (above and value == low):
            span = f"{'above' if above else 'from'} {low:g} up to {high:g}"
            raise MorulaError(f"{name} must be a number {span}, not {value!r}.")

    def _require_among(self, name: str, *options: str) -> None:
        if (value := getattr(self, name)) not in options:
            raise MorulaError(f"{name} must be one of {', '.join(map(repr, options))}, not {value!r}.")
