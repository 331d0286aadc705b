"""Pictures of a rule. Each returns a matplotlib figure."""

from typing import TYPE_CHECKING, Any

from morula.automata._rule import Rule

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def plot_space_time(rule: Rule, cells: Any, steps: int = 60) -> "Figure":
    """A configuration's history, with time running down."""
    from matplotlib import colormaps
    from matplotlib.figure import Figure

    figure = Figure(figsize=(5, 6), layout="constrained")
    axes = figure.subplots()
    colours = colormaps["viridis"].resampled(10)
    image = axes.imshow(rule.evolve(cells, steps), colours, vmin=-0.5, vmax=9.5, aspect="auto", interpolation="none")
    axes.set(title=f"Rule {rule}", xlabel="cell", ylabel="step")
    figure.colorbar(image, ticks=range(10), label="state")
    return figure


def plot_cycles(rule: Rule, n: int = 6) -> "Figure":
    """How many cycles the rule has of each length."""
    from matplotlib.figure import Figure

    spectrum = rule.spectrum(n)
    figure = Figure(figsize=(6, 1.5 + 0.25 * len(spectrum)), layout="constrained")
    axes = figure.subplots()
    bars = axes.barh([f"{length:,}" for length in spectrum], list(spectrum.values()), log=True, color="#0072b2")
    axes.bar_label(bars, [f"{count:,}" for count in spectrum.values()], padding=2)
    axes.set(title=f"Rule {rule} on {n} cells: {sum(spectrum.values()):,} cycles", xlabel="cycles", ylabel="length")
    axes.set_xlim(0.5, 4 * max(spectrum.values()))
    return figure
