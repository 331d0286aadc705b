"""A mixture from given labels."""

import numpy as np

from morula._blocks.block import FIRST_LEVEL
from morula._methods.auto_space import prepare, winsorised_space
from morula._methods.em import from_labels
from morula._model.predict import Labeller
from morula._model.space import column_weights
from morula._table.table import Table


def mixture_from_labels(table: Table, place: int, k: int) -> Labeller:
    sample = table.rows.sample()
    space = winsorised_space(table.schema, sample, column_weights(table.schema, None))
    block = sample.gather()
    prepared = prepare(space, space.project(block))
    labels = block.codes[place].astype(np.int32) - FIRST_LEVEL
    # Every label gets a trace of a row, so that one too rare for the sample still has its class.
    rows = np.append(np.flatnonzero(labels >= 0), np.zeros(k, int))
    weights = np.append(block.weights[rows[:-k]], np.full(k, 1e-4))
    seen = prepared.space.project(block.take(rows)._replace(weights=weights))
    centres = from_labels(seen, prepared.mixture, np.append(labels[rows[:-k]], np.arange(k, dtype=np.int32)))
    return Labeller(prepared.space, centres, column=place)
