"""What two columns, or two rows of an ensemble, have in common."""

import math

import numpy as np

from morula._kernels.jit import kernel
from morula._types import Array

GROUPS = 16  # the most values that a column may have here


@kernel
def shared_information(groups: Array, lefts: Array, rights: Array) -> Array:
    """The mutual information, in nats, of each pair of rows of `groups`. A row with itself gives its entropy."""
    n = groups.shape[1]
    spread, information = np.zeros(n + 1), np.zeros(len(lefts))
    for count in range(1, n + 1):
        spread[count] = count * math.log(count)
    joint = np.zeros((2, GROUPS * GROUPS), np.int32)  # two copies, so that like rows do not wait for each other
    left_counts, right_counts = np.zeros(GROUPS, np.int32), np.zeros(GROUPS, np.int32)
    for pair in range(len(lefts)):
        left, right = np.uint64(lefts[pair]), np.uint64(rights[pair])
        for i in range(n):
            joint[i & 1, np.uint8(groups[left, i] * GROUPS + groups[right, i])] += 1
        total = spread[n]
        for cell in range(GROUPS * GROUPS):
            count = joint[0, cell] + joint[1, cell]
            total += spread[count]
            left_counts[cell // GROUPS] += count
            right_counts[cell % GROUPS] += count
            joint[0, cell] = joint[1, cell] = 0
        for group in range(GROUPS):
            total -= spread[left_counts[group]] + spread[right_counts[group]]
            left_counts[group] = right_counts[group] = 0
        information[pair] = total / n
    return information


@kernel
def co_associate(clusters: Array, weights: Array, sizes: Array, vectors: Array, steps: int) -> Array:
    """Replace each row's vector, `steps` times, by the mean over its clusters of their mean vectors.

    `clusters[row, member]` numbers all members' clusters in one run. This multiplies by the normalised
    co-association matrix without building it.
    """
    n, members = clusters.shape
    width = vectors.shape[1]
    current = vectors.copy()
    for _ in range(steps):
        means = np.zeros((len(sizes), width))
        for i in range(n):
            for member in range(members):
                cluster = np.uint64(clusters[i, member])
                share = weights[i] / (sizes[cluster] * members)
                for j in range(width):
                    means[cluster, j] += share * current[i, j]
        for i in range(n):
            for j in range(width):
                current[i, j] = 0.0
            for member in range(members):
                cluster = np.uint64(clusters[i, member])
                for j in range(width):
                    current[i, j] += means[cluster, j]
    return current
