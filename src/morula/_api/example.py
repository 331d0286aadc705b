"""`morula.example`: a generated table to try morula on."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from morula._types import Array

_SEGMENT_SHARES = [0.36, 0.28, 0.22, 0.14]  # families, young singles, retired couples, heavy spenders
_FIRST_DAY = np.datetime64("2019-01-01")
_DAYS_OF_TRADE = 2_000
_MIN_AGE = 18
_MISSING_SHARE = 0.03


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


def example(rows: int = 2_000, seed: int = 0) -> pl.DataFrame:
    """Generate the customers of a made-up shop, in four segments.

    Parameters
    ----------
    rows : int, default=2000
        The number of customers.
    seed : int, default=0
        Another seed gives other customers from the same segments.

    Returns
    -------
    polars.DataFrame of shape (rows, 12)
        Words and numbers, with an identifier, a date, some missing values, and the outcome `churned`.

    Examples
    --------
    >>> import morula
    >>> morula.example(100).columns[:4]
    ['customer_id', 'joined', 'age', 'household']
    """
    rng = np.random.default_rng(seed)
    draw = _Customers(rng.choice(len(_SEGMENT_SHARES), rows, p=_SEGMENT_SHARES), rng)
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
