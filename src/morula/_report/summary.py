"""Everything that is said about a clustering, as plain data in the user's own values."""

from itertools import groupby
from statistics import median

import msgspec

STABLE, FAIRLY_STABLE = 0.75, 0.6


class Trait(msgspec.Struct):
    column: str
    label: str  # a few words, for the cluster's name
    text: str
    effect: float  # Cohen's h for a share, or standard deviations for a mean
    share: float | None = None
    overall: float | None = None


class ShownRow(msgspec.Struct):
    place: str
    cluster: int
    confidence: float
    cells: dict[str, str]


class Cluster(msgspec.Struct):
    number: int
    name: str
    rows: int
    share: float  # by weight
    confidence: float
    stability: float | None
    traits: list[Trait]
    described: list[Trait]
    rule: str
    precision: float
    coverage: float
    typical: ShownRow | None

    @property
    def steadiness(self) -> str:
        if self.stability is None:
            return "not tested"
        return (
            "stable" if self.stability >= STABLE else "fairly stable" if self.stability >= FAIRLY_STABLE else "unstable"
        )


class Measure(msgspec.Struct):
    """One number's mean, or one level's share, in each cluster."""

    column: str
    level: str | None
    values: list[float | None]
    overall: float | None
    effects: list[float]
    shown: list[str]  # overall first


class ColumnUse(msgspec.Struct):
    name: str
    kind: str
    role: str
    treatment: str
    blank_share: float | None
    strength: float | None


class KCurve(msgspec.Struct):
    k: list[int]
    gain: list[float]
    score: list[float]
    runner_up: int | None


class Summary(msgspec.Struct):
    title: str
    method: str
    rows: int
    structure: bool
    clusters: list[Cluster]
    columns: list[ColumnUse]
    measures: list[Measure]  # the most telling columns first
    points: list[tuple[float, float, int]]
    doubtful: list[ShownRow]
    unsure_share: float
    curve: KCurve | None
    truth: dict[str, float] | None
    notes: list[str]
    note_kinds: list[str]  # one for each note
    weighted: bool
    sampled_rows: int | None
    command: str
    seed: int | None
    version: str

    @property
    def k(self) -> int:
        return len(self.clusters)

    @property
    def drivers(self) -> list[ColumnUse]:
        driving = [column for column in self.columns if column.role == "fit" and (column.strength or 0) >= 0.01]
        return sorted(driving, key=lambda column: -(column.strength or 0))

    @property
    def headline(self) -> str:
        if not self.structure:
            return f"No cluster structure in {self.rows:,} rows"
        return f"{self.k} cluster{'s' * (self.k > 1)} in {self.rows:,} rows"

    @property
    def trust(self) -> str:
        """How far to rely on the clusters, in a sentence or two."""
        if not self.structure:
            found = "The rows form no groups that chance or one single cloud would not give."
            return (
                found
                if self.k == 1
                else f"{found} The {self.k} groups below are an arbitrary cut: do not build on them."
            )
        tested = [cluster for cluster in self.clusters if cluster.stability is not None]
        shaky = [str(cluster.number) for cluster in tested if cluster.steadiness == "unstable"]
        if not tested:
            return "With one cluster there is nothing to compare."
        if not shaky:
            firmly = all(cluster.steadiness == "stable" for cluster in tested)
            back = "came back" if firmly else "came back, some with shifted edges,"
            verdict = "Stable" if firmly else "Fairly stable"
            return f"{verdict}: the clusters {back} when half of the rows were clustered afresh."
        verdict = "Unstable" if 2 * len(shaky) > len(tested) else "Partly stable"
        which = f"cluster{'s' * (len(shaky) > 1)} {', '.join(shaky)}"
        return f"{verdict}: {which} changed when half of the rows were clustered afresh. Treat those as tentative."


_HEAT_LEVELS = 3


def heat_rows(summary: Summary) -> list[list[Measure]]:
    """By column, its most telling measures. Of two levels, one says all."""
    by_column = [list(group) for _, group in groupby(summary.measures, lambda measure: measure.column)]
    return [
        [
            m
            for at, m in enumerate(own[: min(_HEAT_LEVELS, max(1, len(own) - 1))])
            if not at or max(map(abs, m.effects)) > 0.3
        ]
        for own in by_column
    ]


def map_centres(summary: Summary) -> dict[int, tuple[float, float]]:
    by_cluster = groupby(sorted(summary.points, key=lambda point: point[2]), lambda point: point[2])
    grouped = {number: list(zip(*points, strict=True)) for number, points in by_cluster}
    return {number: (median(xs), median(ys)) for number, (xs, ys, _) in grouped.items()}
