"""`morula.example`: a generated table to try morula on."""

from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np
import polars as pl

from morula._types import Array

_SEGMENT_SHARES = [0.36, 0.28, 0.22, 0.14]  # families, young singles, retired couples, heavy spenders
_FIRST_DAY = np.datetime64("2019-01-01")
_DAYS_OF_TRADE = 2_000
_MIN_AGE = 18
_MISSING_SHARE = 0.03

_AGREEMENT = ["Strongly disagree", "Disagree", "Neither agree nor disagree", "Agree", "Strongly agree"]
# Each segment's mean answer, from 0 to 4.
_STATEMENTS = {
    "Hunts for offers": [3.4, 2.8, 1.6, 0.6],
    "Plans meals": [3.4, 0.6, 2.8, 1.4],
    "Tries new foods": [1.2, 3.0, 0.6, 3.4],
    "Short of time": [2.8, 3.2, 0.4, 2.2],
    "Pays for quality": [1.0, 0.8, 2.6, 3.6],
}
# The share of each segment that ticks the option.
_PLACES = {"Supermarket": [0.9, 0.6, 0.8, 0.4], "Online": [0.5, 0.8, 0.05, 0.7], "Market": [0.1, 0.1, 0.7, 0.6]}


@dataclass(frozen=True)
class _Customers:
    """Draws a cell for each customer, from a list with an entry for each segment."""

    segments: Array
    rng: np.random.Generator

    def pick(self, answers: list[str], odds: list[list[int]]) -> Array:
        running_odds = np.cumsum(odds, axis=1)[self.segments]
        draws = self.rng.random((len(self.segments), 1)) * running_odds[:, -1:]
        picked: Array = np.array(answers)[(draws > running_odds).sum(axis=1)]
        return picked

    def normal(self, means: list[float], spread: float) -> Array:
        drawn: Array = self.rng.normal(np.array(means)[self.segments], spread)
        return drawn

    def poisson(self, means: list[int]) -> Array:
        drawn: Array = self.rng.poisson(np.array(means)[self.segments])
        return drawn


def example(rows: int = 2_000, seed: int = 0, *, survey: bool = False) -> pl.DataFrame:
    """Generate the customers of a made-up shop in four segments, or their answers to a survey.

    Parameters
    ----------
    rows : int, default=2000
        The number of customers.
    seed : int, default=0
        Another seed gives other customers from the same segments.
    survey : bool, default=False
        Whether to give a questionnaire, with worded scales, "Don't know", a tick-all question, bands and prices.

    Returns
    -------
    polars.DataFrame of shape (rows, 12)
        Words and numbers, with an identifier, a date, some missing values, and the outcome `churned`. A survey has
        the outcome `Recommends`.

    Examples
    --------
    >>> import morula
    >>> morula.example(100).columns[:4]
    ['customer_id', 'joined', 'age', 'household']
    """
    rng = np.random.default_rng(seed)
    draw = _Customers(rng.choice(len(_SEGMENT_SHARES), rows, p=_SEGMENT_SHARES), rng)
    return _survey(draw) if survey else _accounts(draw)


def _accounts(draw: _Customers) -> pl.DataFrame:
    rng, rows = draw.rng, len(draw.segments)
    columns = {
        "customer_id": [f"C{number:06}" for number in range(1, rows + 1)],
        "joined": _FIRST_DAY + rng.integers(_DAYS_OF_TRADE, size=rows),
        "age": draw.normal([41, 25, 66, 46], spread=6).clip(_MIN_AGE).round().astype(int),
        "household": draw.pick(["single", "couple", "family"], [[1, 2, 17], [16, 3, 1], [5, 14, 1], [6, 9, 5]]),
        "plan": draw.pick(["Basic", "Plus", "Premium"], [[3, 16, 1], [17, 2, 1], [14, 5, 1], [1, 2, 17]]),
        "channel": draw.pick(["mobile app", "website", "store"], [[3, 15, 2], [17, 2, 1], [1, 2, 17], [9, 9, 2]]),
        "payment": draw.pick(["card", "wallet", "cash"], [[17, 2, 1], [4, 15, 1], [6, 1, 13], [16, 3, 1]]),
        "region": draw.pick(["North", "South", "East", "West"], [[1, 1, 1, 1]] * len(_SEGMENT_SHARES)),
        "monthly_spend": np.exp(draw.normal([4.9, 3.6, 4.1, 5.8], spread=0.3)).round(2),
        "orders": draw.poisson([22, 15, 8, 41]),
        "satisfaction": draw.pick(["low", "medium", "high"], [[2, 11, 7], [8, 9, 3], [1, 6, 13], [2, 5, 13]]),
        "churned": draw.pick(["no", "yes"], [[18, 2], [13, 7], [19, 1], [19, 1]]),
    }
    frame = pl.DataFrame(columns)
    for name in ("age", "satisfaction"):
        is_missing = pl.Series(rng.random(rows) <= _MISSING_SHARE)
        frame = frame.with_columns(frame[name].set(is_missing, None))
    return frame


def _survey(draw: _Customers) -> pl.DataFrame:
    rng, rows = draw.rng, len(draw.segments)
    columns: dict[str, Any] = {"respondent_id": [f"R{number:06}" for number in range(1, rows + 1)]}
    for statement, means in _STATEMENTS.items():
        points = draw.normal(means, spread=0.7).round().clip(0, len(_AGREEMENT) - 1).astype(int)
        columns[statement] = np.where(rng.random(rows) <= _MISSING_SHARE, "Don't know", np.array(_AGREEMENT)[points])

    ticks = np.transpose([rng.random(rows) < np.array(shares)[draw.segments] for shares in _PLACES.values()])
    columns["Shops at"] = [";".join(compress(_PLACES, row)) or "Supermarket" for row in ticks]
    columns["Cooks"] = draw.pick(["Rarely", "Sometimes", "Often"], [[1, 4, 15], [14, 5, 1], [1, 3, 16], [6, 11, 3]])
    age_odds = [[2, 12, 5, 1], [15, 4, 1, 0], [0, 1, 6, 13], [2, 8, 8, 2]]
    columns["Age"] = draw.pick(["18-29", "30-44", "45-64", "65+"], age_odds)
    spend = np.exp(draw.normal([4.9, 3.8, 4.2, 5.4], spread=0.25))
    columns["Weekly spend"] = [f"${amount:.0f}" for amount in spend]
    columns["Store"] = draw.pick(["North", "South", "East", "West"], [[1, 1, 1, 1]] * len(_SEGMENT_SHARES))
    columns["Recommends"] = draw.pick(["No", "Yes"], [[6, 14], [11, 9], [3, 17], [7, 13]])
    return pl.DataFrame(columns)
