"""morula rules"""

from typing import TYPE_CHECKING, Any

import click

from morula.cli import options
from morula.cli.printing import show

if TYPE_CHECKING:
    from morula.automata import Rule

_STAGES = "published, final, common, few-cycles, profile, calm, flowing or calm-few-cycles"


@click.command("rules")
@click.argument("rule", required=False)
@click.option("--stage", default="published", show_default=True, metavar="NAME", help=f"The list: {_STAGES}.")
@click.option("--cells", type=click.IntRange(1, 10), default=6, show_default=True, help="The length for cycle figures.")
@click.option("--max-cycles", type=int, metavar="N", help="Only rules with at most this many cycles.")
@click.option("--max-propagation", type=float, metavar="X", help="Only rules whose larger propagation is at most this.")
@click.option("--plot", metavar="FILE", help="Draw RULE's cycle lengths, as .png, .svg or .pdf.")
@options.json_option
def command(
    rule: str | None,
    stage: str,
    cells: int,
    max_cycles: int | None,
    max_propagation: float | None,
    plot: str | None,
    as_json: bool,
) -> None:
    """List the automaton rules that the paper's selection keeps, or show one RULE, such as 1781."""
    from morula._report.plots import save_figure
    from morula._report.text import grid
    from morula.automata import STAGES, Rule, plot_cycles, selected

    if rule is not None:
        facts = _in_full(Rule(rule), cells)
        if plot:
            save_figure(plot_cycles(Rule(rule), cells), plot)
        show(
            facts if as_json else grid([[name.replace("_", " "), value] for name, value in facts.items()]),
            as_json,
        )
        return
    rules = [one for one in selected(stage) if max_propagation is None or one.chaos.p[0] <= max_propagation]
    rows = [_in_brief(one, cells) for one in rules if max_cycles is None or one.cycle_count(cells) <= max_cycles]
    table = grid([[name.replace("_", " ") for name in rows[0]], *(list(row.values()) for row in rows)]) if rows else ""
    heading = f"{len(rows)} rules: {STAGES[stage][0]}. Cycles are on {cells} cells."
    show({"stage": stage, "cells": cells, "rules": rows} if as_json else f"{heading}\n\n{table}", as_json)


def _in_brief(rule: "Rule", cells: int) -> dict[str, Any]:
    chaos = {name: round(value, 4) for name, value in rule.chaos._asdict().items()}
    return {
        "rule": str(rule),
        "cycles": rule.cycle_count(cells),
        "longest_cycle": rule.longest_cycle(cells),
    } | chaos


def _in_full(rule: "Rule", cells: int) -> dict[str, Any]:
    return _in_brief(rule, cells) | {
        "cells": cells,
        "coefficients": list(rule.coefficients),
        "reversible_on": [n for n in range(4, 13) if rule.is_reversible(n)],
        "left_permutive": rule.is_left_permutive,
        "right_permutive": rule.is_right_permutive,
        "self_replicating_rmts": len(rule.self_replicating_rmts),
        "p": [round(part, 4) for part in rule.chaos.p],
        "cycles_by_length": rule.spectrum(cells),
    }
