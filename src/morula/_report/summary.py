"""Everything that is said about a clustering, as plain data in the user's own values."""

from typing import Literal, TypeAlias

import msgspec

from morula._messages import NoteKind
from morula._methods.verdict import Separation
from morula._report.crosstab import Crosstab
from morula._report.sections import Described, Flow, Solution, Wave
from morula._report.titles import brief
from morula._report.wording import counted

# Thresholds on a cluster's mean Jaccard overlap with its best match in refits.
MIN_STABLE_JACCARD = 0.75
MIN_FAIRLY_STABLE_JACCARD = 0.6

LOW_CONFIDENCE = 0.6  # a row below this counts towards `Summary.unsure_share`

_MIN_DRIVER_STRENGTH = 0.01  # a weaker column is not said to drive the clusters

StabilityLevel: TypeAlias = Literal["not tested", "stable", "fairly stable", "unstable"]
VerdictLevel: TypeAlias = Literal["no structure", "not tested", "stable", "fairly stable", "partly stable", "unstable"]


class Trait(msgspec.Struct):
    """One way in which a cluster differs from the whole table.

    Attributes
    ----------
    column : str
        The column's name.
    heading : str
        What the text calls the column, or the question that the column is a tick box of.
    label : str
        A few words, for the cluster's name.
    text : str
        The difference with its figures. It starts with the heading.
    effect : float
        Cohen's h for a share, or standard deviations for a number.
    statistic : {"share", "mean", "median"}
        What the figures are. A share is of those who answered, unless it is that of blanks.
    value : float
        The cluster's figure.
    overall : float
        That of all rows.
    base : int
        The number of the cluster's rows behind its figure, unweighted.
    share : float or None
        `value`, if it is a share.
    """

    column: str
    heading: str
    label: str
    text: str
    effect: float
    statistic: str
    value: float
    overall: float
    base: int
    share: float | None = None


class ShownRow(msgspec.Struct):
    """A row of the table that the report quotes.

    Attributes
    ----------
    place : str
        Its location in the input, such as "line 34".
    cluster : int
        Its cluster's number.
    confidence : float
        Its membership of that cluster, from 0 to 1.
    cells : dict of str to str
        A few of its values as text, by column.
    """

    place: str
    cluster: int
    confidence: float
    cells: dict[str, str]


class Cluster(msgspec.Struct):
    """The description of one cluster.

    Attributes
    ----------
    number : int
        From 0.
    label : str
        What reports refer to it by: its number or, in `explain`, the user's own label.
    name : str
        Its description, unless it was renamed or has the user's own label.
    description : str
        The traits that tell it from the other clusters, in a few words.
    rows : int
        Its number of rows, unweighted.
    share : float
        Its share of the weight of all labelled rows.
    confidence : float
        The weighted mean confidence of its rows.
    stability : float or None
        Its mean Jaccard overlap with its best match in refits on half of the rows; None if it was not tested.
    traits : list of Trait
        What sets it apart among the columns that were clustered on, strongest first.
    described : list of Trait
        What sets it apart among the columns that were only described, strongest first.
    rule : str
        A few conditions that pick out its rows; empty if there is none, and then every row passes.
    rule_sql : str
        The rule as a SQL condition on the input's columns.
    precision : float
        Of the weight that passes the rule, the share that is in the cluster.
    coverage : float
        Of the cluster's weight, the share that passes the rule.
    typical : ShownRow or None
        The row that differs least from its others, in blanks too.
    """

    number: int
    label: str
    name: str
    description: str
    rows: int
    share: float
    confidence: float
    stability: float | None
    traits: list[Trait]
    described: list[Trait]
    rule: str
    rule_sql: str
    precision: float
    coverage: float
    typical: ShownRow | None

    @property
    def stability_level(self) -> StabilityLevel:
        """The cluster's stability in a word or two."""
        if self.stability is None:
            return "not tested"
        if self.stability >= MIN_STABLE_JACCARD:
            return "stable"
        if self.stability >= MIN_FAIRLY_STABLE_JACCARD:
            return "fairly stable"
        return "unstable"


