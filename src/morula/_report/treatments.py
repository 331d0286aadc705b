"""What was done to each column, in words."""

from collections.abc import Sequence

from morula._limits import MAX_NUMBER
from morula._messages import Note
from morula._model.features import Bins, Levels, OneOf, Scaled
from morula._model.space import Space
from morula._report.wording import counted
from morula._table.column_plan import ColumnPlan, why_left_out
from morula._table.schema import Column, Schema

_ROLE_TEXTS = {
    "describe": "described, not clustered on",
    "truth": "labels, not clustered on",
    "examples": "names the clusters of some rows",
    "outcome": "the outcome, which new rows do not need",
    "weight": "row weights",
}


def treatments(schema: Schema, plans: Sequence[ColumnPlan], space: Space, notes: Sequence[Note]) -> dict[str, str]:
    """What was done to each column, by name."""
    features = {feature.column: feature for feature in space.features}
    weights_differ = len(set(space.weights.tolist())) > 1
    restated = {name for note in notes if note.kind == "restated" for name in note.columns}
    rated = {space.scaled[index].column for battery in space.batteries for index in battery.items.tolist()}
    plan_of = {plan.name: plan for plan in plans}
    texts = {}
    for column in schema.columns:
        feature = features.get(column.name)
        if column.name in restated or isinstance(feature, OneOf):
            texts[column.name] = "counted once, with the columns that hold the same fact"
        elif feature is None and column.role == "fit":
            texts[column.name] = "no weight in the model"
        elif feature is None:
            texts[column.name] = _why_not_clustered_on(column, plan_of.get(column.input_name))
        else:
            steps = (
                ["ratings, apart from each row's level and spread"]
                if column.name in rated
                else _preprocessing_steps(column, feature)
            )
            if weights_differ:
                steps.append(f"weight {feature.weight:.2g}")
            texts[column.name] = ", ".join(steps)
    return texts


def _why_not_clustered_on(column: Column, plan: ColumnPlan | None) -> str:
    if plan is None:  # a later wave has its flags ready-made
        return "a flag for each option"
    if column.name == plan.name and plan.flag_names and plan.role != "out":
        return f"a flag for each of {counted(len(plan.flag_names), 'option')}"
    if column.role in _ROLE_TEXTS:
        return _ROLE_TEXTS[column.role]
    if reason := why_left_out(plan, column):
        return f"left out: {reason}"
    return "left out, as asked"


def _preprocessing_steps(column: Column, feature: Levels | Bins | Scaled) -> list[str]:
    if isinstance(feature, Levels):
        return ["ticked or not" if column.is_tick_box else counted(len(column.levels), "category", "categories")]
    if isinstance(feature, Bins):
        return [f"cut into {counted(len(feature.middles), 'range')}"]
    steps = ["ranks" if column.has_levels else "numbers"]
    if column.as_of is not None:
        steps = [f"days before {column.as_of}"]
    if feature.origin is not None:
        steps.append("on a log scale")
    if feature.high < MAX_NUMBER:
        steps.append("outliers capped")
    if feature.scale != 1:
        steps.append("rescaled")
    return steps
