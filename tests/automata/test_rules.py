from collections import Counter

import numpy as np
import pytest

from morula import MorulaError, automata
from morula.automata import Rule
from morula.automata._binary import BINARY_RULES, BinaryRule
from morula.metrics import adjusted_rand
from tests.reference import automata as reference


def test_names():
    assert Rule(1781) == Rule("00001781") == Rule([0, 0, 0, 0, 1, 7, 8, 1]) == Rule("⟨0,0,0,0,1,7,8,1⟩")
    assert (str(Rule(151)), str(Rule("10000151"))) == ("0151", "10000151")
    with pytest.raises(MorulaError, match="eight coefficients"):
        Rule([1, 12])


def test_sets_of_rmts():
    assert automata.sibling_rmts(99) == list(range(990, 1000))
    assert automata.equivalent_rmts(2) == list(range(2, 1000, 100))
    assert automata.l_set(1)[:2] == [10, 12]
    assert automata.r_set(0)[:2] == [110, 120]
    assert len(automata.l_set(345)) == len(automata.r_set(345)) == 81
    assert (Rule(1900).is_left_permutive, Rule(1900).is_right_permutive) == (True, False)
    assert len(Rule(100).self_replicating_rmts) == 1000


def test_stepping_and_reversibility_of_random_rules():
    rng = np.random.default_rng(0)
    verdicts = Counter()
    chance_of_term = (0.3, 0.3, 0.3, 0.3, 1, 1, 1, 1)  # few products, or hardly any rule would be reversible
    for trial in range(150):
        coefficients = (rng.integers(10, size=8) * (rng.random(8) < chance_of_term)).tolist()
        cells = rng.integers(10, size=7)
        assert tuple(Rule(coefficients).step(cells)) == reference.step(coefficients, cells)
        n = trial % 3 + 1
        expected = len(set(reference.images(coefficients, n))) == 10**n
        assert Rule(coefficients).is_reversible(n) == expected
        verdicts[expected] += 1
    assert min(verdicts[True], verdicts[False]) > 15


@pytest.mark.parametrize("name", [1018, 1781, 151, 3949])
def test_cycles_equal_walking_the_orbits(name):
    walked = reference.cycles(reference.images(Rule(name).coefficients, 4))
    assert adjusted_rand(Rule(name).cycle_ids(np.arange(10_000), 4), walked) == 1
    assert Rule(name).spectrum(4) == Counter(Counter(walked).values())


@pytest.mark.parametrize("n", [6, 9])
def test_a_step_stays_on_its_cycle(n):
    cells = np.random.default_rng(n).integers(10, size=(500, n))
    powers = 10 ** np.arange(n)[::-1]
    before = Rule(1781).cycle_ids(cells @ powers, n)
    after = Rule(1781).cycle_ids(Rule(1781).step(cells) @ powers, n)
    assert np.array_equal(before, after)
    assert len(set(before)) > 20


def test_an_irreversible_rule_has_no_cycle_ids():
    with pytest.raises(MorulaError, match="not reversible on 6"):
        Rule(200).cycle_ids([1], 6)
    assert Rule(0).spectrum(3) == {1: 1}


@pytest.mark.parametrize("number", BINARY_RULES)
def test_binary_rules(number):
    def image(state):
        edged = f"00{state:08b}00"
        return int("".join(str(number >> int(edged[at : at + 5], 2) & 1) for at in range(8)), 2)

    walked = reference.cycles([image(state) for state in range(256)])
    assert adjusted_rand(BinaryRule(number).cycle_ids(np.arange(256), 8), walked) == 1
    assert all(len(BinaryRule(number).cycle_ids(np.arange(2**n), n)) == 2**n for n in range(6, 14))


def test_plots():
    image = automata.plot_space_time(Rule(1781), "000100", 5).axes[0].images[0].get_array()
    assert np.array_equal(image, Rule(1781).evolve("000100", 5))
    assert "72 cycles" in automata.plot_cycles(Rule(1781)).axes[0].get_title()
