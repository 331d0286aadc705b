"""Which columns of new rows no longer look as they did at the fit. A change must be large, and beyond chance too."""

from collections.abc import Callable
from typing import Literal, NamedTuple, TypeAlias

import msgspec
import numpy as np

from morula._blocks.block import FIRST_LEVEL, MISSING, UNSEEN
from morula._model.distributions import CellCounts, layout_of
from morula._model.model import Model
from morula._numeric import TINY, safe_divide
from morula._report.number_style import NumberStyle
from morula._report.wording import level_text, percent
from morula._table.schema import Column
from morula._types import Array
from morula.metrics._independence import is_beyond_chance

Change: TypeAlias = Literal["blanks", "new levels", "constant", "unit", "shifted"]

_FALSE_ALARMS = 0.01  # for all the columns of a batch together
_N_TESTS = 4  # of one column

# The least changes that matter, as shares of the rows.
_MIN_BLANK_CHANGE = 0.15
_MIN_NEW_LEVELS = 0.05
_MIN_OUTSIDE = 0.05  # of a number's usual range
_MIN_SHIFT = 0.15  # that would have to move to another level or range

_MIN_ANSWERS = 10  # fewer have no distribution to speak of
_MAX_GROUPS = 20  # the rarer levels of a column are compared as one
_CONSTANT_SHARE = 0.99
_MIN_UNIT_RATIO = 1.5  # of the means, and in either direction


class ColumnDrift(msgspec.Struct):
    """One column that has changed.

    Attributes
    ----------
    column : str
        The input column's name.
    change : {"blanks", "new levels", "constant", "unit", "shifted"}
        What kind of change it is.
    size : float
        The share of the rows that it affects, from 0 to 1.
    text : str
        The change in words.
    """

    column: str
    change: Change
    size: float
    text: str


class _Cells(NamedTuple):
    """One column's counts by code. Each sums to the number of rows that it rests on."""

    before: Array
    now: Array


def find_drift(model: Model, cells: CellCounts) -> list[ColumnDrift]:
    """The largest changes first. Of a multi-select column's options, the one that changed most stands for all."""
    assert model.distributions is not None
    schema = model.schema
    offsets = layout_of(schema).offsets
    level = _FALSE_ALARMS / _N_TESTS / max(1, len(schema.fitted))
    found = []
    for index, column in enumerate(schema.categorical + schema.numeric):
        before, now = (
            counts[offsets[index] : offsets[index + 1]] for counts in (model.distributions.counts, cells.counts)
        )
        counts = _Cells(before, now * safe_divide(cells.n_counted, now.sum()))
        drift = _of_blanks(column, counts, level) or _of_new_levels(column, counts, level)
        if drift is None and (size := _shift(column, counts, level)):
            number = index - len(schema.categorical)
            drift = _level_shift(column, counts, size) if number < 0 else _number_shift(model, cells, number, now, size)
        if drift is not None:
            found.append(drift)
    by_column: dict[str, ColumnDrift] = {}
    for drift in sorted(found, key=lambda drift: -drift.size):
        by_column.setdefault(drift.column, drift)
    return list(by_column.values())


def _differs(before: Array, now: Array, level: float) -> bool:
    """The G-test of two samples. Unlike Pearson's, it is not misled by one row in a rare group."""
    observed = np.array([before, now])[:, before + now > 0]
    if min(observed.shape) < 2 or not observed.sum(axis=1).all():
        return False
    expected = np.outer(observed.sum(axis=1), observed.sum(axis=0)) / observed.sum()
    statistic = 2 * (observed * np.log(observed / expected + TINY)).sum()
    return is_beyond_chance(statistic, observed.shape[1] - 1, level)


def _share_change(counts: _Cells, part_of: Callable[[Array], float], level: float) -> tuple[float, float, bool]:
    """The share of some part before and now, and whether they differ beyond chance."""
    before, now = (np.array([part_of(one), one.sum() - part_of(one)]) for one in counts)
    return (
        float(safe_divide(before[0], before.sum())),
        float(safe_divide(now[0], now.sum())),
        _differs(before, now, level),
    )


