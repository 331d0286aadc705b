"""Indices of a clustering. Tables may be frames, arrays or lists, and labels may be of any type."""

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
