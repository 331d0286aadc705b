"""The base of all methods, and of what their searches return.

A method is a dataclass of options with a `_search`. Estimators inherit from methods, so every other member of one
starts with an underscore, even where other packages use it.
"""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self, TypeAlias

from msgspec import Meta

from morula._blocks.rows import Rows
from morula._limits import MAX_CLUSTERS
from morula._messages import Note
from morula._methods.auto_k import Suggestion
from morula._methods.em import Mixture
from morula._methods.options import NJobs, RandomState, check_options
from morula._model.centres import Predictor
from morula._model.space import Space
from morula._table.options import ColumnOptions
from morula._table.schema import Schema
from morula._table.source import Source
from morula._types import Array
from morula.membranes import Outcome, PSystem, Trace, run

# None is allowed for every method, because `morula.cluster` then suggests a number.
NClusters: TypeAlias = Annotated[int, Meta(ge=1, le=MAX_CLUSTERS)] | None


class MixtureSample(NamedTuple):
    """What it takes to add a class to a fitted mixture, or to remove one. The rows are as its centres see them."""

    family: Mixture
    rows: Rows
    larger_sample: Rows | None = None  # for the last few steps, if the table has more rows
    convergence: tuple[int, float] | None = None  # the most iterations and the tolerance, if the method has its own


@dataclass(frozen=True, kw_only=True)
class SearchResult:
    """What every search returns. A method that has more to report returns a subclass."""

    space: Space
    predictor: Predictor
    sampled: int | None = None  # how many rows the search saw, if it could not use all
    own_labels: Array | None = None  # of the unique rows, where the predictor only approximates them
    suggestion: Suggestion | None = None  # if the search chose k
    notes: Sequence[Note] = ()
    names: tuple[str, ...] = ()  # of the first clusters, which then keep their numbers
    mixture: MixtureSample | None = None
    guide: str = ""  # what the clusters were made to follow, in a few words


@dataclass(frozen=True, kw_only=True)
class SystemResult(SearchResult):
    """The result of a search that ran as a P system."""

    system: PSystem
    trace: Trace


@dataclass(repr=False, eq=False)
class Method:
    """The options that all methods share. The estimators' docstrings describe them."""

    _name: ClassVar[str]
    _chooses_k: ClassVar[bool] = False
    _has_default_space: ClassVar[bool] = False
    _prefer: ClassVar[Literal["categorical", "numeric"] | None] = None  # the kind of a column that could be either
    _reads_labels: ClassVar[bool] = False  # whether each column is a partition, whose labels differ if their text does

    n_clusters: NClusters = 8
    _: KW_ONLY
    categorical: Any = None
    numeric: Any = None
    ignore: Any = None
    column_weights: Any = None
    random_state: RandomState = None
    n_jobs: NJobs = None

    def _fixed_k(self) -> int:
        """`n_clusters`, in a search that cannot choose it. `check_fit` has refused None by then."""
        assert self.n_clusters is not None
        return self.n_clusters

    def _check_options(self) -> None:
        """Refuse a value that its option's annotation does not allow. No table is needed."""
        check_options(self)

    def _search(self, schema: Schema, rows: Rows) -> SearchResult:
        """Cluster `rows`. If they are few, they come as unique rows with weights."""
        raise NotImplementedError

    def _column_options(self, source: Source, given: ColumnOptions | None = None) -> ColumnOptions:
        """How the method reads a table. What is `given` overrides its own options."""
        options = given or ColumnOptions()
        options = replace(
            options,
            categorical=self.categorical if options.categorical is None else options.categorical,
            numeric=self.numeric if options.numeric is None else options.numeric,
            ignore=self.ignore if options.ignore is None else options.ignore,
        )
        if self._reads_labels:
            options = replace(options, as_labels=True, keep_case=True, keep_constants=True)
        prefer = self._prefer
        if prefer is None and source.is_bare_array and options.categorical is not None:
            # Having named an array's categories, a user means the other columns as numbers.
            prefer = "numeric"
        return replace(options, prefer=prefer)

    def _lightened(self) -> Self:
        """The same method with less searching, for the many refits that measure stability."""
        return self

    def _run(self, system: PSystem, rows: Rows) -> Outcome:
        return run(system, rows, seed=self.random_state, n_jobs=rows.threads)


def sampled_rows(sample: Rows, rows: Rows) -> int | None:
    """How many rows `sample` stands for, or None if it has all of `rows`."""
    n_sampled = round(sample.total_weight)
    if sample is rows or n_sampled >= round(rows.total_weight):
        return None
    return n_sampled
