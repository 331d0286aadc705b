"""What a file says about a column, beside its name and its cells."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

Code: TypeAlias = int | float | str


@dataclass(frozen=True)
class ColumnInfo:
    """From the dictionary of an SPSS, Stata, SAS or ARFF file, or from the further rows of a header."""

    label: str = ""  # what reports show in place of the name, such as the question that Q7 stands for
    question: str = ""  # if the column is one of several under one question,
    option: str = ""  # and then its own part of that question
    value_labels: Mapping[Code, str] = field(default_factory=dict)  # a whole code is an int
    missing_values: tuple[Code, ...] = ()
    kind: Literal["categorical", "ordinal", "numeric"] | None = None  # the level of measurement
    role: Literal["describe", "weight", "out"] | None = None


NO_INFO = ColumnInfo()
