"""`morula.consensus`: one partition from several."""

from typing import Any, Literal

from morula._io.read import read_table
from morula._messages import warn
from morula._methods.consensus import ConsensusMethod
from morula._methods.fit import fit
from morula._types import Array, Seed


def consensus(
    labelings: Any,
    k: int,
    *,
    search: Literal["restarts", "dna"] = "restarts",
    weights: Any = None,
    sample_weight: Any = None,
    seed: Seed = 0,
    n_jobs: int | None = None,
) -> Array:
    """Combine partitions of the same rows into one, by k-means on their one-hot labels.

    Parameters
    ----------
    labelings : path, frame or array-like of shape (n_rows, n_partitions)
        Labels of any type. A missing one means that the partition has no say on that row; -1 is a label.
    k : int
        The number of clusters.
    search : {"restarts", "dna"}, default="restarts"
        Starts from k-means++, or the DNA genetic search of the DCHP-FCC paper.
    weights : array-like of shape (n_partitions,) or dict, default=None
        How much say each partition has. By default all have the same.
    sample_weight : array-like of shape (n_rows,), default=None
        How many rows each row stands for. If any is a fraction, they act as survey weights.
    seed : int, numpy.random.Generator or None, default=0
        Seeds the search. None draws from NumPy's global generator.
    n_jobs : int, default=None
        The number of threads. None is all cores, and -2 all but one.

    Returns
    -------
    ndarray of shape (n_rows,)
        Each row's cluster, numbered by decreasing size.

    Examples
    --------
    >>> import morula
    >>> morula.consensus([[0, "b"], [0, "b"], [0, None], [1, "a"], [1, "a"]], 2).tolist()
    [0, 0, 0, 1, 1]
    """
    method = ConsensusMethod(k, search=search, column_weights=weights, random_state=seed)
    method._check_options()
    table = read_table(labelings, method._column_options, n_jobs, sample_weight)
    outcome = fit(method, table, keep_labels=True)
    warn(outcome.notes)
    assert outcome.labels is not None
    return outcome.labels
