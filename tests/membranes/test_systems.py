import numpy as np
import pytest
from sklearn.cluster import AgglomerativeClustering, KMeans

import morula
from benchmarks.tables import planted_codes, planted_numbers
from morula import membranes
from morula._blocks.block import Block
from morula._blocks.local import MemoryStore
from morula._blocks.rows import Rows
from morula.membranes import Ask, Clusterer, PSystem, Work, together


@pytest.fixture
def passes(monkeypatch):
    """For each pass that a block store makes, how many functions it applies."""
    n_funcs = []
    map_blocks = MemoryStore.map_blocks

    def counting(store, funcs):
        n_funcs.append(len(funcs))
        return map_blocks(store, funcs)

    monkeypatch.setattr(MemoryStore, "map_blocks", counting)
    return n_funcs


def rows_of(numbers):
    return Rows.of(Block(np.zeros((0, len(numbers)), np.uint8), np.array([numbers], float)))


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


def two_parents(output="vote"):
    system = PSystem(output=output)
    for name in ("left", "right"):
        system.add(name)
        system.add(f"{name} member", inside=name, objects=[name])
    return system


@pytest.mark.parametrize("parents", [["left", "right"], ["right", "left"], ["right"]])
def test_a_membrane_receives_from_its_parents_in_their_order(parents):
    system = two_parents()
    system.add("vote", inside=parents, from_parents=True)
    assert membranes.run(system).objects == parents


def test_a_membrane_receives_nothing_from_its_parents_by_default():
    system = two_parents()
    system.add("vote", inside=["left", "right"])
    assert membranes.run(system).objects == []


def test_receiving_from_parents_equals_connecting_each():
    implied, by_hand = two_parents(), two_parents()
    implied.add("vote", inside=["left", "right"], from_parents=True)
    by_hand.add("vote", inside=["left", "right"])
    by_hand.connect("left", "vote")
    by_hand.connect("right", "vote")
    assert implied.routes() == by_hand.routes()
    assert str(implied) == str(by_hand)
    assert membranes.run(by_hand).objects == ["left", "right"]


def test_objects_from_parents_come_after_initial_and_connected_ones():
    system = two_parents()
    system.add("vote", inside=["left", "right"], objects=["initial"], from_parents=True)
    system.connect(system.add("other", objects=["connected"]), "vote")
    assert membranes.run(system).objects == ["initial", "connected", "left", "right"]


def test_a_membrane_that_receives_from_its_parents_must_send_elsewhere():
    system = two_parents(output="skin")
    system.add("vote", appending("!"), inside=["left", "right"], from_parents=True)
    with pytest.raises(morula.MorulaError, match="wait for each other"):
        membranes.run(system)
    system.connect("vote", "skin")
    assert membranes.run(system).objects == ["leftright!"]  # and nothing straight from the parents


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


def test_replies_keep_the_shape_of_their_requests():
    def single():
        return (yield Work(lambda: "a"))

    def several():
        first = yield [Work(lambda: "b"), Work(lambda: "c")]
        second = yield []
        third = yield [Work(lambda: "d")]
        return [first, second, third]

    expected = ["a", [["b", "c"], [], ["d"]]]
    apart = PSystem()
    apart.add("single", lambda cell: together([single()]))
    apart.add("several", lambda cell: several())
    assert membranes.run(apart).objects == [expected[0], *expected[1]]

    shared = PSystem()
    shared.add("both", lambda cell: together([single(), several()]))
    assert membranes.run(shared).objects == expected


def test_a_tick_makes_one_pass_over_each_set_of_rows(passes):
    small, large = rows_of([1, 2]), rows_of([10, 20])

    def scaled_sums(cell):
        (factor,) = cell.objects

        def scaled_sum(block):
            return factor * block.numbers.sum()

        first = yield Ask(small, scaled_sum)
        second = yield [Ask(large, scaled_sum), Ask(small, scaled_sum)]
        return [(first, *second)]

    system = PSystem()
    for factor in (1, 2, 3):
        system.add(f"times {factor}", scaled_sums, objects=[factor])
    objects, trace = membranes.run(system)
    assert objects == [(3, 30, 3), (6, 60, 6), (9, 90, 9)]
    assert passes == [3, 3, 3]
    assert [tick.passes for tick in trace.ticks] == [0, 1, 2]


def test_starts_share_their_passes(passes):
    trace = morula.KModes(4, n_init=10, random_state=0).fit(planted_codes(500, k=4)[0]).trace_
    assert max(tick.live for tick in trace.ticks) == 10
    assert max(tick.passes for tick in trace.ticks) == 1
    assert max(passes) == 10


def test_any_clusterer_fits_in_a_membrane():
    X, truth = planted_numbers(300, k=3)
    system = PSystem(output="vote")
    system.add("vote", lambda cell: [morula.consensus(np.column_stack(cell.objects), 3)])
    for index, estimator in enumerate([KMeans(3), KMeans(5), AgglomerativeClustering(4), morula.KPrototypes(3)]):
        system.add(f"member{index}", Clusterer(estimator), inside="vote")
    assert morula.metrics.adjusted_rand(truth, membranes.run(system, X).objects[0]) > 0.98
