"""How each cluster has moved in size and profile since the rows of an earlier model."""

import math
from collections.abc import Iterator
from statistics import NormalDist

import numpy as np

from morula._blocks.block import FIRST_LEVEL
from morula._methods.next_wave import Suitability
from morula._model.model import Model
from morula._model.profile import TrainingProfile, fitted_shape
from morula._model.widening import widened_table
from morula._numeric import safe_divide
from morula._report.figures import cohens_h
from morula._report.inference import MIN_BASE
from morula._report.number_style import NumberStyle
from morula._report.sections import ClusterChange, Move, Wave
from morula._report.titles import column_titles
from morula._report.wording import level_text, percent
from morula._table.schema import Schema

# The earlier structure no longer fits if any of these fails.
_MIN_RETAINED = 0.6
_MIN_AGREEMENT = 0.7
_MAX_FAR_SHARE = 0.08  # at the fit, one row in a thousand was far

# A cluster has gone if it has less than both of these, and would have had this many rows.
_GONE_SHARE = 0.02
_GONE_RATIO = 0.15  # of its earlier share
_MIN_EXPECTED_ROWS = 6

_MIN_SHIFT = 0.02  # of a cluster's share
_MIN_STANDARD_ERRORS = 3
_MIN_EFFECT = 0.2  # of a move in its profile
_FALSE_MOVE_CHANCE = 0.01  # for all clusters and columns together
_MAX_MOVES = 3
_ROUNDING = 1e-6  # of a mean


def compare_waves(earlier: Model, now: Model, suitability: Suitability, n_rows: float) -> Wave:
    moves = _moves(earlier, now)
    n_earlier = _n_rows(earlier)
    changes = []
    for number, (size_before, size_now) in enumerate(zip(earlier.sizes, now.sizes, strict=True)):
        before, after = size_before / sum(earlier.sizes), size_now / sum(now.sizes)
        status = _status(before, after, n_earlier, n_rows)
        changes.append(ClusterChange(number, before, after, status, [] if status == "gone" else moves[number]))

    agreement, retained, far_share = suitability
    # A model of few rows has seen few of the far ones that its own kind of rows has.
    max_far_share = _MAX_FAR_SHARE + _MIN_STANDARD_ERRORS / math.sqrt(min(n_earlier, n_rows))
    doubts = []
    if retained < _MIN_RETAINED:
        doubts.append(f"it explains {percent(retained)} of what a new fit does")
    if agreement < _MIN_AGREEMENT:
        doubts.append(f"the refit moved {percent(1 - agreement)} of the rows")
    if far_share > max_far_share:
        doubts.append(f"{percent(far_share)} of the rows are far from all of its clusters")
    has_profile = earlier.profile is not None
    findings = list(_findings(changes, doubts, agreement, has_profile))
    return Wave(agreement, retained, far_share, not doubts, has_profile, changes, findings)


def _n_rows(model: Model) -> float:
    """`sizes` may be in the units of survey weights, where the profile's weights have a mean of 1."""
    if model.profile is None or "weight" not in model.roles:
        return sum(model.sizes)
    layout, _ = fitted_shape(model.schema)
    of_columns = np.vstack([layout.column_sums(model.profile.counts), model.profile.bases])
    return float(of_columns.sum(axis=1).max())


def _status(before: float, now: float, n_before: float, n_now: float) -> str:
    if now < min(_GONE_SHARE, _GONE_RATIO * before) and before * n_now >= _MIN_EXPECTED_ROWS:
        return "gone"
    pooled = (before * n_before + now * n_now) / (n_before + n_now)
    standard_error = math.sqrt(max(pooled * (1 - pooled), 0) * (1 / n_before + 1 / n_now))
    if abs(now - before) < max(_MIN_SHIFT, _MIN_STANDARD_ERRORS * standard_error):
        return "same"
    return "grew" if now > before else "shrank"


