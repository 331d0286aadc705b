"""Generated tables with known clusters, and a folder of real ones."""

import json
import os
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

DATA = Path(os.environ.get("MORULA_DATA", Path(__file__).parents[2] / "shared" / "data"))


def planted_codes(rows, columns=20, levels=6, k=8, seed=0, noise=0.4, truth=None):
    """Each cell is its cluster's level or, with probability `noise`, any level."""
    rng = np.random.default_rng(seed)
    truth = rng.integers(k, size=rows) if truth is None else truth
    codes = rng.integers(levels, size=(k, columns))[truth]
    redrawn = rng.random(codes.shape, dtype=np.float32) < noise
    codes[redrawn] = rng.integers(levels, size=int(redrawn.sum()))
    return codes, truth


def planted_numbers(rows, columns=8, k=8, seed=0, spread=3.0, truth=None):
    """Unit normal clusters whose means are normal with deviation `spread`."""
    rng = np.random.default_rng(seed + 1_000_003)
    truth = rng.integers(k, size=rows) if truth is None else truth
    return spread * rng.normal(size=(k, columns))[truth] + rng.normal(size=(rows, columns)), truth


def as_words(codes):
    words = pl.Series([f"level {level}" for level in range(codes.max() + 1)])
    return pl.DataFrame({f"c{place}": words.gather(column) for place, column in enumerate(codes.T)})


def mixed_frame(rows, columns=20, levels=6, k=8, seed=0, spread=3.0):
    """Half words and half numbers, and each row's cluster."""
    codes, truth = planted_codes(rows, columns // 2, levels, k, seed)
    numbers, _ = planted_numbers(rows, columns - columns // 2, k, seed, spread, truth)
    return as_words(codes).hstack(pl.from_numpy(numbers.round(3))), truth


class Real(NamedTuple):
    name: str
    features: pl.DataFrame
    truth: np.ndarray | None
    k: int | None
    kind: str
    categorical: list[str]
    numeric: list[str]
    peers: dict[str, float]


def real_tables(folders=("paper", "tuning"), data=DATA):
    """Each folder has CSV files with the truth in `class`, a manifest.json and a peer_ari.json."""
    for folder in folders:
        peers = json.loads((data / folder / "peer_ari.json").read_text())
        for name, entry in json.loads((data / folder / "manifest.json").read_text()).items():
            frame = pl.read_csv(data / folder / entry["file"], infer_schema=False)
            truth = frame["class"].to_numpy() if "class" in frame.columns else None
            features = frame.drop("class", strict=False).cast(dict.fromkeys(entry["numeric"], pl.Float64))
            kinds = entry["kind"], entry["categorical"], entry["numeric"]
            yield Real(name, features, truth, entry["k"], *kinds, peers.get(name, {}))


class Labelled(NamedTuple):
    name: str
    path: Path
    k: int
    is_numeric: bool
    is_held_out: bool  # from the choice of the default method's settings
    peers: dict[str, float]
    numeric: list[str]

    @property
    def truth(self):
        return pl.read_csv(self.path, infer_schema=False)["class"].to_numpy()


def labelled_tables(folders=("paper", "tuning", "corpus"), data=DATA):
    """The files that have classes. Every third by name, of the numeric ones and of the others, is held out."""
    entries = {}
    for folder in folders:
        peers = json.loads((data / folder / "peer_ari.json").read_text())
        for name, entry in json.loads((data / folder / "manifest.json").read_text()).items():
            if entry["k"]:
                scores = {peer: score or 0.0 for peer, score in peers[name].items()}  # a peer that failed has None
                entries[name] = entry | {"path": data / folder / entry["file"], "peers": scores}
    for is_numeric in (False, True):
        names = sorted(name for name, entry in entries.items() if (entry["kind"] == "numeric") == is_numeric)
        for place, name in enumerate(names):
            entry = entries[name]
            yield Labelled(
                name, entry["path"], entry["k"], is_numeric, place % 3 == 2, entry["peers"], entry["numeric"]
            )
