"""Section 4 of the paper as a computation: from 10^8 rules to the candidates for clustering."""

from collections.abc import Callable, Iterable
from functools import cache

import numpy as np

from morula._kernels.cycles import injective_lengths
from morula._types import Array
from morula.automata._rule import PRIMES, Rule
from morula.errors import MorulaError

SPLIT_SIZES = range(6, 11)

# Table 15 without its repeats. The paper's own filters also pass the twelve rules 871x, 899x and 998x.
PUBLISHED = tuple(
    Rule(family + last) for family in ("178", "376", "394", "493", "673", "015", "510") for last in "1379"
)


@cache
def _injective(prime: int, longest: int) -> tuple[Array, Array]:
    """Every rule modulo the prime with c7 = 0, since a constant only renames the states, and where it is injective."""
    rules = np.pad(np.indices((prime,) * 7).reshape(7, -1).T, [(0, 0), (0, 1)])
    return rules, injective_lengths(rules, prime, longest)


def _reversible_modulo(prime: int, lengths: list[int]) -> Array:
    if not lengths or min(lengths) < 1 or max(lengths) > 100:
        raise MorulaError(f"Cell lengths must be from 1 to 100, not {lengths}.")
    rules, injective = _injective(prime, max(12, *lengths))
    kept: Array = rules[injective[:, lengths].all(axis=1)]
    return kept


def count_reversible(*lengths: int) -> int:
    """How many of all 10^8 rules are reversible on each of these numbers of cells: Table 9."""
    twos, fives = (_reversible_modulo(prime, list(lengths)) for prime in PRIMES)
    return len(twos) * len(fives) * 10


def reversible_rules(*lengths: int) -> list[Rule]:
    """Those rules themselves."""
    twos, fives = (_reversible_modulo(prime, list(lengths)) for prime in PRIMES)
    families = (5 * twos[:, None] + 6 * fives[None]).reshape(-1, 8) % 10  # the Chinese remainder theorem
    return sorted(Rule([*family[:7], last]) for family in families.tolist() for last in range(10))


def _least(rules: Iterable[Rule], measure: Callable[[Rule], int], ranks: int = 1) -> list[Rule]:
    values = {rule: measure(rule) for rule in rules}
    bound = sorted(set(values.values()))[:ranks][-1]
    return [rule for rule, value in values.items() if value <= bound]


def _few_cycles() -> list[Rule]:
    return _least(selected("common"), lambda rule: rule.cycle_count(6), ranks=4)


def _table_11_profile() -> list[Rule]:
    """The paper gives no criterion for this step, only the profile of the rules that it kept."""
    rules = selected("few-cycles")
    for n, profile in {6: (72, 15624), 7: (6800, 1560), 8: (9744, 10416), 9: (4181152, 240)}.items():
        rules = [rule for rule in rules if (rule.cycle_count(n), rule.longest_cycle(n)) == profile]
    return rules


def _calm() -> list[Rule]:
    return [rule for rule in selected("common") if rule.chaos.p[0] <= 0.7 and rule.chaos.self_propagation >= 0.5]


def _flowing() -> list[Rule]:
    return [rule for rule in selected("calm") if rule.chaos[:2] not in ((0, 0), (0, 1), (1, 0))]


def _calm_few_cycles() -> list[Rule]:
    rules = selected("flowing")
    for n in range(6, 10):
        rules = _least(rules, lambda rule, n=n: rule.cycle_count(n))  # type: ignore[misc]
    return rules


STAGES: dict[str, tuple[str, Callable[[], list[Rule]]]] = {
    "common": ("reversible on 6 to 10 cells", lambda: reversible_rules(*SPLIT_SIZES)),
    "few-cycles": ("common, with one of the four lowest cycle counts on 6 cells", _few_cycles),
    "profile": ("few-cycles, with the cycle profile of Table 11", _table_11_profile),
    "calm": ("common, with propagation up to 0.7 and self-propagation from 0.5", _calm),
    "flowing": ("calm, with propagation that is neither absent nor total (Table 13)", _flowing),
    "calm-few-cycles": ("flowing, with the fewest cycles (Table 14)", _calm_few_cycles),
    "final": (
        "profile and calm-few-cycles together",
        lambda: selected("profile") + selected("calm-few-cycles"),
    ),
    "published": ("Table 15 without its repeats: the default candidates", lambda: list(PUBLISHED)),
}


def selected(stage: str = "final") -> list[Rule]:
    """The rules that pass a stage of the selection; `STAGES` describes each."""
    if stage not in STAGES:
        raise MorulaError(f"There is no stage {stage!r}. The stages are {', '.join(STAGES)}.")
    return list(_computed(stage))


@cache
def _computed(stage: str) -> tuple[Rule, ...]:
    return tuple(STAGES[stage][1]())
