"""One factor at a time around 30,000 x 20 codes of 6 levels with k = 8, on two cores."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import morula
from benchmarks import peers
from benchmarks.pages import table
from benchmarks.tables import as_words, mixed_frame, planted_codes, planted_numbers
from benchmarks.timing import seconds, timed, times
from morula._methods.registry import METHODS

_BASE = {"rows": 30_000, "columns": 20, "levels": 6, "k": 8}
_CHANGES = [
    *({}, {"rows": 300}, {"rows": 3_000_000}, {"columns": 5}, {"columns": 1_000}, {"levels": 2}, {"levels": 5_000}),
    *({"k": 2}, {"k": 200}, {"form": "blanks"}, {"form": "weights"}, {"form": "pandas strings"}),
    *({"form": "pandas strings", "rows": 300}, {"form": "pandas strings", "rows": 1_000_000}, {"form": "CSV file"}),
]
_PATIENCE = 0.3


def _ratio(ours, theirs):
    return f"{seconds(ours)}, **{times(theirs / ours)}**"


def _kmodes(codes, k, form, folder):
    """The k-modes peers take neither blanks nor weights, so they get the plain codes."""
    data, weights, given = codes, None, {peers.kluster_fudge: lambda: codes, peers.faster_kmodes: lambda: narrow}
    narrow, rng = peers.narrow(codes), np.random.default_rng(0)
    if form == "blanks":
        data = np.where(rng.random(codes.shape) < 0.1, np.nan, codes)
    elif form == "weights":
        weights = rng.uniform(0.5, 2, len(codes))
    elif form:
        words = as_words(codes).to_pandas()
        words.to_csv(folder / "t.csv", index=False)
        data, frame = (
            (words, lambda: words) if form == "pandas strings" else (folder / "t.csv", lambda: pd.read_csv(data))
        )
        given = {
            peers.kluster_fudge: frame,
            peers.faster_kmodes: lambda: peers.narrow(
                np.column_stack([c.factorize(sort=True)[0] for _, c in frame().items()])
            ),
        }
    fit, fitted = timed(lambda: morula.KModes(k, n_init=1).fit(data, sample_weight=weights), _PATIENCE)
    fits, predictions = [], []
    if form in ("pandas strings", "CSV file") and len(codes) > 100_000:
        del given[peers.kluster_fudge]  # it takes ten times as long on text, so it is never the fastest
    for peer, get in given.items():
        peer(get()[:2_000], k, 2)
        elapsed, model = timed(lambda peer=peer, get=get: peer(get(), k, 2), _PATIENCE, warm=False)
        fits.append(elapsed)
        predictions.append(timed(lambda model=model, get=get: model.predict(get()), _PATIENCE)[0])
    return (
        [_ratio(fit, min(fits)), _ratio(timed(lambda: fitted.predict(data), _PATIENCE)[0], min(predictions))],
        data,
        weights,
    )


def _mixed(codes, truth, k):
    half = codes.shape[1] // 2
    mixed = np.hstack([codes[:, :half], planted_numbers(len(codes), codes.shape[1] - half, k, 7, truth=truth)[0]])
    ours = timed(
        lambda: morula.KPrototypes(k, n_init=1, random_state=0, categorical=range(half)).fit(mixed), _PATIENCE
    )[0]
    peers.faster_kprototypes(mixed[:2_000], k, list(range(half)), 2)
    return _ratio(
        ours, timed(lambda: peers.faster_kprototypes(mixed, k, list(range(half)), 2), _PATIENCE, warm=False)[0]
    )


def _latent(data, k, weights):
    estimator = morula.LatentClass(k, n_init=1, random_state=0, categorical=range(data.shape[1]))
    ours = timed(lambda: estimator.fit(data, sample_weight=weights), _PATIENCE)[0]
    return _ratio(ours, timed(lambda: peers.stepmix(data, k, weights=weights), _PATIENCE, warm=False)[0])


def against_peers():
    rows = []
    peers.stepmix(planted_codes(100)[0], 2)
    for change in _CHANGES:
        shape, form = {name: change.get(name, size) for name, size in _BASE.items()}, change.get("form")
        (codes, truth), k = planted_codes(**shape, seed=44), shape["k"]
        with tempfile.TemporaryDirectory() as folder:
            cells, data, weights = _kmodes(codes, k, form, Path(folder))
        cells.append("" if form else _mixed(codes, truth, k))
        # StepMix builds a one-hot matrix, and takes minutes on the largest of these and on blanks.
        affordable = codes.size * shape["levels"] * k < 1e8 and form in (None, "weights")
        cells.append(_latent(data, k, weights) if affordable else "")
        rows.append(
            [
                ", ".join(size if name == "form" else f"{name} = {size:,}" for name, size in change.items()) or "base",
                *cells,
            ]
        )
        print(rows[-1], flush=True)
    return table(["Table", "`KModes.fit`", "`KModes.predict`", "`KPrototypes.fit`", "`LatentClass.fit`"], rows)


def every_estimator():
    """With their default settings, on a polars frame of 10 text and 10 numeric columns."""
    frames, rows = [mixed_frame(rows, seed=45)[0] for rows in (300, 30_000, 1_000_000)], []
    with tempfile.TemporaryDirectory() as folder:
        path, page = Path(folder) / "m.morula", Path(folder) / "r.html"
        for method, (_, name) in METHODS.items():
            estimator, cells = getattr(morula, name)(8, random_state=0), []
            morula.cluster(frames[0], 8, method=estimator._lightened()).report(page)
            for frame in frames:
                fit = timed(lambda frame=frame, estimator=estimator: estimator.fit(frame), _PATIENCE, warm=False)[0]
                cells.append(seconds(fit))
            calls = [
                lambda estimator=estimator: estimator.predict(frames[-1]),
                lambda method=method: morula.cluster(frames[-1], 8, method=method).report(page),
                lambda estimator=estimator: estimator.save(path),
                lambda: morula.load(path),
            ]
            rows.append([f"`{name}`", *cells, *(seconds(timed(call, _PATIENCE, warm=False)[0]) for call in calls)])
            print(rows[-1], flush=True)
    header = [
        "Estimator",
        "fit 300",
        "fit 30,000",
        "fit 1,000,000",
        "predict",
        "fit, explain and report",
        "save",
        "load",
    ]
    return table(header, rows)
