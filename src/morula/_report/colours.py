"""Colours that stay apart under the common kinds of colour blindness (Okabe and Ito's set)."""

_CLUSTER_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#333333", "#b8a900")
_N_SHAPES = 4  # the plots draw a circle, a square, a triangle and a diamond

_CHANNEL_MAX = 255  # of red, green or blue; white has all three at this value
_BELOW_RGB = (86, 160, 220)  # blue
_ABOVE_RGB = (235, 150, 40)  # orange
_SATURATED_EFFECT = 1.2  # from this effect size on, a cell of the heat map gets no darker

_CHOSEN_K_COLOUR = "#0072b2"
_RUNNER_UP_COLOUR = "#56b4e9"
_OTHER_K_COLOUR = "#c4ccd3"


def cluster_colour(number: int) -> str:
    return _CLUSTER_COLOURS[number % len(_CLUSTER_COLOURS)]


def cluster_shape(number: int) -> int:
    """The index of a cluster's marker, which changes each time that the colours run out."""
    return number // len(_CLUSTER_COLOURS) % _N_SHAPES


def heat_colour(effect: float) -> str:
    """From blue through white to orange, always light enough for black text."""
    saturation = min(abs(effect) / _SATURATED_EFFECT, 1)
    darkest = _ABOVE_RGB if effect > 0 else _BELOW_RGB
    red, green, blue = (round(_CHANNEL_MAX + saturation * (channel - _CHANNEL_MAX)) for channel in darkest)
    return f"#{red:02x}{green:02x}{blue:02x}"


def k_bar_colour(k: int, chosen: int, runner_up: int | None) -> str:
    """The colour of one bar in the chart of gain by number of clusters."""
    if k == chosen:
        return _CHOSEN_K_COLOUR
    if k == runner_up:
        return _RUNNER_UP_COLOUR
    return _OTHER_K_COLOUR
