"""Indices of a clustering. Tables may be files, frames, arrays or lists, and labels may be of any type.

`silhouette`, `davies_bouldin`, `calinski_harabasz` and `dunn` take a table and its labels, and measure how well the
clusters stand apart. `adjusted_rand`, `rand`, `matched_accuracy`, `purity` and `f_measure` take known classes and
labels, and measure how well they agree, in memory that is linear in the rows however many labels there are.
"""

from morula.metrics._scores import (
    adjusted_rand,
    calinski_harabasz,
    davies_bouldin,
    dunn,
    f_measure,
    matched_accuracy,
    purity,
    rand,
    silhouette,
)

__all__ = [
    "adjusted_rand",
    "calinski_harabasz",
    "davies_bouldin",
    "dunn",
    "f_measure",
    "matched_accuracy",
    "purity",
    "rand",
    "silhouette",
]