class ColumnUse(msgspec.Struct):
    """What was done with one column.

    Attributes
    ----------
    name : str
        The column's name.
    kind : str
        What it was read as, such as "categorical" or "date".
    role : {"fit", "describe", "truth", "examples", "outcome", "weight", "out"}
        What it was used for.
    treatment : str
        Its preprocessing, or why it was not clustered on, in words.
    blank_share : float or None
        The weighted share of its cells that are missing; None if it was not profiled.
    strength : float or None
        The share of the entropy of the labels that it removes, from 0 to 1; None if it was not profiled.
    label : str
        Its question or other label, in full; empty if it has none.
    title : str
        What reports call it: its label or its name, shortened.
    question : str
        For a tick box, what reports call its question; else empty.
    option : str
        For one of several columns under a question, its own part of that; else empty.
    block : str
        In full, the heading of the tick boxes or the battery that it is shown with; empty if it stands alone.
    is_tick_box : bool
        Whether its levels are ticked and not ticked.
    """

    name: str
    kind: str
    role: str
    treatment: str
    blank_share: float | None
    strength: float | None
    label: str
    title: str
    question: str
    option: str
    block: str
    is_tick_box: bool

    @property
    def heading(self) -> str:
        """What it stands under in a report: its question if it is a tick box, and else its title."""
        return self.question or self.title

    @property
    def full_title(self) -> str:
        """Its label and its name, uncut."""
        return f"{self.label} ({self.name})" if self.label and self.label != self.name else self.name


class KCurve(msgspec.Struct):
    """The evidence by which the number of clusters was chosen.

    Attributes
    ----------
    k : list of int
        The numbers of clusters that were tried, from 2.
    gain : list of float
        What the k-th cluster adds to the log likelihood of a row.
    score : list of float
        The lead of that gain over later ones.
    agreement : list of float
        How well fits to different parts of the rows agree at that k, as a mean adjusted Rand index.
    runner_up : int or None
        The second choice of k.
    """

    k: list[int]
    gain: list[float]
    score: list[float]
    agreement: list[float]
    runner_up: int | None


