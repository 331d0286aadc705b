import pytest
from sklearn.utils.estimator_checks import check_estimator

import morula
from tests.estimators.catalogue import NAMES, make


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", [*NAMES, "GodelEncoder", "choosing k"])
def test_scikit_learn_checks(name):
    special = {"GodelEncoder": morula.GodelEncoder(), "choosing k": morula.AutoCluster(n_init=8)}
    expected = {"check_clustering": "as published, it peels off single rows"} if name == "SortGodel" else None
    results = check_estimator(special.get(name) or make(name), expected_failed_checks=expected)
    assert sum(result["status"] == "passed" for result in results) > 40
