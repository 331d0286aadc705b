"""Every public name has a numpydoc docstring that matches its signature. The examples run as doctests."""

import inspect
import re

import pytest

import morula
from morula._api.explanation import Explanation
from morula._api.result import Result
from morula._model.model import Model
from morula._report.comparison import Comparison
from morula._report.drift import Assignment

MODULES = [morula, morula.metrics, morula.membranes, morula.automata]
RETURNED = [Explanation, Result, Model, Assignment, Comparison]  # users get these, and never make one


def is_ours(thing):
    return (inspect.isclass(thing) or inspect.isroutine(thing)) and thing.__module__.startswith("morula.")


EXPORTED = {
    f"{module.__name__}.{name}": getattr(module, name)
    for module in MODULES
    for name in module.__all__
    if is_ours(getattr(module, name))
}
NAMED = EXPORTED | {cls.__name__: cls for cls in RETURNED}
MEMBERS = [
    (f"{name}.{member_name}", member)
    for name, cls in NAMED.items()
    if inspect.isclass(cls)
    for member_name, member in inspect.getmembers(cls)
    if not member_name.startswith("_")
]
# scikit-learn adds the routing of metadata to each class, with docstrings of its own.
METHODS = {
    member.__qualname__: member
    for name, member in MEMBERS
    if (inspect.isfunction(member) or inspect.ismethod(member)) and is_ours(member) and not name.endswith("_request")
}
FUNCTIONS = {name: thing for name, thing in EXPORTED.items() if not inspect.isclass(thing)} | METHODS
CALLED = {
    name: thing for name, thing in EXPORTED.items() if not inspect.isclass(thing) or not issubclass(thing, Exception)
}
CALLED |= METHODS


def sections(thing):
    _, *parts = re.split(r"^(\w[\w ]*)\n-{3,}\n", inspect.cleandoc(thing.__doc__ or ""), flags=re.MULTILINE)
    return dict(zip(parts[::2], parts[1::2], strict=True))


def entries(section):
    """By name, the line of types and the description."""
    found = re.findall(r"^\*{0,2}(\w+) : (.*(?:\\\n.*)*)\n((?:(?: {4}.*)?\n)*)", section + "\n", flags=re.MULTILINE)
    return {name: (types, description.strip()) for name, types, description in found}


@pytest.mark.parametrize("name", CALLED)
def test_the_parameters_section_matches_the_signature(name):
    parameters = [one for one in inspect.signature(CALLED[name]).parameters.values() if one.name != "self"]
    documented = entries(sections(CALLED[name]).get("Parameters", ""))
    assert sorted(documented) == sorted(parameter.name for parameter in parameters)
    for parameter in parameters:
        types, description = documented[parameter.name]
        assert description, parameter.name
        if parameter.default is not parameter.empty and "factory" not in repr(parameter.default):
            written = re.search(r"default=(.+)$", types)
            assert written, parameter.name
            assert eval(written[1]) == parameter.default, parameter.name


@pytest.mark.parametrize("name", CALLED)
def test_no_option_hides_in_keywords(name):
    """Only `cluster` has any: the options of the method that it is given."""
    kinds = [parameter.kind for parameter in inspect.signature(CALLED[name]).parameters.values()]
    assert (inspect.Parameter.VAR_KEYWORD in kinds) == (name == "morula.cluster")


@pytest.mark.parametrize("name", FUNCTIONS)
def test_results_are_described(name):
    returns_nothing = inspect.signature(FUNCTIONS[name]).return_annotation in (None, "None")
    assert returns_nothing or {"Returns", "Yields"} & set(sections(FUNCTIONS[name]))


@pytest.mark.parametrize("name", NAMED)
def test_there_is_an_example(name):
    assert ">>> " in sections(NAMED[name]).get("Examples", "")


def test_every_public_property_says_what_it_is():
    properties = [(name, getattr(member, "fget", None) or getattr(member, "func", None)) for name, member in MEMBERS]
    ours = [(name, getter) for name, getter in properties if getter is not None and is_ours(getter)]
    assert len(ours) > 20
    assert [name for name, getter in ours if not getter.__doc__] == []
