"""Types that several packages share."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Seed: TypeAlias = "int | np.random.RandomState | np.random.Generator | None"


class FlagValue(str):
    """Text from the command line that may be COL=VALUE. Only the table's names can tell, as a name may hold a =."""
