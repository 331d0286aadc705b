"""What an estimator shows of itself, and which values its options take."""

import inspect
import re

import numpy as np
import pytest

import morula
from morula import MorulaError
from morula._methods.registry import METHODS, method_named
from morula.automata import Rule
from tests.estimators.catalogue import NAMES, make

ESTIMATORS = [*NAMES, "GodelEncoder"]
ROWS = [[1.0, 1.5], [1.5, 1.0], [1.2, 1.2], [8.0, 9.0], [9.0, 8.5]]
COLUMN_OPTIONS = {"categorical", "numeric", "ignore", "column_weights"}  # these can be checked only against a table


@pytest.mark.parametrize("name", ESTIMATORS)
def test_every_bad_option_is_refused_before_a_missing_file_is_noticed(name, tmp_path):
    estimator_class = getattr(morula, name)
    absent = tmp_path / "absent.csv"
    with pytest.raises(MorulaError, match=r"absent\.csv"):
        estimator_class().fit(absent)
    for option in estimator_class().get_params().keys() - COLUMN_OPTIONS:
        with pytest.raises(MorulaError, match=rf"`{option}`\)? must be .*, not 'nonsense'\.$"):
            estimator_class(**{option: "nonsense"}).fit(absent)


@pytest.mark.parametrize(
    ("name", "option", "value", "allowed"),
    [
        ("KModes", "n_clusters", 10_001, "a whole number from 1 to 10,000 or None"),
        ("KModes", "n_init", True, "a whole number from 1 up"),
        ("KModes", "n_init", 2.0, "a whole number from 1 up"),
        ("KModes", "n_init", None, "a whole number from 1 up"),
        ("KModes", "n_jobs", 0, "a whole number from 1 up, a whole number from -1 down or None"),
        ("KModes", "random_state", -1, "a whole number from 0 up, a RandomState, a Generator or None"),
        ("KModes", "missing", None, "one of 'ignore', 'category'"),
        ("KModes", "init", 3, "a table of centres or one of 'cao', 'huang', 'k-modes++', 'k-means++', 'random'"),
        ("FuzzyKModes", "fuzziness", 1, "a number above 1 and at most 20"),
        ("FuzzyKModes", "fuzziness", float("nan"), "a number above 1 and at most 20"),
        ("KPrototypes", "gamma", float("inf"), "a number from 0 to 1e+100"),
        ("GodelCA", "published", "yes", "a bool"),
        ("GodelCA", "split_size", 5, "a whole number from 6 to 10"),
        ("GodelCA", "rules", [], "one or more rules"),
        ("GodelCA", "rules", [1.5], "one or more rules"),
        ("GodelCA", "stage_rules", [1781], "exactly two rules"),
        ("BinaryCA", "rules", [2**32], "one or more rules"),
        ("GodelEncoder", "split_size", 11, "a whole number from 1 to 10"),
    ],
)
def test_a_refusal_names_the_option_what_it_may_be_and_the_value(name, option, value, allowed):
    message = rf"`{option}`\)? must be {re.escape(allowed)}.*, not {re.escape(repr(value))}\."
    with pytest.raises(MorulaError, match=message):
        getattr(morula, name)(**{option: value}).fit(ROWS)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("KModes", {"n_init": np.int8(2), "missing": np.str_("category"), "init": "Huang", "n_jobs": -2}),
        ("KModes", {"random_state": np.random.RandomState(0)}),
        ("KModes", {"random_state": np.random.default_rng(0)}),
        ("KModes", {"random_state": 2**100}),
        ("FuzzyKModes", {"fuzziness": 20}),
        ("GeneticFuzzyKModes", {"mutation": np.float32(0.5), "patience": None, "max_iter": 3}),
        ("LatentClass", {"tol": 0}),
        ("GodelCA", {"refine": np.False_, "rules": 1781}),
        ("GodelCA", {"rules": [Rule(1781), "0151", (3, 9, 4, 9)]}),
        ("GodelCA", {"stage_rules": np.array([1781, 151])}),
    ],
)
def test_every_form_of_a_good_value_is_taken(name, options):
    assert make(name, np.int64(2), **options).fit(ROWS).n_clusters_ == 2


@pytest.mark.parametrize("method", METHODS)
def test_the_number_of_clusters_may_be_left_to_the_caller(method):
    method_named(method)(None)._check_options()


@pytest.mark.parametrize("name", ESTIMATORS)
def test_the_only_public_members_are_options_and_documented_methods(name):
    estimator_class = getattr(morula, name)
    own_classes = [cls for cls in inspect.getmro(estimator_class) if cls.__module__.startswith("morula.")]
    members = {member for cls in own_classes for member in vars(cls)}
    public = {member for member in members if not member.startswith("_") and not member.endswith("_request")}
    documented = {"fit", "predict", "predict_proba", "transform", "fit_transform", "save", "cluster_centers_"}
    documented |= {"score", "score_samples", "bic", "aic", "exponents", "numbers", "decode", "inverse_transform"}
    documented |= {"stability_"}  # worked out when it is first read
    assert public - documented == estimator_class().get_params().keys()


@pytest.mark.parametrize("name", ESTIMATORS)
def test_the_documented_attributes_are_those_that_a_fit_sets(name):
    k = None if name == "AutoCluster" else 2  # some of its attributes tell of the choice of k
    estimator = morula.GodelEncoder() if name == "GodelEncoder" else make(name, k)
    estimator.fit({"x": [row[0] for row in ROWS], "y": [row[1] for row in ROWS]})
    documented = set(re.findall(r"^ *(\w+_) : ", type(estimator).__doc__, flags=re.MULTILINE))
    assert documented == {member for member in dir(estimator) if member.endswith("_") and not member.startswith("_")}


@pytest.mark.parametrize("name", ["KModes", "GeneticFuzzyKModes", "LatentClass"])
def test_a_printed_system_names_its_rules(name):
    lines = str(make(name, 2, n_init=1).fit(ROWS).system_).splitlines()
    assert [line.strip() for line in lines] == ["skin", "best: choose (output)", "start1: start"]
