"""Which one unit a column is read in, when its cells give one quantity in several units or spellings."""

from collections import Counter
from typing import NamedTuple

import polars as pl

from morula._table.durations import Clock
from morula._table.measures import HOUR, Term, Unit, readings_of, templates_of, terms_of, units_beside, units_spelt

_BARE_TEMPLATES = ("#", "-#", "+#")
# One of these could be a code, but two of a group, as 2h beside 45m, are measures.
_CLEAR_TOGETHER = ({"#s", "#m", "#h", "#d", "#w", "#y"}, {"# C", "# F"})
_ZERO = r"^\s*0+(?:[.,]0+)?\s*$"  # the same in any unit


class Measure(NamedTuple):
    """The cells of a column that share a template, such as "# kg"."""

    template: str
    terms: list[Term]
    n_cells: float

    @property
    def is_compound(self) -> bool:
        return len(self.terms) > 1

    @property
    def is_clear(self) -> bool:
        """Whether it is a measure wherever it stands, unlike 4G, 1st, 12 C or 5 m."""
        spelling = self.terms[0].spelling
        if self.is_compound:
            return len({units[0].dimension for units in readings_of(self.terms)}) == 1
        if len(units_spelt(spelling)) > 1:
            return False
        if len(spelling) > 1 and spelling != "st":
            return True
        return "# " in self.template and (self.template.islower() or spelling in ("st", "l"))


class Measures(NamedTuple):
    """A column's cells by the way that they are written."""

    known: list[Measure]  # those in units that can be converted, sorted by template
    n_bare: float  # numbers other than zero that have no unit

    @classmethod
    def of(cls, words: pl.Series, counts: pl.Series, clock: Clock | None) -> "Measures":
        """`words` are a column's distinct cells, and `counts` how often each occurs."""
        cells = pl.DataFrame({"template": templates_of(words), "count": counts}).filter(~words.str.contains(_ZERO))
        by_template = cells.drop_nulls().group_by("template").agg(pl.sum("count")).sort("template")
        measures = [Measure(template, terms_of(template, clock), count) for template, count in by_template.iter_rows()]
        n_bare = sum(measure.n_cells for measure in measures if measure.template in _BARE_TEMPLATES)
        return cls([measure for measure in measures if readings_of(measure.terms)], n_bare)

    def commonest_unit(self) -> Unit | None:
        """Of units that are equally common, the smallest. None if no cell shows what is measured."""
        clear = self._clear_units()
        if not clear:
            return None
        dimension = _by_frequency(clear)[0].dimension
        smallest = min((unit for unit in clear if unit.dimension == dimension), key=lambda unit: unit.size)
        readings = self._readings(smallest)
        votes = Counter[Unit]()
        for measure, units in zip(self.known, readings, strict=True):
            if units is not None:
                votes[_natural_unit(units)] += round(measure.n_cells)
        # The unit must leave 5m the sense that the other cells give it.
        return next((unit for unit in _by_frequency(votes) if self._readings(unit) == readings), smallest)

    def converted_to(self, unit: Unit) -> list[Measure]:
        """Those whose numbers change when they are read in that unit."""
        pairs = zip(self.known, self._readings(unit), strict=True)
        return [measure for measure, units in pairs if units not in (None, (unit,))]

    def foreign_to(self, unit: Unit) -> list[Measure]:
        """Those that cannot be read in that unit."""
        return [measure for measure, units in zip(self.known, self._readings(unit), strict=True) if units is None]

    def _readings(self, unit: Unit) -> list[tuple[Unit, ...] | None]:
        return [units_beside(measure.terms, unit) for measure in self.known]

    def _clear_units(self) -> Counter[Unit]:
        """The units of the cells that leave no doubt, alone or together."""
        templates = {measure.template for measure in self.known}
        in_company = {template for group in _CLEAR_TOGETHER if len(group & templates) > 1 for template in group}
        cells_by_unit = Counter[Unit]()
        for measure in self.known:
            readings = readings_of(measure.terms)
            if measure.is_clear or (measure.template in in_company and len(readings) == 1):
                cells_by_unit[readings[0][-1]] += round(measure.n_cells)
        return cells_by_unit


def _natural_unit(units: tuple[Unit, ...]) -> Unit:
    """The unit in which a cell alone would be read: 5 ft 11 in is inches, and 1h 30m is seconds."""
    last = units[-1]
    is_duration = len(units) > 1 and last.dimension == "time" and last.size <= HOUR
    return units_spelt("s")[0] if is_duration else last


def _by_frequency(cells_by_unit: Counter[Unit]) -> list[Unit]:
    return sorted(cells_by_unit, key=lambda unit: (-cells_by_unit[unit], unit.size, unit.name))
