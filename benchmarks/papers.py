"""python -m benchmarks.papers [docs/papers.md] [SECTION ...]: both papers' experiments, through `morula.compare`."""

from functools import cache

import numpy as np

import morula
from benchmarks import printed
from benchmarks.pages import publish, table
from benchmarks.tables import real_tables
from morula._report.comparison import p_value

RUNS = 30
_BASELINES = ["kmeans", "hierarchical", "birch", "pam", "meanshift", "dbscan", "binary-ca"]


def _real(name):
    return next(real for real in real_tables(["paper"]) if real.name == name)


def _against_truth(name, methods):
    real = _real(name)
    data = real.features.with_columns(truth=real.truth.astype(str))
    options = {"truth": "truth", "categorical": real.categorical, "max_rows": 10_000}
    return morula.compare(data, real.k, methods=methods, seeds=RUNS, space=None, **options)


@cache
def _table_4_runs(name):
    """The comparators make one start from random rows, and a blank is a level, as in the paper."""
    single = {"init": "random", "n_init": 1, "missing": "category"}
    estimators = [
        morula.ConsensusFuzzyKModes(missing="category"),
        morula.FuzzyKModes(**single),
        morula.WeightedFuzzyKModes(**single),
        morula.GeneticFuzzyKModes(**single),
        morula.IntuitionisticFuzzyKModes(**single),
    ]
    return _against_truth(name, dict(zip(printed.DCHP_METHODS, estimators, strict=True)))


def table_2():
    runs = _against_truth(
        "soybean_small", {str(n): morula.ConsensusFuzzyKModes(n_partitions=n) for n in printed.TABLE_2}
    )
    rows = [
        [
            n,
            *(
                f"{figure:.3f} / **{np.mean(runs.scores(str(n), index)):.3f}**"
                for figure, index in zip(figures, printed.DCHP_INDICES, strict=True)
            ),
        ]
        for n, figures in printed.TABLE_2.items()
    ]
    return table(["Partitions", "Rand", "Purity", "F"], rows)


def table_4():
    rows = []
    for name, by_index in printed.TABLE_4.items():
        runs = _table_4_runs(name)
        for index, figures in zip([*printed.DCHP_INDICES, "ari"], [*by_index, "- " * 5], strict=True):
            scores = [runs.scores(method, index) for method in printed.DCHP_METHODS]
            cells = [
                f"{figure} / **{np.mean(own):.2f}** ± {np.std(own, ddof=1):.2f}"
                for figure, own in zip(figures.split(), scores, strict=True)
            ]
            rows.append([name if index == "rand" else "", index, *cells])
    return table(["Table", "Index", *printed.DCHP_METHODS], rows)


def tables_5_to_7():
    rows = []
    for name, by_index in printed.TABLES_5_TO_7.items():
        runs = _table_4_runs(name)
        for index, marks in zip(printed.DCHP_INDICES, by_index, strict=True):
            own, cells = runs.scores("DCHP-FCC", index), []
            for mark, method in zip(marks, printed.DCHP_METHODS[1:], strict=True):
                other = runs.scores(method, index)
                p, sign = p_value(own, other), "+" if np.mean(own) > np.mean(other) else "−"
                cells.append(f"{mark} / " + ("no spread" if p is None else f"**{sign if p < 0.05 else '='}** {p:.1g}"))
            rows.append([name if index == "rand" else "", index, *cells])
    return table(["Table", "Index", *printed.DCHP_METHODS[1:]], rows)


def _godel_table(place, name):
    """k = 2 on the raw features. The paper prints its best rule for each index, so the best run is shown."""
    X = _real(name).features
    encoding = "exact" if name in ("user_knowledge", "buddymove") else "quantised"
    methods = {label: method for method in _BASELINES for label in (method, f"{method}+godel")}
    methods["Sort Gödel"] = morula.SortGodel(encoding="exact")
    for merge in ("silhouette", "average", "participation"):
        methods[f"FDCA {merge}"] = morula.GodelCA(published=True, merge=merge, encoding=encoding)
    runs = morula.compare(X, 2, methods=methods, seeds=10, raw=True)
    encoded = morula.compare(X, 2, methods=[label for label in methods if "+" in label], seeds=10, space="godel")
    rows = []
    for label in methods:
        figures = (
            printed.TABLES_19_AND_20[label].split("|")[place].split() if label in printed.TABLES_19_AND_20 else "----"
        )
        cells = [
            f"{figure} / {_best(runs, label, index)}"
            for figure, index in zip(figures, printed.GODEL_INDICES, strict=True)
        ]
        rows.append([label, *cells, _best(encoded, label, "silhouette") if "+" in label else ""])
    header = [name, "Silhouette", "Davies-Bouldin", "Calinski-Harabasz", "Dunn", "Silhouette among the splits"]
    return table(header, rows)


def _best(runs, label, index):
    scores = runs.scores(label, index)
    return f"**{(min if index == 'davies_bouldin' else max)(scores):.3g}**" if scores else "one cluster"


def godel_tables():
    return "\n\n".join(_godel_table(place, name) for place, name in enumerate(printed.GODEL_TABLES))


if __name__ == "__main__":
    publish({"table-2": table_2, "table-4": table_4, "tables-5-to-7": tables_5_to_7, "godel": godel_tables})
