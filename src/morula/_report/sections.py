"""The parts of a summary that only some results have: other k, described columns, and an earlier wave."""

import msgspec

from morula._methods.verdict import Separation

SIGNIFICANCE = 0.05


class Solution(msgspec.Struct):
    """The clusters at one k, in a few figures.

    Attributes
    ----------
    k : int
        The number of clusters.
    log_likelihood : float
        Of its classes, with each column counted once.
    bic : float
        The Bayesian information criterion. Lower is better.
    aic : float
        Akaike's information criterion. Lower is better.
    entropy : float or None
        Relative entropy, from 0 to 1, which is 1 if every row is sure of its cluster. None for one cluster.
    smallest_share : float
        The share of its smallest cluster.
    stability : float or None
        That of its least stable cluster. None for one cluster.
    separation : {"distinct", "continuum", "none"}
        Its verdict.
    shares : list of float
        Each cluster's share.
    """

    k: int
    log_likelihood: float
    bic: float
    aic: float
    entropy: float | None
    smallest_share: float
    stability: float | None
    separation: Separation
    shares: list[float]


class Flow(msgspec.Struct):
    """The rows that are in one cluster of a solution, and in one cluster of the next.

    Attributes
    ----------
    k : int
        The first solution's number of clusters.
    cluster : int
        Their cluster there.
    next_k : int
        The next solution's number of clusters.
    next_cluster : int
        Their cluster there.
    share : float
        Their share of all rows.
    """

    k: int
    cluster: int
    next_k: int
    next_cluster: int
    share: float


class Estimate(msgspec.Struct):
    """A share, a mean or a median among some rows.

    Attributes
    ----------
    base : int
        The number of those rows that have a value, unweighted.
    value : float or None
        None if the base is too small for a figure.
    low : float or None
        The lower end of its 95% interval or, for a median, the lower quartile.
    high : float or None
        The upper end.
    text : str
        The value and its interval, as reports show them.
    """

    base: int
    value: float | None
    low: float | None
    high: float | None
    text: str


class Contrast(msgspec.Struct):
    """A number's mean or median, or one level's share, with all clusters side by side.

    Attributes
    ----------
    statistic : {"share", "mean", "median"}
        What the figures are.
    level : str or None
        The level whose share this is; None for a number.
    overall : Estimate
        Among all rows.
    clusters : list of Estimate
        In each cluster.
    """

    statistic: str
    level: str | None
    overall: Estimate
    clusters: list[Estimate]


class Described(msgspec.Struct):
    """How the clusters differ on a column that they were not made from.

    Attributes
    ----------
    column : str
        The column's name.
    title : str
        What reports call it.
    contrasts : list of Contrast
        Its mean, and its median if it is skewed, or the share of each level. Of two levels, one stands for both.
    p_value : float or None
        Of a test that the clusters do not differ; None if too few clusters have rows enough.
    explained : float
        The share of its variance that lies between the clusters, less what chance gives.
    """

    column: str
    title: str
    contrasts: list[Contrast]
    p_value: float | None
    explained: float

    @property
    def differs(self) -> bool:
        """Whether the test rejects, at the level of 5%, that the clusters are alike."""
        return self.p_value is not None and self.p_value < SIGNIFICANCE


class Move(msgspec.Struct):
    """A share or a mean of one cluster that has changed since the earlier wave, by more than chance.

    Attributes
    ----------
    column : str
        The column's name.
    level : str or None
        The level whose share this is; None for a mean.
    before : float
        The figure in the earlier wave.
    now : float
        The figure in this one.
    effect : float
        Cohen's h for a share, or standard deviations within the cluster for a mean.
    text : str
        The change in words.
    """

    column: str
    level: str | None
    before: float
    now: float
    effect: float
    text: str


class ClusterChange(msgspec.Struct):
    """One cluster in two waves.

    Attributes
    ----------
    number : int
        Its label in both.
    share_before : float
        Its share of the earlier rows.
    share_now : float
        Its share of these.
    status : {"same", "grew", "shrank", "gone"}
        What became of its size. It has grown or shrunk only if chance does not explain the change.
    moves : list of Move
        The greatest changes in its profile.
    """

    number: int
    share_before: float
    share_now: float
    status: str
    moves: list[Move]


class Wave(msgspec.Struct):
    """These rows against those of an earlier model.

    Attributes
    ----------
    agreement : float
        The share of the rows to which the earlier model gives the same cluster as the refit.
    retained : float
        How much the earlier model explains of these rows, as a share of what a new fit does.
    far_share : float
        The share of the rows that are far from every earlier cluster.
    still_fits : bool
        Whether the earlier structure still describes the rows.
    has_profile : bool
        Whether the earlier model holds its clusters' profiles. If not, no moves are listed.
    clusters : list of ClusterChange
        One for each cluster.
    findings : list of str
        All this in a few sentences.
    """

    agreement: float
    retained: float
    far_share: float
    still_fits: bool
    has_profile: bool
    clusters: list[ClusterChange]
    findings: list[str]
