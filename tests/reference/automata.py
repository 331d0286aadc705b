"""Automata and merging, the slow and obvious way."""

import numpy as np
from sklearn.metrics import silhouette_score


def step(c, cells):
    """The next configuration under the rule with the eight coefficients `c`. Cells beyond the ends are 0."""
    padded = [0, *cells, 0]
    return tuple(
        (c[0] * x * y * z + c[1] * x * y + c[2] * x * z + c[3] * y * z + c[4] * x + c[5] * y + c[6] * z + c[7]) % 10
        for x, y, z in zip(padded, padded[1:], padded[2:], strict=False)
    )


def images(c, n):
    """The successor of each configuration of n cells, with both written as numbers."""
    successors = []
    for state in range(10**n):
        cells = [int(digit) for digit in f"{state:0{n}}"]
        digits = "".join(str(cell) for cell in step(c, cells))
        successors.append(int(digits))
    return successors


def cycles(successors):
    """For each state, the least state on its orbit. The map must be one to one."""
    least = [None] * len(successors)
    for start in range(len(successors)):
        state = start
        while least[state] is None:
            least[state] = start
            state = successors[state]
    return np.array(least)


def _smallest(labels):
    """The label of the smallest cluster, and all the other labels."""
    kept, sizes = np.unique(labels, return_counts=True)
    return kept[sizes.argmin()], np.delete(kept, sizes.argmin())


def merge_by_silhouette(points, labels, k):
    while len(set(labels)) > k:
        small, others = _smallest(labels)
        tried = [np.where(labels == small, other, labels) for other in others]
        labels = tried[np.argmax([round(silhouette_score(points, one), 9) for one in tried])]
    return labels


def merge_by_centre(points, labels, k, centre, distance):
    labels = labels.copy()
    while len(set(labels)) > k:
        small, others = _smallest(labels)
        centres = []
        for other in others:
            members = [points[row] for row in np.flatnonzero(labels == other)]
            centres.append(centre(members))
        for row in np.flatnonzero(labels == small):
            gaps = [distance(points[row], one) for one in centres]
            labels[row] = others[gaps.index(min(gaps))]
    return labels
