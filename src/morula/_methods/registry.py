"""The names that `--method` takes."""

from importlib import import_module
from typing import TYPE_CHECKING

from morula.errors import MorulaError

if TYPE_CHECKING:
    from morula._methods.base import Method

# name: (module here, estimator). Imported on use, so that `--help` loads no kernel.
METHODS = {
    "auto": ("auto", "AutoCluster"),
    "dchp": ("dchp", "ConsensusFuzzyKModes"),
    "kmodes": ("kmodes", "KModes"),
    "kprototypes": ("kmodes", "KPrototypes"),
    "latent-class": ("latent_class", "LatentClass"),
    "fuzzy-kmodes": ("fuzzy", "FuzzyKModes"),
    "weighted-fuzzy-kmodes": ("fuzzy", "WeightedFuzzyKModes"),
    "genetic-fuzzy-kmodes": ("fuzzy", "GeneticFuzzyKModes"),
    "intuitionistic-fuzzy-kmodes": ("fuzzy", "IntuitionisticFuzzyKModes"),
    "godel-ca": ("godel", "GodelCA"),
    "sort-godel": ("godel", "SortGodel"),
    "binary-ca": ("godel", "BinaryCA"),
}


def method_named(name: str) -> "type[Method]":
    if name not in METHODS:
        raise MorulaError(f"There is no method {name!r}. The methods are {', '.join(METHODS)}.")
    module, estimator = METHODS[name]
    method: type[Method] = getattr(import_module(f"morula._methods.{module}"), f"{estimator}Method")
    return method
