"""From any kind of `random_state` to a plain seed."""

import numbers

import numpy as np

from morula._types import Seed
from morula.errors import MorulaError

_SEED_BYTES = 8  # drawn from a generator to make a plain seed


def entropy(seed: Seed) -> int:
    """Any of scikit-learn's kinds of `random_state` as a plain seed. None draws from NumPy's global generator."""
    if seed is None:
        return int.from_bytes(np.random.bytes(_SEED_BYTES))
    if isinstance(seed, np.random.RandomState | np.random.Generator):
        return int.from_bytes(seed.bytes(_SEED_BYTES))
    if not isinstance(seed, numbers.Integral) or seed < 0:
        raise MorulaError(f"The seed must be a whole number from 0 up, or a NumPy generator, not {seed!r}.")
    return int(seed)
