"""Section 4 of the paper as a computation: from 10^8 rules to the candidates for clustering."""

from collections.abc import Callable
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np

from morula._kernels.cycles import injective_lengths
from morula._types import Array
from morula.automata._cycles import PRIMES
from morula.automata._rmts import N_STATES
from morula.automata._rule import N_COEFFICIENTS, Rule
from morula.errors import MorulaError

SPLIT_SIZES = range(6, 11)  # the numbers of cells on which a candidate must be reversible

_MAX_CELLS = 100  # the most on which all rules are searched
_MIN_TABLED_CELLS = 12  # a search goes at least this far, so that one cached search serves all the usual sizes

# The paper's criteria, stage by stage.
_FEW_CYCLES_CELLS = 6
_FEW_CYCLES_RANKS = 4  # rules with one of this many lowest cycle counts pass
_TABLE_11_PROFILE = {  # number of cells: (number of cycles, length of the longest)
    6: (72, 15_624),
    7: (6_800, 1_560),
    8: (9_744, 10_416),
    9: (4_181_152, 240),
}
_CALM_MAX_PROPAGATION = 0.7
_CALM_MIN_SELF_PROPAGATION = 0.5
_ALL_OR_NO_PROPAGATION = ((0, 0), (0, 1), (1, 0))  # (left, right)
_CALM_FEW_CYCLES_CELLS = range(6, 10)

# Table 15 without its repeats, as c4 to c6 and as c7. The paper's own filters also pass 871x, 899x and 998x.
_PUBLISHED_FAMILIES = ("178", "376", "394", "493", "673", "015", "510")
_PUBLISHED_CONSTANTS = ("1", "3", "7", "9")

PUBLISHED = tuple(Rule(family + constant) for family, constant in product(_PUBLISHED_FAMILIES, _PUBLISHED_CONSTANTS))


def count_reversible(*lengths: int) -> int:
    """Count the rules, among all 10^8, that are reversible on each of these numbers of cells (the paper's Table 9).

    The first call searches all rules modulo 2 and modulo 5, which takes a second or two. Later calls reuse the search.

    Parameters
    ----------
    *lengths : int
        One or more numbers of cells, each from 1 to 100.

    Returns
    -------
    count : int
        The number of rules that are reversible on all of them.

    Examples
    --------
    >>> from morula.automata import count_reversible
    >>> count_reversible(6, 7, 8, 9, 10)
    1560
    """
    mod_2, mod_5 = (_reversible_modulo(prime, list(lengths)) for prime in PRIMES)
    return len(mod_2) * len(mod_5) * N_STATES  # c7 may be any state


def reversible_rules(*lengths: int) -> list[Rule]:
    """List the rules that are reversible on each of these numbers of cells.

    On very few cells there are millions, so call `count_reversible` first.

    Parameters
    ----------
    *lengths : int
        One or more numbers of cells, each from 1 to 100.

    Returns
    -------
    rules : list of Rule
        The rules that are reversible on all of them, in the order of their coefficients.

    Examples
    --------
    >>> from morula.automata import reversible_rules
    >>> rules = reversible_rules(6, 7, 8, 9, 10)
    >>> len(rules), rules[0]
    (1560, Rule('0100'))
    """
    mod_2, mod_5 = (_reversible_modulo(prime, list(lengths)) for prime in PRIMES)
    # By the Chinese remainder theorem, 5a + 6b is a modulo 2 and b modulo 5.
    families = (5 * mod_2[:, None] + 6 * mod_5[None]) % N_STATES
    rules = []
    for family in families.reshape(-1, N_COEFFICIENTS).tolist():
        for constant in range(N_STATES):
            rules.append(Rule([*family[:-1], constant]))
    return sorted(rules)


def _reversible_modulo(prime: int, lengths: list[int]) -> Array:
    """The rules modulo the prime, with c7 = 0, that are reversible on all the lengths: shape (n_rules, 8)."""
    if not lengths or min(lengths) < 1 or max(lengths) > _MAX_CELLS:
        raise MorulaError(f"Cell lengths must be from 1 to {_MAX_CELLS}, not {lengths}.")
    rules, is_injective = _injective(prime, max(_MIN_TABLED_CELLS, *lengths))
    reversible: Array = rules[is_injective[:, lengths].all(axis=1)]
    return reversible


