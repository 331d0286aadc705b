"""One column by cluster, as plain data. A list of length k + 1 has all rows first, and then each cluster."""

import msgspec

from morula._report.number_style import NumberStyle


class LevelFigures(msgspec.Struct):
    """One level of a category, or one range of a number.

    Attributes
    ----------
    level : str
        The level in full.
    shares : list of float or None, of length k + 1
        Its weighted share of those who answered; None where the base is too small.
    effects : list of float, of length k
        Each cluster against all rows, as Cohen's h; 0 where there is no share.
    """

    level: str
    shares: list[float | None]
    effects: list[float]


class NumberFigures(msgspec.Struct):
    """The figures of a number or a rating, each of length k + 1 and None where the base is too small.

    Attributes
    ----------
    means : list of float or None
        Weighted. Ranked words count from 1.
    deviations : list of float or None
        Standard deviations.
    quantiles : list of list of float or None
        At 5%, 25%, 50%, 75% and 95%, each with a figure for each group. An outcome has none.
    effects : list of float, of length k
        Each cluster's mean against that of all rows, in standard deviations.
    rank_effects : list of float, of length k
        Likewise for the mean rank.
    is_skewed : bool
        Whether reports lead with the median.
    style : NumberStyle
        How reports write these numbers.
    """

    means: list[float | None]
    deviations: list[float | None]
    quantiles: list[list[float | None]]
    effects: list[float]
    rank_effects: list[float]
    is_skewed: bool
    style: NumberStyle


class Crosstab(msgspec.Struct):
    """One column by cluster.

    Attributes
    ----------
    column : str
        The column's name.
    bases : list of int, of length k + 1
        How many answered, unweighted. For an outcome, among the rows that did not steer.
    weighted_bases : list of float, of length k + 1
        The sum of their weights.
    effective_bases : list of float, of length k + 1
        Kish's (Σw)² / Σw², on which intervals and tests rest.
    blank_shares : list of float, of length k + 1
        The weighted share of all the group's rows that has no answer.
    levels : list of LevelFigures
        In their own order. Past 200, the rarest share a last one. A tick box has only "ticked".
    number : NumberFigures or None
        For a number or a rating.
    """

    column: str
    bases: list[int]
    weighted_bases: list[float]
    effective_bases: list[float]
    blank_shares: list[float]
    levels: list[LevelFigures]
    number: NumberFigures | None
