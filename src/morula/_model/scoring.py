"""A model as a short program of arithmetic, which SQL and a spreadsheet's formulas can both express.

The program is a sequence of steps, and each step names some values that later ones use. No value is ever a blank:
a number comes with a flag that says whether the row has it, and is 0 if not.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, Protocol

import numpy as np
from msgspec.structs import replace

from morula._blocks.block import FIRST_LEVEL, MISSING, Block
from morula._limits import MAX_NUMBER
from morula._model.battery import Battery
from morula._model.centres import Centres, Predictor
from morula._model.edited import Merge, Split, fit_and_edits
from morula._model.features import Bins, Levels, OneOf, Scaled
from morula._model.intervals import Intervals
from morula._model.layout import Layout
from morula._model.logit import Logit
from morula._model.space import Space
from morula._model.steered import Scores, Steered
from morula._model.vote import Vote
from morula._table.schema import Column, Schema
from morula._types import Array
from morula.errors import MorulaError

_TERMS_PER_BRACKET = 40  # a long sum is bracketed in runs, since databases limit the depth of an expression
_MIN_EXPONENT = -50  # PostgreSQL takes an underflow for an error
_MIN_RATIO = 1e-30  # of two costs, to be safe to take the log of


class Language(Protocol):
    """What differs between SQL and formulas. Sums, products and comparisons are written alike in both."""

    def begin_step(self, comment: str) -> None:
        """Values that are defined from here on may use those of earlier steps."""

    def define(self, name: str, expression: str) -> str:
        """Returns the way to refer to the value."""

    def code(self, column: Column) -> str:
        """The code of the row's cell, in a column that has levels."""

    def number(self, column: Column) -> str:
        """The row's number, of which `is_present` tells whether there is one."""

    def is_present(self, number: str) -> str: ...

    def constant(self, value: float) -> str: ...

    def when(self, condition: str, if_true: str, if_false: str) -> str: ...

    def flag(self, condition: str) -> str:
        """1 or 0, to multiply by."""

    def least(self, values: Sequence[str]) -> str: ...

    def greatest(self, values: Sequence[str]) -> str: ...

    def look_up(self, index: str, values: Sequence[float]) -> str:
        """Counting from 0."""

    def choose(self, index: str, values: Sequence[str]) -> str:
        """Likewise, among expressions."""

    def first_equal(self, wanted: str, values: Sequence[str]) -> str:
        """Its place, from 0."""


class Scored(NamedTuple):
    cluster: str
    confidence: str


class _Number(NamedTuple):
    value: str
    has: str  # 1 or 0


class _Soft(NamedTuple):
    """Each row's cluster, and its memberships as `odds` over `total`."""

    cluster: str
    odds: list[str]
    total: str


def score(language: Language, schema: Schema, space: Space, predictor: Predictor) -> Scored:
    """Write the steps, and return the expressions of the results."""
    fitted, edits = fit_and_edits(predictor)
    if isinstance(fitted, Vote | Intervals):
        what = "a vote of many partitions" if isinstance(fitted, Vote) else "ranges of Gödel numbers"
        raise MorulaError(f"This model is {what}, which cannot be exported. Fit another method, or use `shorten=`.")
    writer = _Writer(language, space.layout)
    codes, numbers = writer.features(schema, space)
    answers = [*codes, *(f"{FIRST_LEVEL} * {number.has}" for number in numbers), "0"]
    has_values = language.define("has_values", writer.flag(f"{language.greatest(answers)} >= {FIRST_LEVEL}"))
    for index, battery in enumerate(space.batteries):
        numbers = writer.with_battery(f"battery{index}", battery, numbers)

    if isinstance(fitted, Logit):
        scores = writer.scores(fitted.scores, codes, numbers)
        costs = [f"{language.constant(bias)} - {one.value}" for bias, one in zip(fitted.bias, scores, strict=True)]
        soft = writer.nearest("", costs, None)
    else:
        as_seen = numbers + writer.scores(fitted.scores, codes, numbers) if isinstance(fitted, Steered) else numbers
        soft = writer.nearest("", writer.costs("", fitted.centres, codes, as_seen), fitted.centres)
    for index, edit in enumerate(edits, 1):
        if isinstance(edit, Merge):
            soft = writer.merged(f"edit{index}_", edit, soft)
        else:
            soft = writer.split(f"edit{index}_", edit, soft, codes, numbers)
    confidence = f"{language.choose(soft.cluster, soft.odds)} / ({soft.total})"
    return Scored(soft.cluster, f"{has_values} * {confidence}" if space.features else confidence)


