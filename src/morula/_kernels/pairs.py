"""What two columns, or two rows of an ensemble, have in common."""

import math

import numpy as np

from morula._kernels.jit import kernel
from morula._types import Array

MAX_GROUPS = 16  # the most values that a column may have in `mutual_information`, so that a pair of them fits in a byte


@kernel
def mutual_information(groups: Array, lefts: Array, rights: Array) -> Array:
    """The mutual information, in nats, of columns `lefts[p]` and `rights[p]` of `groups` (n_columns, n_rows).

    A column paired with itself gives its entropy.
    """
    n_rows = groups.shape[1]
    xlogx = np.zeros(n_rows + 1)
    for count in range(1, n_rows + 1):
        xlogx[count] = count * math.log(count)
    information = np.zeros(len(lefts))
    # Even and odd rows are counted apart, so that successive equal rows do not wait for each other.
    joint = np.zeros((2, MAX_GROUPS * MAX_GROUPS), np.int32)
    left_counts = np.zeros(MAX_GROUPS, np.int32)
    right_counts = np.zeros(MAX_GROUPS, np.int32)
    for pair in range(len(lefts)):
        left, right = np.uint64(lefts[pair]), np.uint64(rights[pair])
        for i in range(n_rows):
            joint[i & 1, np.uint8(groups[left, i] * MAX_GROUPS + groups[right, i])] += 1
        # n I = n log n + Σ c log c over the joint counts - Σ c log c over both margins.
        scaled_information = xlogx[n_rows]
        for cell in range(MAX_GROUPS * MAX_GROUPS):
            count = joint[0, cell] + joint[1, cell]
            scaled_information += xlogx[count]
            left_counts[cell // MAX_GROUPS] += count
            right_counts[cell % MAX_GROUPS] += count
            joint[0, cell] = joint[1, cell] = 0
        for group in range(MAX_GROUPS):
            scaled_information -= xlogx[left_counts[group]] + xlogx[right_counts[group]]
            left_counts[group] = right_counts[group] = 0
        information[pair] = scaled_information / n_rows
    return information


@kernel
def co_associate(clusters: Array, weights: Array, sizes: Array, vectors: Array, n_steps: int) -> Array:
    """Multiply `vectors` (n_rows, n_vectors) by the normalised co-association matrix, without building it.

    Each of the steps replaces a row by the mean, over its clusters, of their mean rows. `clusters` has shape
    (n_rows, n_members) and numbers the clusters of all members in one sequence; `sizes` has their weights.
    """
    n_rows, n_members = clusters.shape
    n_vectors = vectors.shape[1]
    current = vectors.copy()
    for _ in range(n_steps):
        means = np.zeros((len(sizes), n_vectors))
        for i in range(n_rows):
            for member in range(n_members):
                cluster = np.uint64(clusters[i, member])
                share = weights[i] / (sizes[cluster] * n_members)
                for j in range(n_vectors):
                    means[cluster, j] += share * current[i, j]
        for i in range(n_rows):
            for j in range(n_vectors):
                current[i, j] = 0.0
            for member in range(n_members):
                cluster = np.uint64(clusters[i, member])
                for j in range(n_vectors):
                    current[i, j] += means[cluster, j]
    return current
