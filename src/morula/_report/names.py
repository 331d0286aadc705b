"""Names for the clusters, from the traits that tell each from the others."""

from collections import Counter, defaultdict

import numpy as np

from morula._report.traits import Candidate, TraitFinder

_MIN_LABELS = 2
_MAX_LABELS = 3
_MAX_LABELS_AMONG_MANY = 4
_MANY_CLUSTERS = 10
_SHARED_EFFECT = 0.5  # another cluster has a trait too if it has this share of its effect
_MAX_TELLING_LABELS = 2  # that are added to names which would be the same


def cluster_names(finder: TraitFinder, candidates_by_cluster: list[list[Candidate]]) -> list[str]:
    k = len(candidates_by_cluster)
    if k == 1:
        return ["All rows"]
    labels = [_labels(number, candidates, k) for number, candidates in enumerate(candidates_by_cluster)]
    for _ in range(_MAX_TELLING_LABELS):
        for alike in _with_same_labels(labels):
            for number in alike:
                label = finder.telling_label(number, [other for other in alike if other != number])
                if label and label not in labels[number]:
                    labels[number].append(label)

    names = [", ".join(own) or "no clear trait" for own in labels]
    uses = Counter(map(frozenset, labels))
    return [
        name if uses[frozenset(own)] == 1 else f"{name} ({number})"
        for number, (name, own) in enumerate(zip(names, labels, strict=True))
    ]


def _labels(number: int, candidates: list[Candidate], k: int) -> list[str]:
    """The strongest trait, and then each time the one that rules out most of the clusters that the name still fits."""
    max_labels = _MAX_LABELS_AMONG_MANY if k >= _MANY_CLUSTERS else _MAX_LABELS
    has_too = [effects >= _SHARED_EFFECT * effects[number] for _, effects in candidates]
    still_fits = np.ones(k, bool)
    remaining = list(range(len(candidates)))
    labels: list[str] = []
    while remaining and len(labels) < max_labels:
        best = min(remaining, key=lambda index: int((still_fits & has_too[index]).sum())) if labels else 0
        if len(labels) >= _MIN_LABELS and has_too[best][still_fits].all():
            break
        labels.append(candidates[best].trait.label)
        still_fits &= has_too[best]
        remaining.remove(best)
    return labels


def _with_same_labels(labels: list[list[str]]) -> list[list[int]]:
    """Groups of clusters whose labels are the same in any order. Those with none have nothing real to add to."""
    numbers_by_labels = defaultdict(list)
    for number, own in enumerate(labels):
        numbers_by_labels[frozenset(own)].append(number)
    return [numbers for own, numbers in numbers_by_labels.items() if own and len(numbers) > 1]
