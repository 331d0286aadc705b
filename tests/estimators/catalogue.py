"""Every clusterer, with the slow searches cut down."""

import morula

_LIGHT = {
    "AutoCluster": {"n_init": 8},
    "ConsensusFuzzyKModes": {"n_partitions": 12, "population": 8, "patience": 2},
    "GeneticFuzzyKModes": {"population": 12, "patience": 3},
    "GodelCA": {"n_init": 3},
}
NAMES = [
    *("AutoCluster", "ConsensusFuzzyKModes", "KModes", "FuzzyKModes", "WeightedFuzzyKModes", "GeneticFuzzyKModes"),
    *("IntuitionisticFuzzyKModes", "KPrototypes", "LatentClass", "GodelCA", "SortGodel", "BinaryCA"),
]
PREDICT_THEIR_LABELS = NAMES[:-1]
BY_DISTANCE = NAMES[:-2]


def make(name, k=8, **options):
    return getattr(morula, name)(k, **{"random_state": 0} | _LIGHT.get(name, {}) | options)
