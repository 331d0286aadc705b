"""Pictures of a rule. Each returns a matplotlib figure, and imports matplotlib only when it is called."""

from typing import TYPE_CHECKING, Any

from morula.automata._rmts import N_STATES
from morula.automata._rule import Rule

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Sizes of figures, in inches.
_SPACE_TIME_SIZE = (5, 6)
_CYCLES_WIDTH = 6
_CYCLES_MARGIN = 1.5  # the height without any bar
_BAR_HEIGHT = 0.25

_BAR_COLOUR = "#0072b2"
_COUNT_AXIS_START = 0.5  # below 1, so that a single cycle has a bar on the log scale
_COUNT_AXIS_HEADROOM = 4  # the axis ends at this many times the longest bar, which leaves room for its label


def plot_space_time(rule: Rule, cells: Any, steps: int = 60) -> "Figure":
    """Draw a configuration's history, with a colour for each state and time running down.

    Parameters
    ----------
    rule : Rule
        The rule to apply.
    cells : str or array-like of shape (n_cells,)
        The first configuration, as digits.
    steps : int, default=60
        How many times to apply the rule.

    Returns
    -------
    figure : matplotlib.figure.Figure
        The diagram. Write it to a file with its `savefig` method.

    Examples
    --------
    >>> from morula.automata import Rule, plot_space_time
    >>> figure = plot_space_time(Rule(1781), "000100", steps=20)
    >>> figure.axes[0].get_title()
    'Rule 1781'
    """
    from matplotlib import colormaps
    from matplotlib.figure import Figure

    history = rule.evolve(cells, steps)
    colours = colormaps["viridis"].resampled(N_STATES)

    figure = Figure(figsize=_SPACE_TIME_SIZE, layout="constrained")
    axes = figure.subplots()
    # These limits put each state in the middle of its colour.
    image = axes.imshow(history, colours, vmin=-0.5, vmax=N_STATES - 0.5, aspect="auto", interpolation="none")
    axes.set(title=f"Rule {rule}", xlabel="cell", ylabel="step")
    figure.colorbar(image, ticks=range(N_STATES), label="state")
    return figure


def plot_cycles(rule: Rule, n: int = 6) -> "Figure":
    """Draw how many cycles the rule has of each length, as bars on a log scale.

    Parameters
    ----------
    rule : Rule
        The rule whose cycles are counted.
    n : int, default=6
        The number of cells, from 1 to 10.

    Returns
    -------
    figure : matplotlib.figure.Figure
        The bar chart. Write it to a file with its `savefig` method.

    Examples
    --------
    >>> from morula.automata import Rule, plot_cycles
    >>> plot_cycles(Rule(1781)).axes[0].get_title()
    'Rule 1781 on 6 cells: 72 cycles'
    """
    from matplotlib.figure import Figure

    spectrum = rule.spectrum(n)
    counts = list(spectrum.values())
    length_labels = [f"{length:,}" for length in spectrum]
    count_labels = [f"{count:,}" for count in counts]

    height = _CYCLES_MARGIN + _BAR_HEIGHT * len(spectrum)
    figure = Figure(figsize=(_CYCLES_WIDTH, height), layout="constrained")
    axes = figure.subplots()
    bars = axes.barh(length_labels, counts, log=True, color=_BAR_COLOUR)
    axes.bar_label(bars, count_labels, padding=2)
    axes.set(title=f"Rule {rule} on {n} cells: {sum(counts):,} cycles", xlabel="cycles", ylabel="length")
    axes.set_xlim(_COUNT_AXIS_START, _COUNT_AXIS_HEADROOM * max(counts))
    return figure
