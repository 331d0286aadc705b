"""Products of prime powers, multiplied out in base 10^size so that the limbs are the paper's splits."""

import numpy as np

from morula._kernels.jit import kernel
from morula._types import Array

_TILE = 64
_EXACT = 2.0**50  # floats below this divide by the base with no doubt about the quotient


@kernel
def prime_power_limbs(exponents: Array, primes: Array, base: float, out: Array) -> None:
    """Fill `out[limb, row]`, most significant first, from `exponents[column, row]`. Rows advance together."""
    count, n = out.shape
    limbs, factors, carries = np.zeros((count + 4, _TILE)), np.zeros(_TILE), np.zeros(_TILE)
    powers, inverse = np.ones(64), 1 / base
    for start in range(0, n, _TILE):
        rows, used = min(_TILE, n - start), 1
        for i in range(_TILE):
            limbs[0, i] = factors[i] = 1.0
        for column in range(len(primes)):
            step, highest = 0, 0
            while step == 0 or powers[step] * primes[column] * base < _EXACT:
                step += 1
                powers[step] = powers[step - 1] * primes[column]
            for i in range(rows):
                highest = max(highest, exponents[column, start + i])
            for done in range(0, highest, step):
                for i in range(rows):
                    factors[i] = powers[min(step, max(0, exponents[column, start + i] - done))]
                limb, carrying = 0, False
                while limb < used or carrying:
                    for i in range(_TILE):
                        product = limbs[limb, i] * factors[i] + carries[i]
                        carries[i] = np.floor((product + 0.5) * inverse)
                        limbs[limb, i] = product - carries[i] * base
                    limb, carrying = limb + 1, False
                    for i in range(_TILE if limb >= used else 0):
                        carrying |= carries[i] > 0
                used = limb
        for limb in range(count):
            for i in range(rows):
                out[count - 1 - limb, np.uint64(start + i)] = limbs[limb, i]
                limbs[limb, i] = 0.0
