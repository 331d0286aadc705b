"""A model's space and predictor for a schema whose categories have gained levels. The new levels cost nothing."""

import numpy as np
from msgspec.structs import replace

from morula._model.centres import Centres, Predictor
from morula._model.edited import Edited, Merge, Split, Unedited, fit_and_edits
from morula._model.features import Levels
from morula._model.layout import Layout
from morula._model.space import Space
from morula._model.steered import Steered
from morula._table.schema import Schema
from morula._types import Array


def widened(space: Space, predictor: Predictor, schema: Schema) -> tuple[Space, Predictor]:
    """For a mixture, which may be steered and edited."""
    categorical = tuple(
        replace(feature, width=schema.by_name[feature.column].width) if isinstance(feature, Levels) else feature
        for feature in space.categorical
    )
    space = replace(space, categorical=categorical)
    fitted, edits = fit_and_edits(predictor)
    fitted = _widened_mixture(fitted, space.layout)
    new_edits: list[Merge | Split] = []
    for edit in edits:
        new_edits.append(replace(edit, halves=_widened(edit.halves, space.layout)) if isinstance(edit, Split) else edit)
    return space, Edited(fitted, tuple(new_edits)) if edits else fitted


def widened_table(table: Array, old: Layout, new: Layout) -> Array:
    """A table of shape (n_codes, ...) with rows of zeros for the new levels, which come last in each column."""
    n_added = np.diff(new.offsets) - np.diff(old.offsets)
    return np.insert(table, np.repeat(old.offsets[1:], n_added), 0, axis=0)


def _widened_mixture(fitted: Unedited, layout: Layout) -> Unedited:
    centres = _widened(fitted.centres, layout)
    if not isinstance(fitted, Steered):
        return centres
    level_effects = widened_table(fitted.scores.level_effects.T, fitted.centres.layout, layout).T.copy()
    return Steered(replace(fitted.scores, level_effects=level_effects), fitted.weight, centres)


def _widened(centres: Centres, layout: Layout) -> Centres:
    return replace(centres, layout=layout, table=widened_table(centres.table, centres.layout, layout))
