"""The keys and tags of a model file. A change to any of them is a change of format, and needs a migration."""

import json
import zipfile
from pathlib import Path

import msgspec
import numpy as np
import polars as pl
import pytest

import morula
from benchmarks.survey_tables import planted_survey
from morula._model.model import Model
from tests.model.editing import edited

FORMAT_1_FILES = sorted((Path(__file__).parent / "format-1").rglob("*.morula"))

# By the tag of each JSON object or, if it has none, by the key that it stands under.
KEYS = {
    "model": "method schema space assigner names sizes far_cost renamed profile roles distributions recovery",
    "schema": "columns named where",
    "columns": "name kind role levels blanks number date_format keep_case "
    "label question option level_labels spellings is_tick_box separator as_of",
    "number": "decimal unit extended clock magnitudes",
    "space": "coded scaled first_level batteries",
    "layout": "offsets first_level",
    "code": "order lows factors tops fills",
    "Levels": "type column place weight width skipped_codes boxes",
    "Bins": "type column place weight edges middles",
    "Scaled": "type column place weight positions centre scale low high origin",
    "Centres": "type layout bias table normal whiten sharpness hesitation",
    "Prototypes": "type layout modes means column_costs fuzziness hesitation commonness",
    "Vote": "type members consensus",
    "Intervals": "type code cuts members",
}

# Of the objects that only format 2 has.
NEW_KEYS = {
    "where": "condition columns named views",
    "batteries": "items item_means level_scale prior_answers weight min_answers",
    "OneOf": "type column place weight columns places",
    "profile": "counts bases means deviations",
    "distributions": "counts edges",
    "Edited": "type fitted edits",
    "Merge": "type numbers",
    "Split": "type cluster halves",
    "Steered": "type scores weight classes",
    "scores": "level_effects knots knot_effects bounds",
}
SHORT_KEYS = {"Logit": "type layout bias scores", "recovery": "columns by_columns by_cluster"}


def stored_model(path):
    with zipfile.ZipFile(path) as archive:
        return json.loads(archive.read("model.json"))["model"]


def objects_within(value, key="model"):
    """Each JSON object, with its name in KEYS."""
    if isinstance(value, dict):
        yield value.get("type", key), value
        for child_key, child in value.items():
            if child_key not in ("spellings", "roles"):  # whose keys are the user's
                yield from objects_within(child, child_key)
    elif isinstance(value, list):
        for child in value:
            yield from objects_within(child, key)


def first_object(model, name):
    return next((value for its_name, value in objects_within(model) if its_name == name), None)


def file_with(name):
    """The bytes of a file that holds such an object."""
    return next(path.read_bytes() for path in FORMAT_1_FILES if first_object(stored_model(path), name))


def test_the_objects_of_format_2_hold_exactly_these_keys(tmp_path):
    _, table, _ = planted_survey("plain", 0, rows=200)
    table = table.with_columns(region=pl.Series(list("abc") * 67).head(200)).to_dummies("region")
    table = table.with_columns(y=pl.col("q2") + np.arange(200) / 100)
    result = morula.cluster(table, 2, where="q1 > 1", outcome="y").split(0).merge([1, 2])
    result.save(tmp_path / "m.morula")
    model = stored_model(tmp_path / "m.morula")
    assert {name: " ".join(first_object(model, name)) for name in NEW_KEYS} == NEW_KEYS
    assert model["schema"]["where"]["views"] == {"q1": ["q1", "number"]}
    assert morula.load(tmp_path / "m.morula").predict(table).tolist() == result.labels.tolist()


def test_a_short_model_holds_exactly_these_keys(tmp_path):
    morula.cluster(morula.example(200), 2).shorten(2).save(tmp_path / "m.morula")
    model = stored_model(tmp_path / "m.morula")
    assert {name: " ".join(first_object(model, name)) for name in SHORT_KEYS} == SHORT_KEYS


def test_a_format_1_file_gains_only_fields_that_change_nothing():
    for path in FORMAT_1_FILES:
        schema = morula.load(path).schema
        assert schema.row_filter is None and schema.inputs == list(schema.columns)
        for column in schema.columns:
            assert not (column.spellings or column.level_labels or column.as_of)
            assert column.number_format is None or not column.number_format.extended


