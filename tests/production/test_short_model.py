import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression

import morula
from morula._methods import typing_tool
from tests.planted import groups


def with_copies(rows, seed):
    """Four groups by two facts. The first is told by three near copies, each of them better than the second's one."""
    rng = np.random.default_rng(seed)
    first, second = rng.integers(2, size=(2, rows))
    columns = {f"copy{index}": 8 * first + rng.normal(size=rows) for index in range(3)}
    columns["other"] = np.array(["no", "yes"])[second]
    columns |= {f"echo{index}": 1.5 * second + rng.normal(size=rows) for index in range(3)}
    return pl.DataFrame(columns | {f"noise{index}": rng.normal(size=rows) for index in range(5)})


@pytest.fixture(scope="module")
def result():
    return morula.cluster(with_copies(600, 0), 4, describe="noise4").rename(list("abcd"))


def test_the_columns_are_the_best_together_and_the_model_needs_no_other(result, tmp_path):
    result.shorten(2).save(tmp_path / "short.morula")
    model = morula.load(tmp_path / "short.morula")
    assert sorted(name[:4] for name in model.columns) == ["copy", "othe"] and model.names == tuple("abcd")
    new = with_copies(600, 1)
    assigned = morula.assign(model, new.select(model.columns))
    assert np.mean(assigned.labels == result.predict(new)) > 0.97 and not assigned.drifted and not assigned.far_count
    assert model.recovery.by_columns == pytest.approx([0.5, 1], abs=0.06) and min(model.recovery.by_cluster) > 0.95
    assert morula.assign(model, new.with_columns(other=None)).drifted == ["other"]


def test_the_reported_accuracy_is_that_of_new_rows_even_among_many_columns_of_noise():
    table = pl.DataFrame(np.random.default_rng(0).normal(size=(3_150, 60)))
    result = morula.cluster(table.head(150), 3, n_init=4)
    model = result.shorten(5)
    on_own_rows = np.mean(model.predict(table.head(150)) == result.labels)
    on_new_rows = np.mean(model.predict(table.tail(3_000)) == result.predict(table.tail(3_000)))
    assert model.recovery.by_columns[-1] == pytest.approx(on_new_rows, abs=0.1) and on_own_rows > on_new_rows + 0.15


def test_columns_are_forced_in_and_out(result):
    model = result.shorten(3, include="noise4", exclude=["other", "copy[01]"])
    assert model.columns[:2] == ["noise4", "copy2"] and model.columns[2].startswith("echo")
    assert len(result.shorten(40).columns) == 11


def test_the_logit_is_scikit_learns():
    rng = np.random.default_rng(0)
    features, weights = rng.normal(size=(300, 4)), rng.uniform(0.5, 2, 300)
    labels = (features[:, :3] + rng.gumbel(size=(300, 3))).argmax(axis=1)
    design = np.column_stack([np.ones(300), features])
    coefficients, _ = typing_tool._fit(design, np.eye(3)[labels], weights, np.zeros((5, 3)), 200)
    expected = LogisticRegression(C=1 / typing_tool._PENALTY, fit_intercept=False, tol=1e-10).fit(
        design, labels, weights
    )
    np.testing.assert_allclose(coefficients.T, expected.coef_, atol=1e-3)


def test_a_multi_select_is_one_question_and_the_condition_is_none():
    table, truth = groups(400)
    lists = np.array(["Bus;Tram", "Tram;Car", "Car", "Bus;Car;Tram"])[truth]
    table = table.with_columns(travel=lists, w=1.5 + truth, country=np.array(["UK", "UK", "FR"])[np.arange(400) % 3])
    result = morula.cluster(table, 4, where="country = 'UK'", weight="w", ignore="country").merge([2, 3])
    model = result.shorten(1)
    assert model.columns == ["travel"]
    assert np.mean((model.predict(table.select("travel")) == result.labels)[result.labels >= 0]) > 0.97


@pytest.mark.parametrize(
    ("n", "options", "message"),
    [
        (0, {}, "from 1 to 50"),
        (2.5, {}, "whole number"),
        (1, {"include": ["copy0", "copy1"]}, "more than 1"),
        (2, {"include": "copy0", "exclude": "copy*"}, "both"),
        (2, {"include": "absent"}, "no column named"),
        (2, {"exclude": "*"}, "leaves no column"),
    ],
)
def test_bad_requests_are_refused(result, n, options, message):
    with pytest.raises(morula.MorulaError, match=message):
        result.shorten(n, **options)
