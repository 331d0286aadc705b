"""`morula.consensus`"""

from typing import Any

from morula._io.read import read_table
from morula._messages import warn
from morula._methods.consensus import ConsensusMethod
from morula._methods.fit import fit
from morula._types import Array, Seed


def consensus(
    labelings: Any,
    k: int,
    *,
    search: str = "restarts",
    weights: Any = None,
    sample_weight: Any = None,
    seed: Seed = 0,
    n_jobs: int | None = None,
) -> Array:
    """One partition into k clusters from a table of rows x partitions.

    Labels may be of any type, and a blank means that the partition has no say on that row. `search` is
    "restarts" (k-means++) or "dna" (the paper's genetic search); `weights` has one number for each partition.
    """
    method = ConsensusMethod(k, search_by=search, column_weights=weights, random_state=seed)
    table = read_table(labelings, method._column_options, n_jobs, sample_weight)
    fitted = fit(method, table, keep_labels=True)
    warn(fitted.notes)
    assert fitted.labels is not None
    return fitted.labels
