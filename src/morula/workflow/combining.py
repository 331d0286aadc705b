"""`morula.consensus`"""

from typing import Any

from morula.arrays import Array, Seed
from morula.errors import warn
from morula.files.opening import opened
from morula.methods.consensus import ConsensusMethod
from morula.methods.fitting import fit
from morula.table.learn import learn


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
    with opened(labelings, n_jobs=n_jobs) as labels:
        table = learn(labels.source, method.choices(labels.source), labels.backend, sample_weight)
    fitted = fit(method, table, keep_labels=True)
    for note in table.notes + fitted.notes:
        warn(note)
    assert fitted.labels is not None
    return fitted.labels
