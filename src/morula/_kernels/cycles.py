"""Three-neighbour automata over a small prime, with a null boundary. A configuration is a number in that base."""

import numpy as np

from morula._kernels.jit import allocating_helper, helper, kernel
from morula._types import Array


@helper
def _fill_rule(c: Array, prime: int, rule: Array) -> None:
    for x in range(prime):
        for y in range(prime):
            for z in range(prime):
                value = c[0] * x * y * z + c[1] * x * y + c[2] * x * z + c[3] * y * z + c[4] * x + c[5] * y + c[6] * z
                rule[x, y, z] = (value + c[7]) % prime


@allocating_helper
def _mark_injective(rule: Array, injective: Array) -> None:
    """Follow, cell by cell, every pair of different prefixes with the same image: injective[n] if none can end."""
    p = len(rule)
    pairs, following = np.zeros((p, p, p, p), np.bool_), np.zeros((p, p, p, p), np.bool_)
    for b in range(p):
        for d in range(p):
            pairs[0, b, 0, d] = b != d
    for n in range(1, len(injective)):
        collides = rejoined = False
        for at in range(p**4):
            a, b, c, d = at // p**3, at // p**2 % p, at // p % p, at % p
            still_equal = a == c and b == d and (a == 0 or n > 1)
            if pairs[a, b, c, d] or still_equal:
                collides |= not still_equal and rule[a, b, 0] == rule[c, d, 0]
                for x in range(p):
                    for y in range(p):
                        if rule[a, b, x] == rule[c, d, y] and not (still_equal and x == y):
                            following[b, x, d, y] = True
                            rejoined |= b == d and x == y
                pairs[a, b, c, d] = False
        injective[n] = not collides
        if rejoined:  # any common tail now completes a collision, at every greater length
            return
        pairs, following = following, pairs


@kernel
def injective_lengths(coefficients: Array, prime: int, longest: int) -> Array:
    """[rule, n]: whether the first-degree rule is reversible modulo `prime` on n cells."""
    injective = np.zeros((len(coefficients), longest + 1), np.bool_)
    rule = np.zeros((prime, prime, prime), np.int64)
    for at in range(len(coefficients)):
        _fill_rule(coefficients[at], prime, rule)
        _mark_injective(rule, injective[at])
    return injective


@kernel
def successors(coefficients: Array, prime: int, n: int) -> Array:
    """The image of every configuration. Counting up changes few cells, so only their images are redone."""
    rule = np.zeros((prime, prime, prime), np.int64)
    _fill_rule(coefficients, prime, rule)
    images, cells, prefix = np.zeros(prime**n, np.int32), np.zeros(n + 2, np.int64), np.zeros(n + 1, np.int64)
    changed = 1
    for state in range(len(images)):
        for i in range(max(1, changed - 1), n + 1):
            prefix[i] = prefix[i - 1] * prime + rule[cells[i - 1], cells[i], cells[i + 1]]
        images[state] = prefix[n]
        changed = n
        while changed > 1 and cells[changed] == prime - 1:
            cells[changed] = 0
            changed -= 1
        cells[changed] += 1
    return images


@kernel
def trace_cycles(images: Array) -> tuple[Array, Array]:
    """(cycle, phase) for each state, with cycle -1 for those on no cycle; and each cycle's length."""
    places, lengths, count = np.zeros((len(images), 2), np.int32), np.zeros(len(images), np.int32), 0
    visitor = np.zeros(len(images), np.int32)
    for start in range(len(images)):
        state = start
        while not visitor[state]:
            visitor[state], places[state, 0] = start + 1, -1
            state = images[state]
        if visitor[state] == start + 1:
            while places[state, 0] < 0:
                places[state, 0], places[state, 1] = count, lengths[count]
                lengths[count] += 1
                state = images[state]
            count += 1
    return places, lengths[:count].copy()


@kernel
def decimal_cycle_ids(
    states: Array, n: int, twos: Array, two_lengths: Array, fives: Array, five_lengths: Array
) -> Array:
    """Z10 = Z2 x Z5: a cycle is one of each, and their difference in phase modulo the gcd of their lengths."""
    ids = np.zeros(len(states), np.int64)
    for at in range(len(states)):
        rest, two, five, power = np.uint64(states[at]), np.uint64(0), np.uint64(0), np.uint64(1)
        for cell in range(n):
            digit, rest = rest % np.uint64(10), rest // np.uint64(10)
            two |= (digit & np.uint64(1)) << np.uint64(cell)
            five += digit % np.uint64(5) * power
            power *= np.uint64(5)
        common, other = np.int64(two_lengths[twos[two, 0]]), np.int64(five_lengths[fives[five, 0]])
        while other:
            common, other = other, common % other
        shift = (np.int64(twos[two, 1]) - fives[five, 1]) % common
        ids[at] = (shift * len(two_lengths) + twos[two, 0]) * len(five_lengths) + fives[five, 0]
    return ids
