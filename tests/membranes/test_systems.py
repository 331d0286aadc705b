import numpy as np
import pytest
from sklearn.cluster import AgglomerativeClustering, KMeans

import morula
from benchmarks.tables import planted_codes, planted_numbers
from morula import membranes
from morula.membranes import Clusterer, PSystem, Work


def appending(letter):
    return lambda cell: ["".join(cell.objects) + letter]


@pytest.mark.parametrize(("direction", "word"), [("+", "abc"), ("-", "cba")])
def test_objects_follow_the_direction_of_a_chain(direction, word):
    system = PSystem()
    system.chain("line", [appending(letter) for letter in "abc"], direction=direction)
    assert membranes.run(system).objects == [word]


def test_a_hyper_membrane_reaches_every_parent_and_channels_filter():
    system = PSystem(output="out")
    for name in ("left", "right", "out"):
        system.add(name)
    system.add("shared", inside=["left", "right"], objects=[1, 2, 3])
    system.connect("left", "out", carries=lambda number: number > 2)
    system.connect("right", "out")
    assert membranes.run(system).objects == [3, 1, 2, 3]
    assert "shared (hyper, in left, right)" in str(system)


def test_faulty_wiring_is_named():
    system = PSystem()
    first, second = system.chain("loop", [appending("a"), appending("b")])
    with pytest.raises(morula.MorulaError, match="no membrane named 'nowhere'"):
        system.connect(first, "nowhere")
    system.connect(second, first)
    with pytest.raises(morula.MorulaError, match="wait for each other"):
        membranes.run(system)


def test_membranes_advance_together_with_seeds_of_their_own():
    def three_draws(cell):
        draws = []
        for _ in range(3):
            draws.append((yield Work(cell.rng.random)))
        return draws

    system = PSystem()
    for name in "abcd":
        system.add(name, three_draws)
    one, two = (membranes.run(system, seed=3, n_jobs=threads) for threads in (1, 2))
    assert one.objects == two.objects
    assert len(set(one.objects)) == 12
    assert [tick.live for tick in one.trace.ticks] == [0, 4, 4, 4]
    assert "halted a, b, c, d, skin" in str(one.trace)


def test_starts_share_their_passes():
    trace = morula.KModes(4, n_init=10, random_state=0).fit(planted_codes(500, k=4)[0]).trace_
    assert max(tick.live for tick in trace.ticks) == 10
    assert max(tick.passes for tick in trace.ticks) == 1


def test_any_clusterer_fits_in_a_membrane():
    X, truth = planted_numbers(300, k=3)
    system = PSystem(output="vote")
    system.add("vote", lambda cell: [morula.consensus(np.column_stack(cell.objects), 3)])
    for at, estimator in enumerate([KMeans(3), KMeans(5), AgglomerativeClustering(4), morula.KPrototypes(3)]):
        system.add(f"member{at}", Clusterer(estimator), inside="vote")
    assert morula.metrics.adjusted_rand(truth, membranes.run(system, X).objects[0]) > 0.98
