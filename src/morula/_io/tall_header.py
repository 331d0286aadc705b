"""Finding a header of several rows, of whichever kind, and the names by which a model knows its columns."""

from itertools import pairwise

from morula._io.group_header import MAX_LEVELS, are_levels, has_index_name, joined_levels, questions_and_options
from morula._io.header_guess import Row, is_value
from morula._io.header_rows import Header, distinct_names
from morula._io.known import Known
from morula._io.skipped import RowKind
from morula._io.survey_header import ids_and_questions
from morula._io.type_rows import with_types_and_roles
from morula._table.column_info import NO_INFO


def tall_header(grid: list[Row], known: Known, *, may_be_title: bool, may_have_groups: bool) -> Header | None:
    """The header at the top of `grid`, if it has several rows. A first row too sparse for names `may_be_title`."""
    if len(grid) < 2:
        return None
    if spaced := _spaced_survey_header(grid, known, may_be_title=may_be_title):
        return spaced
    if not any(grid[1]):
        return None
    header = questions_and_options(grid)
    if header is None and not may_be_title:
        typed = with_types_and_roles(Header.of_names(grid[0]), grid)
        if typed.n_rows > 1 and not all(is_value(cell) for cell in grid[0] if cell):
            return typed
        header = ids_and_questions(grid, known)
    if header is None and may_have_groups:
        header = _groups_and_names(grid, known, may_be_title=may_be_title)
    return None if header is None else with_types_and_roles(header, grid)


def known_names(names: Row, rows: list[Row], known: Known) -> Row:
    """The `names` of a header, unless a model knows its columns by one of its `rows`, or by one and the row above."""
    if not known.names:
        return names
    choices = [names, *rows, *(_lower_or_upper(upper, lower) for upper, lower in pairwise(rows))]
    fitting = [choice for choice in choices if known.is_header(distinct_names(choice))]
    return max(fitting, key=lambda choice: known.n_columns_among(distinct_names(choice)), default=names)


def _spaced_survey_header(grid: list[Row], known: Known, *, may_be_title: bool) -> Header | None:
    """A survey's header with empty rows in it, as when line ends were doubled."""
    if all(map(any, grid[:3])):
        return None
    filled = [index for index, row in enumerate(grid) if any(row)]
    is_double_spaced = filled[:4] == [0, 2, 4, 6]
    if len(filled) < 2 or (may_be_title and not is_double_spaced):
        return None
    rows = [grid[index] for index in filled]
    header = questions_and_options(rows) or (None if may_be_title else ids_and_questions(rows, known))
    if header is None:
        return None
    kind_at = dict(zip(filled, header.kinds, strict=False))
    return header._replace(kinds=[kind_at.get(index, RowKind.EMPTY) for index in range(max(kind_at) + 1)])


def _groups_and_names(grid: list[Row], known: Known, *, may_be_title: bool) -> Header | None:
    for n_levels in range(min(MAX_LEVELS, len(grid)), 1, -1):
        header = joined_levels(grid[:n_levels]) if all(map(any, grid[:n_levels])) else None
        if header is None:
            continue
        if _is_known(header, grid, known) or are_levels(grid, n_levels, may_be_title=may_be_title):
            return _with_index_name(header, grid)
    return None


def _is_known(header: Header, grid: list[Row], known: Known) -> bool:
    """Whether it takes the last row of the header to give the known names. A small batch could not show that."""
    rows = grid[: header.n_rows]
    shorter = joined_levels(rows[:-1]) if len(rows) > 2 else None
    without_last = [*rows, *([shorter.names] if shorter else [])]
    if not known.names or any(known.is_header(distinct_names(names)) for names in without_last):
        return False
    return any(known.is_header(distinct_names(names)) for names in (header.names, _lower_or_upper(*rows[-2:])))


def _with_index_name(header: Header, grid: list[Row]) -> Header:
    if not has_index_name(grid, header.n_rows):
        return header
    index_names = grid[header.n_rows]
    info = [NO_INFO if name else known for name, known in zip(index_names, header.info, strict=True)]
    return Header(_lower_or_upper(header.names, index_names), info, header.kinds).with_row(RowKind.INDEX_NAME)


def _lower_or_upper(upper: Row, lower: Row) -> Row:
    return [name or group for group, name in zip(upper, lower, strict=True)]
