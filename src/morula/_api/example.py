"""A generated table to try morula on."""

import numpy as np
import polars as pl

from morula._types import Array

_SHARES = [0.36, 0.28, 0.22, 0.14]


def example(rows: int = 2_000, seed: int = 0) -> pl.DataFrame:
    """Customers of a made-up shop, in four segments, with an identifier, a date and some blanks."""
    rng = np.random.default_rng(seed)
    segment = rng.choice(len(_SHARES), rows, p=_SHARES)

    def answers(options: list[str], *odds: list[int]) -> Array:
        running = np.cumsum(odds, axis=1)[segment]
        picked: Array = np.array(options)[(rng.random((rows, 1)) * running[:, -1:] > running).sum(axis=1)]
        return picked

    def around(*means: float, spread: float) -> Array:
        drawn: Array = rng.normal(np.array(means)[segment], spread)
        return drawn

    frame = pl.DataFrame(
        {
            "customer_id": [f"C{number:06}" for number in range(1, rows + 1)],
            "joined": np.datetime64("2019-01-01") + rng.integers(2_000, size=rows),
            "age": around(41, 25, 66, 46, spread=6).clip(18).round().astype(int),
            "household": answers(["single", "couple", "family"], [1, 2, 17], [16, 3, 1], [5, 14, 1], [6, 9, 5]),
            "plan": answers(["Basic", "Plus", "Premium"], [3, 16, 1], [17, 2, 1], [14, 5, 1], [1, 2, 17]),
            "channel": answers(["mobile app", "website", "store"], [3, 15, 2], [17, 2, 1], [1, 2, 17], [9, 9, 2]),
            "payment": answers(["card", "wallet", "cash"], [17, 2, 1], [4, 15, 1], [6, 1, 13], [16, 3, 1]),
            "region": answers(["North", "South", "East", "West"], *[[1, 1, 1, 1]] * 4),
            "monthly_spend": np.exp(around(4.9, 3.6, 4.1, 5.8, spread=0.3)).round(2),
            "orders": rng.poisson(np.array([22, 15, 8, 41])[segment]),
            "satisfaction": answers(["low", "medium", "high"], [2, 11, 7], [8, 9, 3], [1, 6, 13], [2, 5, 13]),
            "churned": answers(["no", "yes"], [18, 2], [13, 7], [19, 1], [19, 1]),
        }
    )
    return frame.with_columns(
        pl.when(pl.Series(rng.random(rows) > 0.03)).then(name).alias(name) for name in ("age", "satisfaction")
    )
