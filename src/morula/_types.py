"""The one array type used in annotations, and seeds."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Seed: TypeAlias = "int | np.random.RandomState | np.random.Generator | None"
