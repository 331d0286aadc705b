"""The files in format-1 were written by the first release, and must never be written again."""

import io
import json
import zipfile
from pathlib import Path

import msgspec
import numpy as np
import pytest

import morula

FOLDER = Path(__file__).parent / "format-1"
EVERY_FIELD = FOLDER / "every-field"
EXPECTED = json.loads((EVERY_FIELD / "expected.json").read_text())


@pytest.mark.parametrize("method", ["auto", "dchp", "kprototypes", "intuitionistic-fuzzy-kmodes", "sort-godel"])
def test_models_of_the_example_give_their_labels(method):
    expected = json.loads((FOLDER / "expected.json").read_text())[method]
    model = morula.load(FOLDER / f"{method}.morula")
    assigned = morula.assign(model, FOLDER / "rows.csv")
    assert assigned.labels.tolist() == expected["labels"]
    assert assigned.confidence == pytest.approx(expected["confidence"], abs=1e-6)
    assert (list(model.names), list(model.sizes), model.method) == (expected["names"], expected["sizes"], method)


@pytest.mark.parametrize("name", EXPECTED)
def test_models_that_set_every_field_give_their_labels(name):
    expected = EXPECTED[name]
    assigned = morula.assign(EVERY_FIELD / f"{name}.morula", EVERY_FIELD / expected["rows"])
    assert assigned.labels.tolist() == expected["labels"]
    assert assigned.confidence == pytest.approx(expected["confidence"], abs=1e-6)
    assert (assigned.far_count, assigned.unseen) == (expected["far_count"], expected["unseen"])


def stored_values(path):
    """Each leaf of the file's model by its path of keys, with arrays in place of their names."""
    with zipfile.ZipFile(path) as archive:
        arrays = {name[:-4]: np.load(io.BytesIO(archive.read(name))) for name in archive.namelist()[1:]}
        model = json.loads(archive.read("model.json"))["model"]
    pending = [((), model)]
    leaves = {}
    while pending:
        keys, value = pending.pop()
        if isinstance(value, dict | list):
            children = value.items() if isinstance(value, dict) else enumerate(value)
            pending += [((*keys, key), child) for key, child in children]
        else:
            leaves[keys] = (arrays[value].shape, arrays[value].tobytes()) if value in arrays else value
    return leaves


@pytest.mark.parametrize("name", EXPECTED)
def test_every_stored_value_survives_opening_and_saving(name, tmp_path):
    morula.load(EVERY_FIELD / f"{name}.morula").save(tmp_path / "again.morula")
    assert stored_values(EVERY_FIELD / f"{name}.morula").items() <= stored_values(tmp_path / "again.morula").items()


def structs_within(value):
    if isinstance(value, msgspec.Struct):
        yield value
        value = msgspec.structs.astuple(value)
    if isinstance(value, tuple):
        for part in value:
            yield from structs_within(part)


ADDED_BY_FORMAT_2 = {
    *(("Column", key) for key in "label question option level_labels is_tick_box separator as_of".split()),
    *(("NumberFormat", key) for key in ("extended", "clock", "magnitudes")),
    *(
        *(("Model", key) for key in ("profile", "distributions", "recovery")),
        ("Schema", "where"),
        ("Space", "batteries"),
        ("Levels", "boxes"),
        ("Levels", "skipped_codes"),
    ),
}


def test_the_files_cover_every_type_and_every_default():
    """A renamed field would load its default in silence, unless some file holds another value."""
    structs = [struct for name in EXPECTED for struct in structs_within(morula.load(EVERY_FIELD / f"{name}.morula"))]
    tags = {struct.__struct_config__.tag for struct in structs}
    assert tags == {None, "Centres", "Prototypes", "Vote", "Intervals", "Levels", "Bins", "Scaled"}
    optional, overridden = set(), set()
    for struct in structs:
        for field in msgspec.structs.fields(struct):
            if not field.required:
                key = (type(struct).__name__, field.encode_name)
                optional.add(key)
                value = getattr(struct, field.name)
                if isinstance(value, np.ndarray) or value != field.default:
                    overridden.add(key)
    # Only prototypes hesitate: their tables of costs are derived and, like a model's inputs, never saved.
    never_saved = {("Centres", "hesitation"), ("Model", "inputs")}
    assert optional - overridden == never_saved | ADDED_BY_FORMAT_2