def test_saved_models_hold_exactly_these_keys_and_tags(tmp_path):
    written = set()
    for path in FORMAT_1_FILES:
        morula.load(path).save(tmp_path / "again.morula")
        for name, value in objects_within(stored_model(tmp_path / "again.morula")):
            written.add((name, " ".join(value)))
    assert written == set(KEYS.items())


@pytest.mark.parametrize("name", KEYS)
def test_an_unknown_key_is_refused(name, saved):
    def add_key(document):
        first_object(document["model"], name)["surprise"] = 1

    with pytest.raises(morula.MorulaError, match="unknown field `surprise`"):
        morula.load(saved(edited(file_with(name), add_key)))


@pytest.mark.parametrize(
    ("name", "key", "new_key"),
    [
        ("model", "assigner", "predictor"),
        ("columns", "blanks", "missing_values"),
        ("space", "coded", "categorical"),
        ("Levels", "place", "column_index"),
        ("Centres", "whiten", "precision_cholesky"),
        ("Intervals", "members", "range_centres"),
        ("Scaled", "origin", "log_origin"),  # it has a default, which must not be loaded in silence
    ],
)
def test_a_renamed_key_is_refused(name, key, new_key, saved):
    def rename_key(document):
        value = first_object(document["model"], name)
        value[new_key] = value.pop(key)

    with pytest.raises(morula.MorulaError, match=f"unknown field `{new_key}`"):
        morula.load(saved(edited(file_with(name), rename_key)))


def test_an_unknown_tag_is_refused(saved):
    def rename_tag(document):
        first_object(document["model"], "Vote")["type"] = "Ensemble"

    with pytest.raises(morula.MorulaError, match="Invalid value 'Ensemble'"):
        morula.load(saved(edited(file_with("Vote"), rename_tag)))


def test_a_file_cannot_name_its_inputs(saved):
    content = edited(file_with("model"), lambda document: document["model"].update(inputs=["rows.csv"]))
    with pytest.raises(morula.MorulaError, match="do not fit"):
        morula.load(saved(content))


@pytest.mark.parametrize(
    ("name", "key", "value"),
    [
        ("Merge", "numbers", [0, 2, 2]),
        ("Merge", "numbers", [0, 1]),
        ("Split", "cluster", 2),
        ("scores", "bounds", "array0"),
        ("profile", "means", "array0"),
        ("distributions", "edges", "array0"),
        ("model", "roles", {"where": ["a"]}),
    ],
)
def test_edits_scores_and_profiles_that_do_not_fit_are_refused(name, key, value, tmp_path, saved):
    table = morula.example(200)
    morula.cluster(table, 2, outcome="monthly_spend").split(0).merge([1, 2]).save(tmp_path / "m.morula")
    content = (tmp_path / "m.morula").read_bytes()
    content = edited(content, lambda document: first_object(document["model"], name).update({key: value}))
    with pytest.raises(morula.MorulaError, match="damaged"):
        morula.load(saved(content))


def struct_types_within(info):
    if isinstance(info, msgspec.inspect.StructType):
        yield info.cls
        children = [field.type for field in info.fields]
    elif isinstance(info, msgspec.inspect.UnionType):
        children = info.types
    elif isinstance(info, msgspec.inspect.CollectionType):
        children = [info.item_type]
    else:
        children = []
    for child in children:
        yield from struct_types_within(child)


def test_every_struct_in_a_model_forbids_unknown_fields_and_has_a_literal_tag():
    struct_types = set(struct_types_within(msgspec.inspect.type_info(Model)))
    assert len(struct_types) == len(KEYS) + len(NEW_KEYS) + len(SHORT_KEYS)
    for struct_type in struct_types:
        config = struct_type.__struct_config__
        assert config.forbid_unknown_fields, struct_type
        # A subclass inherits a literal tag, whereas under `tag=True` it would get its own name.
        renamed = msgspec.defstruct("Renamed", [], bases=(struct_type,), frozen=True)
        assert renamed.__struct_config__.tag == config.tag, struct_type
