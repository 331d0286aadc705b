"""Explained, stable clusters for categorical, numeric and mixed tables.

    result = morula.cluster("customers.csv")
    result.report("segments.html")

Names are imported on first use, so that the command line starts at once.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from morula.errors import MorulaError, MorulaWarning
from morula.version import __version__

if TYPE_CHECKING:
    from morula import automata, membranes, metrics
    from morula.estimators.godel import BinaryCA, GodelCA, GodelEncoder, SortGodel
    from morula.estimators.latent import AutoCluster, LatentClass
    from morula.estimators.modes import (
        ConsensusFuzzyKModes,
        FuzzyKModes,
        GeneticFuzzyKModes,
        IntuitionisticFuzzyKModes,
        KModes,
        KPrototypes,
        WeightedFuzzyKModes,
    )
    from morula.store.file import load
    from morula.workflow.assigning import assign
    from morula.workflow.clustering import cluster, explain
    from morula.workflow.combining import consensus
    from morula.workflow.comparing import compare
    from morula.workflow.examples import example
    from morula.workflow.reading import read

_HOMES = {
    "estimators.godel": "BinaryCA GodelCA GodelEncoder SortGodel",
    "estimators.latent": "AutoCluster LatentClass",
    "estimators.modes": "ConsensusFuzzyKModes FuzzyKModes GeneticFuzzyKModes IntuitionisticFuzzyKModes KModes "
    "KPrototypes WeightedFuzzyKModes",
    "store.file": "load",
    "workflow.assigning": "assign",
    "workflow.clustering": "cluster explain",
    "workflow.combining": "consensus",
    "workflow.comparing": "compare",
    "workflow.examples": "example",
    "workflow.reading": "read",
}

__all__ = [
    "AutoCluster",
    "BinaryCA",
    "ConsensusFuzzyKModes",
    "FuzzyKModes",
    "GeneticFuzzyKModes",
    "GodelCA",
    "GodelEncoder",
    "IntuitionisticFuzzyKModes",
    "KModes",
    "KPrototypes",
    "LatentClass",
    "MorulaError",
    "MorulaWarning",
    "SortGodel",
    "WeightedFuzzyKModes",
    "__version__",
    "assign",
    "automata",
    "cluster",
    "compare",
    "consensus",
    "example",
    "explain",
    "load",
    "membranes",
    "metrics",
    "read",
]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'morula' has no attribute {name!r}")
    home = next((home for home, names in _HOMES.items() if name in names.split()), None)
    globals()[name] = getattr(import_module(f"morula.{home}"), name) if home else import_module(f"morula.{name}")
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