@cache
def _injective(prime: int, longest: int) -> tuple[Array, Array]:
    """Every rule modulo the prime, and a mask of shape (n_rules, longest + 1) of the lengths where it is injective.

    c7 is always 0, since a constant only renames the states.
    """
    n_free = N_COEFFICIENTS - 1
    free_coefficients = np.indices((prime,) * n_free).reshape(n_free, -1).T
    rules = np.pad(free_coefficients, [(0, 0), (0, 1)])
    return rules, injective_lengths(rules, prime, longest)


def _with_fewest_cycles(rules: list[Rule], n_cells: int, n_ranks: int = 1) -> list[Rule]:
    """The rules that have one of the `n_ranks` lowest numbers of cycles."""
    counts = [rule.cycle_count(n_cells) for rule in rules]
    lowest_counts = sorted(set(counts))[:n_ranks]
    return [rule for rule, count in zip(rules, counts, strict=True) if count in lowest_counts]


def _common() -> list[Rule]:
    return reversible_rules(*SPLIT_SIZES)


def _few_cycles() -> list[Rule]:
    return _with_fewest_cycles(selected("common"), _FEW_CYCLES_CELLS, _FEW_CYCLES_RANKS)


def _profile() -> list[Rule]:
    """The paper gives no criterion for this step, only the profile of the rules that it kept."""
    rules = selected("few-cycles")
    for n_cells, profile in _TABLE_11_PROFILE.items():
        rules = [rule for rule in rules if (rule.cycle_count(n_cells), rule.longest_cycle(n_cells)) == profile]
    return rules


def _calm() -> list[Rule]:
    return [
        rule
        for rule in selected("common")
        if rule.chaos.p[0] <= _CALM_MAX_PROPAGATION and rule.chaos.self_propagation >= _CALM_MIN_SELF_PROPAGATION
    ]


def _flowing() -> list[Rule]:
    return [
        rule
        for rule in selected("calm")
        if (rule.chaos.left_propagation, rule.chaos.right_propagation) not in _ALL_OR_NO_PROPAGATION
    ]


def _calm_few_cycles() -> list[Rule]:
    rules = selected("flowing")
    for n_cells in _CALM_FEW_CYCLES_CELLS:
        rules = _with_fewest_cycles(rules, n_cells)
    return rules


def _final() -> list[Rule]:
    return selected("profile") + selected("calm-few-cycles")


def _published() -> list[Rule]:
    return list(PUBLISHED)


class Stage(NamedTuple):
    """One step of the selection."""

    description: str
    compute: Callable[[], list[Rule]]


STAGES: dict[str, Stage] = {
    "common": Stage("reversible on 6 to 10 cells", _common),
    "few-cycles": Stage("common, with one of the four lowest cycle counts on 6 cells", _few_cycles),
    "profile": Stage("few-cycles, with the cycle profile of Table 11", _profile),
    "calm": Stage("common, with propagation up to 0.7 and self-propagation from 0.5", _calm),
    "flowing": Stage("calm, with propagation that is neither absent nor total (Table 13)", _flowing),
    "calm-few-cycles": Stage("flowing, with the fewest cycles (Table 14)", _calm_few_cycles),
    "final": Stage("profile and calm-few-cycles together", _final),
    "published": Stage("Table 15 without its repeats: the default candidates", _published),
}


def selected(stage: str = "final") -> list[Rule]:
    """List the rules that pass a stage of the selection in section 4 of the paper.

    Every stage but "published" is computed, which can take some seconds the first time.

    Parameters
    ----------
    stage : str, default="final"
        One of "common", "few-cycles", "profile", "calm", "flowing", "calm-few-cycles", "final" and "published".
        `STAGES` describes each.

    Returns
    -------
    rules : list of Rule
        The rules that pass.

    Examples
    --------
    >>> from morula.automata import STAGES, selected
    >>> STAGES["published"].description
    'Table 15 without its repeats: the default candidates'
    >>> rules = selected("published")
    >>> len(rules), rules[:2]
    (28, [Rule('1781'), Rule('1783')])
    """
    if stage not in STAGES:
        raise MorulaError(f"There is no stage {stage!r}. The stages are {', '.join(STAGES)}.")
    return list(_cached_stage(stage))


@cache
def _cached_stage(stage: str) -> tuple[Rule, ...]:
    return tuple(STAGES[stage].compute())
