"""Checking a method's options against their annotations, and the annotations that several methods share.

An option is a field of a dataclass. Its annotation is one of these, or a union of them:

- `Annotated[int, Meta(ge=1)]` or `Annotated[float, Meta(gt=1, le=20)]`, for a number in a range;
- `Literal["a", "b"]`, `bool`, `None` or a class;
- `Annotated[Any, Accepts(test, description)]`, for what msgspec cannot express;
- `Any`, for what can only be checked against the table, such as names of columns.
"""

import dataclasses
import reprlib
from collections.abc import Callable
from functools import cache, partial
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NamedTuple, TypeAlias, Union, get_args, get_origin

import msgspec
import numpy as np
from msgspec import Meta

from morula.errors import MorulaError

PositiveInt: TypeAlias = Annotated[int, Meta(ge=1)]
TwoOrMore: TypeAlias = Annotated[int, Meta(ge=2)]
Probability: TypeAlias = Annotated[float, Meta(ge=0, le=1)]
Tolerance: TypeAlias = Annotated[float, Meta(ge=0, le=1)]
FuzzyExponent: TypeAlias = Annotated[float, Meta(gt=1, le=20)]
Missing: TypeAlias = Literal["ignore", "category"]
Encoding: TypeAlias = Literal["quantised", "exact"]
NJobs: TypeAlias = PositiveInt | Annotated[int, Meta(le=-1)] | None
RandomState: TypeAlias = Annotated[int, Meta(ge=0)] | np.random.RandomState | np.random.Generator | None

# The functions and commands call these options `k` and `seed`, so a message also says what they are.
_SUBJECTS = {"n_clusters": "The number of clusters (`n_clusters`)", "random_state": "The seed (`random_state`)"}


class Accepts(NamedTuple):
    """A test of an option's value, and the words that follow "must be" when it fails."""

    test: Callable[[Any], bool]
    description: str


def check_options(options: Any) -> None:
    """Refuse the first field of a dataclass whose value its annotation does not allow."""
    options_class: type = type(options)
    for name, alternatives in _alternatives_by_option(options_class).items():
        value = getattr(options, name)
        if isinstance(value, np.generic):
            value = value.item()
        if not any(alternative.test(value) for alternative in alternatives):
            allowed = _either([alternative.description for alternative in alternatives])
            subject = _SUBJECTS.get(name, f"`{name}`")
            raise MorulaError(f"{subject} must be {allowed}, not {reprlib.repr(value)}.")


@cache
def _alternatives_by_option(options_class: type) -> dict[str, list[Accepts]]:
    fields = dataclasses.fields(options_class)
    return {field.name: _alternatives(field.type) for field in fields if field.type is not Any}


def _alternatives(annotation: Any) -> list[Accepts]:
    """One for each member of a union, since msgspec takes no union of two classes, or of two ranges."""
    is_union = get_origin(annotation) in (Union, UnionType)
    members = get_args(annotation) if is_union else (annotation,)
    return [_alternative(member) for member in members]


def _alternative(annotation: Any) -> Accepts:
    if annotation is NoneType:
        return Accepts(lambda value: value is None, "None")
    if get_origin(annotation) is Annotated and isinstance(accepts := get_args(annotation)[1], Accepts):
        return accepts
    # msgspec analyses a struct's annotations once, but a bare annotation on every call.
    struct = msgspec.defstruct("Option", [("value", annotation)])
    return Accepts(partial(_converts, struct), _describe(annotation))


def _converts(struct: type[msgspec.Struct], value: Any) -> bool:
    try:
        msgspec.convert({"value": value}, struct)
    except msgspec.ValidationError:
        return False
    return True


def _describe(annotation: Any) -> str:
    if get_origin(annotation) is Literal:
        return "one of " + ", ".join(map(repr, get_args(annotation)))
    if get_origin(annotation) is Annotated:
        number_type, bounds = get_args(annotation)
        noun = "a whole number" if number_type is int else "a number"
        return f"{noun} {_describe_range(bounds)}"
    return f"a {annotation.__name__}"


def _describe_range(bounds: Meta) -> str:
    if bounds.gt is not None:
        return f"above {bounds.gt:,g} and at most {bounds.le:,g}"
    if bounds.ge is None:
        return f"from {bounds.le:,g} down"
    if bounds.le is None:
        return f"from {bounds.ge:,g} up"
    return f"from {bounds.ge:,g} to {bounds.le:,g}"


def _either(phrases: list[str]) -> str:
    if len(phrases) == 1:
        return phrases[0]
    return f"{', '.join(phrases[:-1])} or {phrases[-1]}"
