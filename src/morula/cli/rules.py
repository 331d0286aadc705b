"""morula rules"""

from typing import TYPE_CHECKING, Any

import click

from morula.cli import options
from morula.cli.printing import show

if TYPE_CHECKING:
    from morula.automata import Rule

_STAGES = "published, final, common, few-cycles, profile, calm, flowing or calm-few-cycles"
_DECIMALS = 4
_LENGTHS_TRIED = range(4, 13)  # numbers of cells on which a rule is tested for reversibility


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
    if rule is not None:
        _show_rule(rule, cells, plot, as_json)
    else:
        _show_stage(stage, cells, max_cycles, max_propagation, as_json)


def _show_rule(name: str, cells: int, plot: str | None, as_json: bool) -> None:
    from morula._report.plots import save_figure
    from morula._report.text import grid
    from morula.automata import Rule, plot_cycles

    rule = Rule(name)
    facts = _in_full(rule, cells)
    if plot:
        save_figure(plot_cycles(rule, cells), plot)
    table = grid([[fact.replace("_", " "), value] for fact, value in facts.items()])
    show(facts if as_json else table, as_json)


def _show_stage(stage: str, cells: int, max_cycles: int | None, max_propagation: float | None, as_json: bool) -> None:
    from morula._report.text import grid
    from morula.automata import STAGES, selected

    rules = selected(stage)
    if max_propagation is not None:
        rules = [rule for rule in rules if rule.chaos.p[0] <= max_propagation]
    if max_cycles is not None:
        rules = [rule for rule in rules if rule.cycle_count(cells) <= max_cycles]
    rows = [_in_brief(rule, cells) for rule in rules]
    if as_json:
        show({"stage": stage, "cells": cells, "rules": rows}, as_json)
        return
    description = STAGES[stage].description
    table = ""
    if rows:
        header = [fact.replace("_", " ") for fact in rows[0]]
        table = grid([header, *(list(row.values()) for row in rows)])
    show(f"{len(rows)} rules: {description}. Cycles are on {cells} cells.\n\n{table}", as_json)


def _in_brief(rule: "Rule", cells: int) -> dict[str, Any]:
    chaos = {name: round(value, _DECIMALS) for name, value in rule.chaos._asdict().items()}
    return {
        "rule": str(rule),
        "cycles": rule.cycle_count(cells),
        "longest_cycle": rule.longest_cycle(cells),
    } | chaos


def _in_full(rule: "Rule", cells: int) -> dict[str, Any]:
    return _in_brief(rule, cells) | {
        "cells": cells,
        "coefficients": list(rule.coefficients),
        "reversible_on": [n for n in _LENGTHS_TRIED if rule.is_reversible(n)],
        "left_permutive": rule.is_left_permutive,
        "right_permutive": rule.is_right_permutive,
        "self_replicating_rmts": len(rule.self_replicating_rmts),
        "p": [round(part, _DECIMALS) for part in rule.chaos.p],
        "cycles_by_length": rule.spectrum(cells),
    }