def _of_blanks(column: Column, counts: _Cells, level: float) -> ColumnDrift | None:
    before, now, differs = _share_change(counts, lambda one: one[MISSING], level)
    if not differs or abs(now - before) < _MIN_BLANK_CHANGE:
        return None
    text = f"{percent(now)} of its cells are blank or unreadable, against {percent(before)} at the fit"
    return ColumnDrift(column.input_name, "blanks", abs(now - before), text)


def _of_new_levels(column: Column, counts: _Cells, level: float) -> ColumnDrift | None:
    """Sound rows have new levels too: about as many as the training rows had levels that came once (Good, 1953)."""
    before = counts.before.copy()
    is_single = (before == 1) & (np.arange(len(before)) >= FIRST_LEVEL)
    before[UNSEEN] += is_single.sum()
    before[is_single] = 0
    expected, now, differs = _share_change(_Cells(before, counts.now), lambda one: one[UNSEEN], level)
    if not differs or now - expected < _MIN_NEW_LEVELS:
        return None
    return ColumnDrift(
        column.input_name, "new levels", now, f"{percent(now)} of its cells hold values that the fit never saw"
    )


def _shift(column: Column, counts: _Cells, level: float) -> float:
    """The share of the answers that has moved, or 0 if that is too small or may be chance."""
    before, now = (one[FIRST_LEVEL:] for one in counts)
    if not before.any() or round(now.sum()) < _MIN_ANSWERS:
        return 0.0
    if not column.has_levels:
        outside_before, outside_now, differs = _share_change(_Cells(before, now), lambda one: one[0] + one[-1], level)
        outside = outside_now - outside_before if differs else 0.0
    else:
        outside = 0.0
        rare = np.argsort(-(before + now), kind="stable")[_MAX_GROUPS:]
        before, now = (np.append(np.delete(one, rare), one[rare].sum()) for one in (before, now))
    moved = float(np.abs(before / before.sum() - now / now.sum()).sum() / 2)
    has_lost_variety = now.max() == now.sum() and moved >= _MIN_OUTSIDE
    is_large = moved >= _MIN_SHIFT or has_lost_variety
    return moved if outside >= _MIN_OUTSIDE or (is_large and _differs(before, now, level)) else 0.0


def _level_shift(column: Column, counts: _Cells, size: float) -> ColumnDrift:
    before, now = (one[FIRST_LEVEL:] / one[FIRST_LEVEL:].sum() for one in counts)
    is_constant = now.max() >= _CONSTANT_SHARE
    level = int(now.argmax() if is_constant else np.abs(now - before).argmax())
    text = f"{level_text(column, FIRST_LEVEL + level)} went from {percent(before[level])} to {percent(now[level])}"
    text = f"{column.option}: {text}" if column.separator else text
    return ColumnDrift(column.input_name, "constant" if is_constant else "shifted", size, f"the share of {text}")


def _number_shift(model: Model, cells: CellCounts, number: int, counts: Array, size: float) -> ColumnDrift:
    assert model.profile is not None
    column = model.schema.numeric[number]
    extremes = np.array(cells.extremes)[:, :, number]
    if np.nanmin(extremes) == np.nanmax(extremes):
        return ColumnDrift(
            column.name, "constant", size, f"it is {NumberStyle.of(column).text(np.nanmin(extremes))} in every row"
        )

    bases = model.profile.bases[number]
    before = float(safe_divide(model.profile.means[number] @ bases, bases.sum()))
    now = float(cells.sums[number] / counts[FIRST_LEVEL:].sum())
    style = NumberStyle.of(column, max(abs(now - before), abs(now) / 100))
    text = f"the average went from {style.text(before)} to {style.text(now)}"
    assert model.distributions is not None
    has_one_sign = model.distributions.edges[number, 1] * model.distributions.edges[number, -1] > 0
    if has_one_sign and before * now > 0 and not 1 / _MIN_UNIT_RATIO < now / before < _MIN_UNIT_RATIO:
        return ColumnDrift(column.name, "unit", size, f"{text}, which is {now / before:.3g} times as much: a new unit?")
    return ColumnDrift(
        column.name, "shifted", size, f"{percent(size)} of its values have moved to other ranges; {text}"
    )
