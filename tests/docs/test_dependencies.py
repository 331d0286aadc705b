"""The declared dependencies are the imported ones."""

import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]


def names_of(requirements):
    return {re.match(r"[\w-]+", requirement)[0].lower() for requirement in requirements}


def imported_distributions():
    modules = set()
    for path in (ROOT / "src").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                modules |= {alias.name.partition(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                modules.add(node.module.partition(".")[0])
    distributions = packages_distributions()
    outside = modules - {"morula", *sys.stdlib_module_names}
    return {distributions[module][0].lower().replace("_", "-") for module in outside}


def test_what_is_imported_is_declared_and_the_other_way_round():
    extras = PROJECT["optional-dependencies"]
    optional = re.fullmatch(r"morula\[(.*)\]", *extras["all"])[1].split(",")
    assert set(optional) == set(extras) - {
        "all",
        "dev",
        "peers",
        "stata",
        "sas",
    }  # the last two are other names of spss
    declared = names_of(PROJECT["dependencies"]).union(*(names_of(extras[name]) for name in optional))
    # pandas is imported only for a user who passed a frame of it, deltalake only by polars, and tomli-w by msgspec.
    assert imported_distributions() ^ declared == {"pandas", "deltalake", "tomli-w"}