class Summary(msgspec.Struct):
    """All that the text, the page and the plots of a result show.

    Attributes
    ----------
    title : str
        The name of the input.
    method : str
        Where the labels came from.
    rows : int
        The number of rows in the table.
    structure : bool
        False when the table shows no cluster structure.
    separation : {"distinct", "continuum", "none"}
        Whether the clusters are distinct groups, useful cuts through a continuum, or cuts through noise.
    cautions : list of str
        A sentence for each cluster that mostly follows blanks or the use of a scale.
    rated : list of str
        The rating items in which each row's level and spread were set apart from the pattern of its answers.
    clusters : list of Cluster
        One for each cluster, by number.
    columns : list of ColumnUse
        One for each column of the table, and one for each option of a multi-select column.
    crosstabs : list of Crosstab
        One for each column that was clustered on or described, in the table's order.
    described : list of Described
        The columns that were only described, side by side, with those that differ most first.
    outcome : Described or None
        Likewise for an outcome, among the rows that did not steer the fit.
    points : list of (float, float, int)
        For a sample of rows, x and y on a flat map, each from 0 to 1, and the cluster.
    doubtful : list of ShownRow
        The rows of least confidence.
    unsure_share : float
        The weighted share of rows whose confidence is below 0.6.
    curve : KCurve or None
        How k was chosen; None if it was given.
    truth : dict of str to float, or None
        Indices of agreement with the known labels, if there are any.
    notes : list of str
        What the user should know about the input and the fit.
    note_kinds : list of str
        The kind of each note, such as "left_out".
    weighted : bool
        Whether the rows have weights.
    sampled_rows : int or None
        The size of the sample that the search used, if it did not use all rows.
    quantile_rows : int or None
        The size of the sample behind medians and quartiles, if they are not of all rows.
    command : str
        The call or command that made the result.
    seed : int or None
        The seed, if it was an integer.
    version : str
        The version of morula.
    is_explained : bool
        Whether the labels are the user's own.
    is_k_chosen : bool
        Whether morula chose the number of clusters.
    evidence : list of str
        For a continuum or no structure, the figures behind that verdict.
    advice : list of str
        What to try next in those cases.
    guide : str
        What the clusters were made to follow, such as "the examples"; empty if the columns alone made them.
    edits : list of str
        A sentence for each step from the first result to this one.
    solutions : list of Solution
        One for each k of the ladder. Empty until `Result.solutions`, `to_dict` or a report has needed them.
    flows : list of Flow
        How the rows go from each of those solutions to the next.
    wave : Wave or None
        How the clusters have moved, if they were refitted from an earlier model.

    Examples
    --------
    >>> import morula
    >>> summary = morula.cluster(morula.example(200).select("plan", "channel", "age"), 2).summary
    >>> summary.k, summary.rows
    (2, 200)
    """

    title: str
    method: str
    rows: int
    structure: bool
    separation: Separation
    cautions: list[str]
    rated: list[str]
    clusters: list[Cluster]
    columns: list[ColumnUse]
    crosstabs: list[Crosstab]
    described: list[Described]
    outcome: Described | None
    points: list[tuple[float, float, int]]
    doubtful: list[ShownRow]
    unsure_share: float
    curve: KCurve | None
    truth: dict[str, float] | None
    notes: list[str]
    note_kinds: list[NoteKind]
    weighted: bool
    sampled_rows: int | None
    quantile_rows: int | None
    command: str
    seed: int | None
    version: str
    is_explained: bool
    is_k_chosen: bool
    evidence: list[str] = []
    advice: list[str] = []
    guide: str = ""
    edits: list[str] = []
    solutions: list[Solution] = []
    flows: list[Flow] = []
    wave: Wave | None = None

    @property
    def k(self) -> int:
        """The number of clusters."""
        return len(self.clusters)

    @property
    def drivers(self) -> list[ColumnUse]:
        """The columns that were clustered on and say something about a row's cluster, strongest first.

        Of the tick boxes of one question, the strongest stands for all.
        """
        clustered_on = [column for column in self.columns if column.role == "fit"]
        drivers: dict[str, ColumnUse] = {}
        for column in sorted(clustered_on, key=_strength, reverse=True):
            if _strength(column) >= _MIN_DRIVER_STRENGTH:
                drivers.setdefault(column.heading, column)
        return list(drivers.values())

    @property
    def is_arbitrary(self) -> bool:
        """Whether the clusters follow nothing: neither structure in the columns, nor anything that the user gave."""
        return not self.structure and not self.guide

    @property
    def headline(self) -> str:
        """The result in one line, such as "4 clusters in 2,000 rows"."""
        if self.is_arbitrary:
            return f"No cluster structure in {counted(self.rows, 'row')}"
        return f"{counted(self.k, 'cluster')} in {counted(self.rows, 'row')}"

    @property
    def finding(self) -> str:
        """`separation` in a sentence or two. Empty for one cluster, and for no structure, of which `trust` tells."""
        if self.k == 1 or self.is_arbitrary:
            return ""
        if not self.structure:
            return f"The columns form no groups of their own. The clusters are cuts that follow {self.guide}."
        if self.separation == "distinct":
            return "Distinct groups: few rows lie between one cluster and the next."
        return (
            "A continuum: the columns go together, but the rows form no separate groups. "
            "The clusters are useful cuts through it, with many rows near a border."
        )

    @property
    def adjustment(self) -> str:
        """What was done about the use of a scale, in a sentence. Empty if nothing was."""
        if not self.rated:
            return ""
        return (
            f"Scale use was modelled: in {len(self.rated):,} rating items, how high and how widely each person rates "
            "was set apart from the pattern of their answers."
        )

    @property
    def verdict_level(self) -> VerdictLevel:
        """How far to rely on the clusters, as one of a few fixed values. `trust` puts it into sentences."""
        if self.is_arbitrary:
            return "no structure"
        levels = [cluster.stability_level for cluster in self.clusters if cluster.stability is not None]
        if not levels:
            return "not tested"
        if 2 * levels.count("unstable") > len(levels):
            return "unstable"
        if "unstable" in levels:
            return "partly stable"
        if "fairly stable" in levels:
            return "fairly stable"
        return "stable"

    @property
    def trust(self) -> str:
        """Whether the clusters come back in refits, in a sentence or two. It says nothing of their separation."""
        level = self.verdict_level
        when_refitted = "when half of the rows were clustered afresh"
        if self.is_explained:
            when_refitted = "when morula clustered half of the rows by itself"
        match level:
            case "no structure":
                no_groups = "The columns have no more to do with each other than chance would give."
                if self.k == 1:
                    return no_groups
                return f"{no_groups} The {self.k} groups below are an arbitrary cut: do not build on them."
            case "not tested" if self.k > 1 and self.guide:
                return "Stability was not tested: the columns alone would not give these clusters again."
            case "not tested":
                return "With one cluster there is nothing to compare."
            case "stable":
                return f"Stable: the clusters came back {when_refitted}."
            case "fairly stable":
                return f"Fairly stable: the clusters came back, some with shifted edges, {when_refitted}."
            case "partly stable" | "unstable":
                unstable = [brief(cluster.label) for cluster in self.clusters if cluster.stability_level == "unstable"]
                them = "those" if len(unstable) > 1 else "it"
                which = f"{_cluster_or_clusters(len(unstable))} {', '.join(unstable)}"
                return f"{level.capitalize()}: {which} changed {when_refitted}. Treat {them} as tentative."


def _strength(column: ColumnUse) -> float:
    return column.strength or 0


def _cluster_or_clusters(count: int) -> str:
    return "clusters" if count > 1 else "cluster"
