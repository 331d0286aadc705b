"""The names that `method=` takes."""

from importlib import import_module
from typing import TYPE_CHECKING

from morula.errors import MorulaError

if TYPE_CHECKING:
    from morula._methods.base import Method

# name: (module in this package, estimator). The method's class is the estimator's name with "Method" after it.
# Modules are imported on use, so that `--help` loads no kernel.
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
    """Import and return the class of a method."""
    if name not in METHODS:
        raise MorulaError(f"There is no method {name!r}. The methods are {', '.join(METHODS)}.")
    module_name, estimator_name = METHODS[name]
    module = import_module(f"morula._methods.{module_name}")
    method: type[Method] = getattr(module, f"{estimator_name}Method")
    return method
