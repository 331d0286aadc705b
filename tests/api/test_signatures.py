"""Each option stands in the signature under its documented name, and is checked before the table is read."""

import dataclasses
import inspect

import pytest

import morula
from morula import MorulaError
from morula._io.options import FileOptions
from morula._table.options import ColumnOptions
from tests.conftest import two_groups

SET_BY_MORULA = {"known", "prefer", "keep_constants", "keep_personal", "as_labels", "keep_cells", "describe_dates"}


def test_the_table_can_be_given_by_name():
    table = two_groups(40)
    result = morula.cluster(table=table, k=2)
    assert morula.explain(table=table, labels=result.labels).sizes == result.sizes
    assert morula.assign(model=result.model, table=table).sizes == result.sizes
    assert result.predict(table=table).tolist() == result.labels.tolist()
    assert morula.read(table=table).equals(table)
    assert morula.compare(table=table, k=2, methods=["kmodes"], seeds=1).rows == 40


@pytest.mark.parametrize(
    ("function", "lacks"),
    [(morula.cluster, ()), (morula.read, ()), (morula.explain, ["truth"]), (morula.compare, ["weight", "count"])],
)
def test_every_option_for_files_and_columns_is_a_keyword_with_the_same_default(function, lacks):
    fields = [*dataclasses.fields(FileOptions), *dataclasses.fields(ColumnOptions)]
    if function is not morula.cluster:
        lacks = [*lacks, "examples", "outcome"]
    expected = {field.name: field.default for field in fields if field.name not in {*SET_BY_MORULA, *lacks}}
    defaults = {name: parameter.default for name, parameter in inspect.signature(function).parameters.items()}
    assert expected.items() <= defaults.items()


@pytest.mark.parametrize("function", [morula.cluster, morula.read, morula.compare])
@pytest.mark.parametrize("kind", [MorulaError, TypeError])
def test_an_unknown_option_is_named(function, kind):
    with pytest.raises(kind, match="no option 'colour'"):
        function("nowhere.csv", colour="red")


@pytest.mark.parametrize(
    "call",
    [
        lambda: morula.cluster("nowhere.csv", method="kmodes", n_init=0),
        lambda: morula.cluster("nowhere.csv", method=morula.LatentClass(n_init=0)),
        lambda: morula.compare("nowhere.csv", methods={"mine": morula.KModes(n_init=0)}),
    ],
)
def test_a_bad_option_is_refused_before_the_table_is_read(call):
    with pytest.raises(MorulaError, match="n_init"):
        call()


def test_an_estimators_own_threads_are_used_unless_others_are_given():
    def threads(**options):
        result = morula.cluster(two_groups(40), method=morula.KModes(2, n_jobs=5), **options)
        return result._fitted.given.backend.threads

    assert (threads(), threads(n_jobs=1)) == (5, 1)


def test_a_report_gives_the_call_without_folders_defaults_or_data(tmp_path):
    two_groups(40).write_csv(path := tmp_path / "t.csv")
    result = morula.cluster(path, 2, method="kmodes", ignore=["v"], sample_weight=[2] * 40, n_init=1)
    assert result.summary.command == "morula.cluster('t.csv', k=2, method='kmodes', seed=0, ignore=['v'], n_init=1)"
