import io
import pickle

import numpy as np
import polars as pl
import pytest

import morula
from tests.estimators.catalogue import NAMES, make
from tests.model.editing import edited


@pytest.fixture(scope="module")
def content(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "m.morula"
    morula.cluster(morula.example(300), 4).save(path)
    return path.read_bytes()


@pytest.mark.parametrize("name", NAMES)
def test_every_estimator_round_trips(name, tmp_path):
    estimator = make(name, 3).fit(morula.example(200))
    later = morula.example(200, seed=1)
    estimator.save(tmp_path / "m.morula")
    model = morula.load(tmp_path / "m.morula")
    assert np.array_equal(model.predict(later), estimator.predict(later))
    assert np.array_equal(model.predict_proba(later), estimator.model_.predict_proba(later))


def test_it_holds_no_rows_and_nothing_of_left_out_columns(tmp_path):
    path = tmp_path / "m.morula"
    sizes = []
    for rows in (500, 20_000):
        table = morula.example(rows).with_columns(
            secret=pl.lit("hush") + pl.col("plan"), private=pl.lit("hush") + pl.col("channel"), same=pl.lit("hush")
        )
        morula.cluster(table, 4, ignore="secret", describe="private").save(path)
        sizes.append(path.stat().st_size)
        assert b"hush" not in path.read_bytes()
        assert b"C0000" not in path.read_bytes()
    assert sizes[1] < 1.05 * sizes[0]
    with np.load(path, allow_pickle=False) as arrays:
        assert {arrays[name].dtype.kind for name in arrays if name != "model.json"} == {"f", "i"}


def test_any_damage_is_refused(content, saved):
    rng = np.random.default_rng(0)
    for position in [*rng.integers(len(content), size=300), *range(len(content) - 120, len(content), 3)]:
        flipped = bytearray(content)
        flipped[position] ^= 1 << rng.integers(8)
        for damaged in (bytes(flipped), content[:position]):
            with pytest.raises(morula.MorulaError, match=r"damaged|not a morula model"):
                morula.load(saved(damaged))


def test_foreign_newer_and_incoherent_files_are_refused(content, saved):
    assert morula.load(saved(edited(content, lambda document: None))).k == 4
    foreign = io.BytesIO()
    np.savez(foreign, x=np.zeros(3))
    refused = {
        pickle.dumps({}): "not a morula model",
        foreign.getvalue(): "not a morula model",
        edited(content, lambda document: document.update(format=3)): "newer morula.*upgrade",
        edited(content, lambda document: document["model"]["space"]["coded"][0].update(width=200)): "do not fit",
    }
    for data, message in refused.items():
        with pytest.raises(morula.MorulaError, match=message):
            morula.load(saved(data))