def _findings(changes: list[ClusterChange], doubts: list[str], agreement: float, has_profile: bool) -> Iterator[str]:
    if doubts:
        yield f"The earlier structure no longer fits: {', and '.join(doubts)}. Cluster these rows afresh too."
    else:
        yield f"The earlier structure still fits: {percent(agreement)} of the rows keep the earlier model's cluster."
    for change in changes:
        if change.status == "gone":
            shares = f"{percent(change.share_before)} of the rows then, and {percent(change.share_now)} now"
            yield f"Cluster {change.number} has gone: {shares}. It keeps its number."
    if not has_profile:
        yield "The earlier model is of format 1 and holds no profiles, so only sizes are compared."


def _moves(earlier: Model, now: Model) -> list[list[Move]]:
    """For each cluster, the greatest move of each column that has one."""
    moves: list[list[Move]] = [[] for _ in range(now.k)]
    if earlier.profile is None or now.profile is None:
        return moves
    n_tests = now.k * (len(now.profile.counts) + len(now.profile.means))
    min_z = NormalDist().inv_cdf(1 - _FALSE_MOVE_CHANCE / n_tests / 2)
    for cluster, move in (
        *_share_moves(earlier.schema, earlier.profile, now.schema, now.profile, min_z),
        *_mean_moves(earlier.profile, now.schema, now.profile, min_z),
    ):
        moves[cluster].append(move)
    return [sorted(own, key=lambda move: -abs(move.effect))[:_MAX_MOVES] for own in moves]


def _share_moves(
    earlier_schema: Schema, earlier: TrainingProfile, schema: Schema, now: TrainingProfile, min_z: float
) -> Iterator[tuple[int, Move]]:
    layout, _ = fitted_shape(schema)
    counts = widened_table(earlier.counts, fitted_shape(earlier_schema)[0], layout), now.counts
    before, after = map(layout.shares, counts)
    bases_before, bases_now = (layout.column_sums(one * layout.level_mask)[layout.column_of] for one in counts)
    pooled = safe_divide(before * bases_before + after * bases_now, bases_before + bases_now)
    variances = pooled * (1 - pooled) * (1 / bases_before.clip(1) + 1 / bases_now.clip(1))
    effects = cohens_h(after, before)
    is_move = ((after - before) ** 2 > min_z**2 * variances) & (np.minimum(bases_before, bases_now) >= MIN_BASE)
    is_move &= np.abs(effects) >= _MIN_EFFECT

    titles = column_titles(schema.columns)
    for column, start, stop in zip(schema.categorical, layout.offsets, layout.offsets[1:], strict=False):
        if len(column.levels) == 2:  # the first follows from the second
            is_move[start + FIRST_LEVEL] = False
        for cluster in np.flatnonzero(is_move[start:stop].any(axis=0)).tolist():
            code = int((np.abs(effects[start:stop, cluster]) * is_move[start:stop, cluster]).argmax())
            was, is_now, effect = (float(table[start + code, cluster]) for table in (before, after, effects))
            level = level_text(column, code)
            text = f"{titles[column.name].brief}: {level} went from {percent(was)} to {percent(is_now)}"
            yield cluster, Move(column.name, level, was, is_now, effect, text)


def _mean_moves(
    earlier: TrainingProfile, schema: Schema, now: TrainingProfile, min_z: float
) -> Iterator[tuple[int, Move]]:
    changes = now.means - earlier.means
    variances = earlier.deviations**2 / earlier.bases.clip(1) + now.deviations**2 / now.bases.clip(1)
    # Where both waves are constant, any change but rounding is a large one.
    deviations = np.hypot(earlier.deviations, now.deviations) / math.sqrt(2) + _ROUNDING * np.abs(now.means)
    effects = safe_divide(changes * (deviations > 0), deviations)
    is_move = (changes**2 > min_z**2 * variances) & (np.minimum(earlier.bases, now.bases) >= MIN_BASE)

    titles = column_titles(schema.columns)
    for index, cluster in np.argwhere(is_move & (np.abs(effects) >= _MIN_EFFECT)).tolist():
        column = schema.numeric[index]
        was, is_now = float(earlier.means[index, cluster]), float(now.means[index, cluster])
        texts = [NumberStyle.of(column, abs(is_now - was)).text(mean) for mean in (was, is_now)]
        text = f"{titles[column.name].brief}: the average went from {texts[0]} to {texts[1]}"
        yield cluster, Move(column.name, None, was, is_now, float(effects[index, cluster]), text)