def _sum(terms: Iterable[str]) -> str:
    remaining = [term for term in terms if term]
    while len(remaining) > _TERMS_PER_BRACKET:
        starts = range(0, len(remaining), _TERMS_PER_BRACKET)
        remaining = [f"({' + '.join(remaining[start : start + _TERMS_PER_BRACKET])})" for start in starts]
    return " + ".join(remaining) or "0"


class _Writer:
    def __init__(self, language: Language, layout: Layout) -> None:
        self.language = language
        self.layout = layout
        self.constant = language.constant
        self.define = language.define
        self.flag = language.flag

    def features(self, schema: Schema, space: Space) -> tuple[list[str], list[_Number]]:
        """What `Space.project` gives, before any battery."""
        language = self.language
        language.begin_step(
            "Each cell as a number, or as a code: below 2 for a blank or an unknown answer, else its level"
        )
        names = [feature.column for feature in space.features]
        for feature in space.categorical:
            others = feature.boxes if isinstance(feature, Levels) else getattr(feature, "column_indices", ())
            names += [schema.categorical[index].name for index in others]
        cells = {}
        for index, name in enumerate(dict.fromkeys(names)):
            column = schema.by_name[name]
            cells[name] = self.define(
                f"cell{index}", language.code(column) if column.has_levels else language.number(column)
            )

        language.begin_step("The features: numbers are capped and scaled, and are 0 if the row does not have them")
        codes = [self._code(index, feature, schema, cells) for index, feature in enumerate(space.categorical)]
        numbers = [self._number(index, feature, cells[feature.column]) for index, feature in enumerate(space.scaled)]
        language.begin_step("Whether the row has any answer")
        return codes, numbers

    def _code(self, index: int, feature: Levels | Bins | OneOf, schema: Schema, cells: dict[str, str]) -> str:
        language = self.language
        code = cell = cells[feature.column]
        if isinstance(feature, Bins):
            passed = [language.when(f"{cell} > {self.constant(edge)}", "1", "0") for edge in feature.edges]
            code = language.when(language.is_present(cell), _sum([str(FIRST_LEVEL), *passed]), str(MISSING))
        elif isinstance(feature, OneOf):
            flags = [cells[name] for name in feature.columns]
            on = str(OneOf.ON)
            if_none = language.when(f"{language.least(flags)} < {FIRST_LEVEL}", str(MISSING), str(FIRST_LEVEL))
            code = language.when(
                f"{language.greatest(flags)} = {on}", f"{on} + {language.first_equal(on, flags)}", if_none
            )
        else:
            for skipped in feature.skipped_codes:
                code = language.when(f"{cell} = {skipped}", str(MISSING), code)
            if feature.boxes:
                boxes = [cells[schema.categorical[box].name] for box in feature.boxes]
                code = language.when(f"{language.greatest(boxes)} > {FIRST_LEVEL}", code, str(MISSING))
        return cell if code == cell else self.define(f"code{index}", code)

    def _number(self, index: int, feature: Scaled, cell: str) -> _Number:
        language = self.language
        if feature.positions is not None:
            every_code = Block(
                np.arange(len(feature.positions), dtype=np.uint32)[None], np.zeros((0, len(feature.positions)))
            )
            scaled = np.nan_to_num(replace(feature, column_index=0).values(every_code))
            value, is_present = language.look_up(cell, scaled.tolist()), f"{cell} >= {FIRST_LEVEL}"
        else:
            value = self._clipped(cell, feature.low, feature.high)
            if feature.origin is not None:
                value = f"LN({value} - {self.constant(feature.origin)})"
            is_present = language.is_present(cell)
            value = f"({value} - {self.constant(feature.centre)}) / {self.constant(feature.scale)}"
            value = language.when(is_present, value, "0")
        return _Number(self.define(f"x{index}", value), self.define(f"has{index}", self.flag(is_present)))

    def _clipped(self, value: str, low: float, high: float) -> str:
        if low > -MAX_NUMBER:
            value = self.language.greatest([value, self.constant(low)])
        return self.language.least([value, self.constant(high)]) if high < MAX_NUMBER else value

    def with_battery(self, name: str, battery: Battery, numbers: list[_Number]) -> list[_Number]:
        language = self.language
        items = [numbers[item] for item in battery.items]
        language.begin_step("Scale use: how many items of a battery the row answers, and how high")
        count = self.define(f"{name}_count", _sum(item.has for item in items))
        gaps = (
            f"{x} - {has} * {self.constant(mean)}" for (x, has), mean in zip(items, battery.item_means, strict=True)
        )
        total = self.define(f"{name}_total", _sum(gaps))
        has_level = f"{count} >= {battery.min_answers}"

        language.begin_step("Its level")
        level = self.define(f"{name}_level", language.when(has_level, f"{total} / {count}", "0"))
        language.begin_step("Its spread")
        prior = self.constant(battery.prior_answers)
        squares = _sum(f"{has} * ({x} - {level}) * ({x} - {level})" for x, has in items)
        spread = language.when(has_level, f"SQRT(({squares} + {prior}) / ({count} - 1 + {prior}))", "1")
        spread = self.define(f"{name}_spread", spread)

        language.begin_step("The pattern of its answers")
        new_numbers = list(numbers)
        for item, (x, has) in zip(battery.items, items, strict=True):
            new_numbers[item] = _Number(self.define(f"pattern{item}", f"{has} * ({x} - {level}) / {spread}"), has)
        scaled_level = self.define(f"{name}_x", f"{level} / {self.constant(battery.level_scale)}")
        return [*new_numbers, _Number(scaled_level, self.define(f"{name}_has", self.flag(has_level)))]

    def scores(self, scores: Scores, codes: list[str], numbers: list[_Number]) -> list[_Number]:
        self.language.begin_step("How far each number reaches into each stretch between two knots")
        is_used = np.abs(scores.knot_effects).sum(axis=(0, 2)) > 0
        stretches = [(n, knot) for n, knot in np.argwhere(np.diff(scores.knots) > 0).tolist() if is_used[n]]
        ramps = []
        for number, knot in stretches:
            (x, has), (low, high) = numbers[number], scores.knots[number, knot : knot + 2]
            ramp = f"{has} * ({self._clipped(x, low, high)} - {self.constant(low)}) / {self.constant(high - low)}"
            ramps.append(self.define(f"ramp{number}_{knot}", ramp))

        self.language.begin_step("The scores, which add up an effect for each column")
        found = []
        for index, (effects, bounds) in enumerate(zip(scores.knot_effects, scores.bounds, strict=True)):
            terms = self._level_terms(codes, scores.level_effects[index])
            terms += [self._times(first, number.has) for first, number in zip(effects[:, 0], numbers, strict=True)]
            rises = np.diff(effects)
            terms += [
                self._times(rises[number, knot], ramp) for (number, knot), ramp in zip(stretches, ramps, strict=True)
            ]
            found.append(_Number(self.define(f"score{index}", self._clipped(f"({_sum(terms)})", *bounds)), "1"))
        return found

    def _times(self, factor: float, value: str) -> str:
        return f"{self.constant(factor)} * {value}" if factor else ""

    def _level_terms(self, codes: list[str], table: Array) -> list[str]:
        by_column = np.split(table, self.layout.offsets[1:-1]) if codes else []
        return [
            self.language.look_up(code, own.tolist()) for code, own in zip(codes, by_column, strict=True) if own.any()
        ]

    def costs(self, prefix: str, centres: Centres, codes: list[str], numbers: list[_Number]) -> list[str]:
        """An expression for each class."""
        gaps = [
            [f"({x} - {self.constant(mean)})" for (x, _), mean in zip(numbers, means, strict=True)]
            for means in centres.normal[0::3].T
        ]
        if len(centres.precision_cholesky):
            gaps = self._whitened(prefix, centres, gaps, numbers)
        costs = []
        for cluster, own_gaps in enumerate(gaps):
            terms = [self.constant(centres.bias[cluster]), *self._level_terms(codes, centres.table[:, cluster])]
            _, precisions, constants = centres.normal[:, cluster].reshape(-1, 3).T
            for gap, number, precision, constant in zip(own_gaps, numbers, precisions, constants, strict=True):
                terms.append(
                    f"{number.has} * ({_sum([self._times(precision, f'{gap} * {gap}'), self.constant(constant)])})"
                )
            costs.append(_sum(terms))
        return costs

    def _whitened(
        self, prefix: str, centres: Centres, gaps: list[list[str]], numbers: list[_Number]
    ) -> list[list[str]]:
        """[class, number]"""
        self.language.begin_step("Each number's gap from each class's mean")
        residuals = [
            [
                self.define(f"{prefix}gap{cluster}_{index}", f"{numbers[index].has} * {gap}")
                for index, gap in enumerate(own)
            ]
            for cluster, own in enumerate(gaps)
        ]
        self.language.begin_step("The gaps without their correlations")
        whitened = []
        for cluster, own in enumerate(residuals):
            factors = np.zeros((len(numbers), len(numbers)))
            factors[np.tril_indices(len(numbers))] = centres.precision_cholesky[:, cluster]
            sums = [_sum(map(self._times, row, own)) for row in factors]
            whitened.append([self.define(f"{prefix}z{cluster}_{index}", one) for index, one in enumerate(sums)])
        return whitened

    def nearest(self, prefix: str, costs: list[str], centres: Centres | None) -> _Soft:
        """Costs are negative log likelihoods, unless `centres` says otherwise."""
        language = self.language
        language.begin_step(
            "How badly the row fits each half of a split" if prefix else "How badly the row fits each cluster"
        )
        costs = [self.define(f"{prefix}cost{cluster}", cost) for cluster, cost in enumerate(costs)]
        language.begin_step("The lowest cost")
        lowest = self.define(f"{prefix}lowest", language.least(costs))

        language.begin_step("It wins, or the first of equals. The others' odds against it give the confidence")
        odds = []
        for index, cost in enumerate(costs):
            if centres is None or centres.is_likelihood:
                own = self._exp(f"{lowest} - {cost}")
            else:
                ratio = language.greatest([f"{lowest} / {cost}", self.constant(_MIN_RATIO)])
                own = language.when(
                    f"{cost} <= {lowest}", "1", self._exp(f"{self.constant(centres.sharpness)} * LN({ratio})")
                )
            odds.append(self.define(f"{prefix}odds{index}", own))
        return _Soft(self.define(f"{prefix}label", language.first_equal(lowest, costs)), odds, _sum(odds))

    def _exp(self, exponent: str) -> str:
        return f"EXP({self.language.greatest([exponent, self.constant(_MIN_EXPONENT)])})"

    def merged(self, prefix: str, merge: Merge, soft: _Soft) -> _Soft:
        self.language.begin_step("A merge")
        cluster = self.define(f"{prefix}label", self.language.choose(soft.cluster, list(map(str, merge.numbers))))
        odds = []
        for number in range(max(merge.numbers) + 1):
            parts = [one for one, new in zip(soft.odds, merge.numbers, strict=True) if new == number]
            odds.append(parts[0] if len(parts) == 1 else self.define(f"{prefix}odds{number}", _sum(parts)))
        return _Soft(cluster, odds, _sum(odds))

    def split(self, prefix: str, split: Split, soft: _Soft, codes: list[str], numbers: list[_Number]) -> _Soft:
        halves = self.nearest(prefix, self.costs(prefix, split.halves, codes, numbers), split.halves)
        language = self.language
        language.begin_step("The split")
        if_second = language.when(f"{halves.cluster} = 1", str(len(soft.odds)), str(split.cluster))
        cluster = self.define(
            f"{prefix}new_label", language.when(f"{soft.cluster} = {split.cluster}", if_second, soft.cluster)
        )
        first, second = (
            self.define(f"{prefix}part{index}", f"{soft.odds[split.cluster]} * {one} / ({halves.total})")
            for index, one in enumerate(halves.odds)
        )
        odds = [*soft.odds, second]
        odds[split.cluster] = first
        return _Soft(cluster, odds, _sum(odds))
