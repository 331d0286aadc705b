"""A mixture from given labels."""

import numpy as np

from morula._blocks.block import FIRST_LEVEL
from morula._methods.auto_mixture import prepare
from morula._methods.auto_space import winsorised_space
from morula._methods.em import from_labels
from morula._model.predict import Labeller
from morula._model.space import column_weights
from morula._table.table import Table

_PSEUDO_ROW_WEIGHT = 1e-4  # each label gets a row this light, so that one too rare for the sample still has a class


def mixture_from_labels(table: Table, index: int, k: int) -> Labeller:
    """The default method's mixture, with a class for each of the k levels of the categorical column at `index`."""
    sample = table.rows.sample()
    space = winsorised_space(table.schema, sample, column_weights(table.schema, None))
    block = sample.gather()
    prepared = prepare(space, space.project(block))

    given_labels = block.codes[index].astype(np.int32) - FIRST_LEVEL
    labelled = np.flatnonzero(given_labels >= 0)
    # The labelled rows, then a light copy of the first row for each label.
    rows = np.append(labelled, np.zeros(k, int))
    weights = np.append(block.weights[labelled], np.full(k, _PSEUDO_ROW_WEIGHT))
    labels = np.append(given_labels[labelled], np.arange(k, dtype=np.int32))

    training = prepared.space.project(block.take(rows)._replace(weights=weights))
    centres = from_labels(training, prepared.mixture, labels)
    return Labeller(prepared.space, centres, column=index)
