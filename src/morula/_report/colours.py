"""Colours that stay apart under the common kinds of colour blindness (Okabe and Ito's set)."""

_CLUSTERS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#333333", "#b8a900")
_BELOW, _ABOVE = (86, 160, 220), (235, 150, 40)
FULL_EFFECT = 1.2
SHAPES = 4


def cluster_colour(number: int) -> str:
    return _CLUSTERS[number % len(_CLUSTERS)]


def cluster_shape(number: int) -> int:
    """Once the colours run out, the shape changes."""
    return number // len(_CLUSTERS) % SHAPES


def heat_colour(effect: float) -> str:
    """From blue through white to orange, always light enough for black text."""
    depth = min(abs(effect) / FULL_EFFECT, 1)
    return "#" + "".join(f"{round(255 + depth * (part - 255)):02x}" for part in (_ABOVE if effect > 0 else _BELOW))
