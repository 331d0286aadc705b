"""Every clusterer, with the slow searches cut down."""

import morula

_LIGHT_OPTIONS = {
    "AutoCluster": {"n_init": 8},
    "ConsensusFuzzyKModes": {"n_partitions": 12, "population": 8, "patience": 2},
    "GeneticFuzzyKModes": {"population": 12, "patience": 3},
    "GodelCA": {"n_init": 3},
}
BY_DISTANCE = [
    "AutoCluster",
    "ConsensusFuzzyKModes",
    "KModes",
    "FuzzyKModes",
    "WeightedFuzzyKModes",
    "GeneticFuzzyKModes",
    "IntuitionisticFuzzyKModes",
    "KPrototypes",
    "LatentClass",
    "GodelCA",
]
PREDICT_THEIR_LABELS = [*BY_DISTANCE, "SortGodel"]
NAMES = [*PREDICT_THEIR_LABELS, "BinaryCA"]


def make(name, k=8, **options):
    defaults = {"random_state": 0} | _LIGHT_OPTIONS.get(name, {})
    return getattr(morula, name)(k, **(defaults | options))
