"""Generated surveys: a battery of rating items, with segments and with what disturbs them in real ones."""

import numpy as np
import polars as pl
from sklearn.cluster import KMeans

DESIGNS = ["plain", "level", "own spread and shift", "drop-outs", "all of them"]


def planted_survey(design, seed, rows=1200, items=18, points=7, k=4):
    """The answers, with NaN for none; the same as a frame, as a survey would export it; and the true segments."""
    rng = np.random.default_rng([seed, 3])
    truth = rng.integers(k, size=rows)
    patterns = rng.normal(0, 0.55 * (18 / items) ** 0.5, (k, items))
    if design == "level":
        patterns = 0.4 * patterns + np.linspace(-1.3, 1.3, k)[:, None]
    opinions = rng.normal(0, 0.3, items) + patterns[truth] + rng.normal(0, 0.8, (rows, items))
    if design in ("own spread and shift", "all of them"):
        opinions = opinions * rng.lognormal(0, 0.5, (rows, 1)) + rng.normal(0, 0.7, (rows, 1))
    answers = np.clip(np.rint((points + 1) / 2 + opinions * (points - 1) / 5), 1, points)
    if design in ("drop-outs", "all of them"):
        answers[rng.random(rows) < 0.25, items // 2 :] = np.nan
    cells = answers.copy()
    if design == "all of them":
        is_refused = rng.random(answers.shape) < 0.03
        cells[is_refused] = 99
        answers[is_refused] = np.nan
    frame = pl.DataFrame({f"q{item + 1}": column for item, column in enumerate(cells.T)}, nan_to_null=True)
    return answers, frame.cast(pl.Int64), truth


def k_means_labels(answers, k):
    """What an analyst would try: k-means on the answers as they are, and standardised within each row."""
    spreads = np.maximum(np.nanstd(answers, axis=1, keepdims=True), 0.3)
    standardised = (answers - np.nanmean(answers, axis=1, keepdims=True)) / spreads
    filled = [np.where(np.isnan(X), np.nanmean(X, axis=0), X) for X in (answers, standardised)]
    return [KMeans(k, n_init=10, random_state=0).fit_predict(X) for X in filled]
