"""Cellular automata with three neighbours, a prime number of states and a null boundary.

A configuration of n cells is a number of n digits in that base. A first-degree rule has eight coefficients.
"""

import numpy as np

from morula._kernels.jit import allocating_helper, helper, kernel
from morula._types import Array

# The columns of the positions that `trace_cycles` returns.
_CYCLE = 0
_PHASE = 1


@helper
def _fill_rule(c: Array, prime: int, rule: Array) -> None:
    """Set `rule[left, own, right]` to a cell's next state under the coefficients `c`."""
    for x in range(prime):
        for y in range(prime):
            for z in range(prime):
                nonlinear = c[0] * x * y * z + c[1] * x * y + c[2] * x * z + c[3] * y * z
                linear = c[4] * x + c[5] * y + c[6] * z + c[7]
                rule[x, y, z] = (nonlinear + linear) % prime


@allocating_helper
def _mark_injective(rule: Array, injective: Array) -> None:
    """Set `injective[n]` if no two configurations of n cells have the same image.

    This follows, cell by cell, every pair of different prefixes whose images agree so far. `pairs[a, b, c, d]` says
    that there is such a pair in which one prefix ends in the cells a, b and the other in c, d.
    """
    prime = len(rule)
    pairs = np.zeros((prime, prime, prime, prime), np.bool_)
    next_pairs = np.zeros((prime, prime, prime, prime), np.bool_)
    for b in range(prime):
        for d in range(prime):
            pairs[0, b, 0, d] = b != d
    for n in range(1, len(injective)):
        collides = False
        converges = False
        for index in range(prime**4):
            a, b = index // prime**3, index // prime**2 % prime
            c, d = index // prime % prime, index % prime
            still_equal = a == c and b == d and (a == 0 or n > 1)  # equal prefixes, which may yet part
            if pairs[a, b, c, d] or still_equal:
                collides |= not still_equal and rule[a, b, 0] == rule[c, d, 0]
                for x in range(prime):
                    for y in range(prime):
                        if rule[a, b, x] == rule[c, d, y] and not (still_equal and x == y):
                            next_pairs[b, x, d, y] = True
                            converges |= b == d and x == y
                pairs[a, b, c, d] = False
        injective[n] = not collides
        if converges:  # any common tail now completes a collision, at every greater length
            return
        pairs, next_pairs = next_pairs, pairs


@kernel
def injective_lengths(coefficients: Array, prime: int, longest: int) -> Array:
    """Whether each rule of `coefficients` (n_rules, 8) is reversible on n cells, with shape (n_rules, longest + 1)."""
    injective = np.zeros((len(coefficients), longest + 1), np.bool_)
    rule = np.zeros((prime, prime, prime), np.int64)
    for index in range(len(coefficients)):
        _fill_rule(coefficients[index], prime, rule)
        _mark_injective(rule, injective[index])
    return injective


@kernel
def successors(coefficients: Array, prime: int, n: int) -> Array:
    """The image of every configuration, of shape (prime^n,).

    Counting up changes few cells, so only their images are computed again.
    """
    rule = np.zeros((prime, prime, prime), np.int64)
    _fill_rule(coefficients, prime, rule)
    images = np.zeros(prime**n, np.int32)
    cells = np.zeros(n + 2, np.int64)  # with the boundary at both ends
    image_prefixes = np.zeros(n + 1, np.int64)  # the first i digits of the image
    first_changed = 1
    for state in range(len(images)):
        for i in range(max(1, first_changed - 1), n + 1):
            image_prefixes[i] = image_prefixes[i - 1] * prime + rule[cells[i - 1], cells[i], cells[i + 1]]
        images[state] = image_prefixes[n]
        # Add one to the configuration, with carries.
        first_changed = n
        while first_changed > 1 and cells[first_changed] == prime - 1:
            cells[first_changed] = 0
            first_changed -= 1
        cells[first_changed] += 1
    return images


@kernel
def trace_cycles(images: Array) -> tuple[Array, Array]:
    """Each state's cycle and phase, of shape (n_states, 2), and the cycles' lengths. Off all cycles, it is cycle -1."""
    positions = np.zeros((len(images), 2), np.int32)
    lengths = np.zeros(len(images), np.int32)
    visited_by = np.zeros(len(images), np.int32)  # the walk that came first, counted from 1
    n_cycles = 0
    for start in range(len(images)):
        walk = start + 1
        state = start
        while not visited_by[state]:
            visited_by[state] = walk
            positions[state, _CYCLE] = -1
            state = images[state]
        if visited_by[state] == walk:  # the walk met itself, so this cycle is new
            while positions[state, _CYCLE] < 0:
                positions[state, _CYCLE] = n_cycles
                positions[state, _PHASE] = lengths[n_cycles]
                lengths[n_cycles] += 1
                state = images[state]
            n_cycles += 1
    return positions, lengths[:n_cycles].copy()


@kernel
def decimal_cycle_ids(
    states: Array, n: int, positions_2: Array, lengths_2: Array, positions_5: Array, lengths_5: Array
) -> Array:
    """A number for the cycle of each decimal configuration, from the results of `trace_cycles` modulo 2 and 5.

    Z10 = Z2 x Z5, so a cycle is one cycle of each, and their difference in phase modulo the gcd of their lengths.
    """
    ids = np.zeros(len(states), np.int64)
    for index in range(len(states)):
        digits = np.uint64(states[index])
        state_2 = np.uint64(0)
        state_5 = np.uint64(0)
        power_of_5 = np.uint64(1)
        for cell in range(n):
            digit = digits % np.uint64(10)
            digits //= np.uint64(10)
            state_2 |= (digit & np.uint64(1)) << np.uint64(cell)
            state_5 += digit % np.uint64(5) * power_of_5
            power_of_5 *= np.uint64(5)
        cycle_2 = positions_2[state_2, _CYCLE]
        cycle_5 = positions_5[state_5, _CYCLE]

        # Euclid's algorithm.
        gcd, remainder = np.int64(lengths_2[cycle_2]), np.int64(lengths_5[cycle_5])
        while remainder:
            gcd, remainder = remainder, gcd % remainder
        shift = (np.int64(positions_2[state_2, _PHASE]) - positions_5[state_5, _PHASE]) % gcd
        ids[index] = (shift * len(lengths_2) + cycle_2) * len(lengths_5) + cycle_5
    return ids
