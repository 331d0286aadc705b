import numpy as np
import pytest

from morula._methods.genetic import evaluate_distinct


def test_each_new_individual_is_evaluated_once_in_the_order_of_appearance():
    evaluated = []

    def evaluate(individual):
        evaluated.append(individual.tolist())
        return int(individual.sum())

    cache = {}
    first = np.array([[5, 5], [1, 2], [5, 5], [0, 0]])
    assert evaluate_distinct(first, evaluate, cache, 1) == [10, 3, 10, 0]
    assert evaluated == [[5, 5], [1, 2], [0, 0]]

    evaluated.clear()
    second = np.array([[7, 0], [0, 0], [7, 0], [5, 5]])
    assert evaluate_distinct(second, evaluate, cache, 1) == [7, 0, 7, 10]
    assert evaluated == [[7, 0]]


def test_the_cache_is_left_with_just_this_generation():
    gone, kept, new = np.array([[1], [2], [3]])
    cache = {gone.tobytes(): "gone", kept.tobytes(): "kept"}
    assert evaluate_distinct([new, kept, new], lambda individual: "new", cache, 1) == ["new", "kept", "new"]
    assert list(cache.items()) == [(new.tobytes(), "new"), (kept.tobytes(), "kept")]


@pytest.mark.parametrize("threads", [1, 2])
def test_it_equals_evaluating_every_individual(threads):
    rng = np.random.default_rng(0)
    cache = {}
    for _ in range(3):
        population = rng.integers(2, size=(40, 2, 3))
        expected = [individual.tolist() for individual in population]
        assert evaluate_distinct(population, np.ndarray.tolist, cache, threads) == expected
