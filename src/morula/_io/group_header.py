"""Group names above names: SurveyMonkey's questions above their options, merged cells, and pandas' MultiIndex."""

import re
from functools import reduce
from itertools import groupby, pairwise

from morula._io.header_guess import BRACKETED, NOT_TICKED, Row, counts_up, is_value
from morula._io.header_rows import Header, Records, plain_text
from morula._io.skipped import RowKind
from morula._table.column_info import NO_INFO, ColumnInfo

MAX_LEVELS = 3  # rows: the names, and the group names above them

_MAX_RECORD_CHANCE = 0.05  # for the row below a full row with gaps or repeats to hold names

_NO_OPTION = frozenset({"Response", "Open-Ended Response"})  # what SurveyMonkey puts below a question of one column
_RESPONDENT_IDS = frozenset({"RespondentID", "Respondent ID"})
_UNNAMED = re.compile(r"Unnamed: \d+(?:_level_\d+)?")  # what pandas writes for an empty name that it once read


def questions_and_options(grid: list[Row]) -> Header | None:
    """SurveyMonkey's header, if it is at the top of `grid`."""
    questions, options = map(_without_unnamed, grid[:2])
    marked = [index for index, option in enumerate(options) if plain_text(option) in _NO_OPTION and questions[index]]
    lacks_respondent = questions[0] in _RESPONDENT_IDS and not options[0]
    if not marked and not lacks_respondent:
        return None

    spread = _spread(questions, stops=set())
    is_alone = [len(run) == 1 for run in _runs(spread) for _ in run]
    if any(is_value(option) for option, alone in zip(options, is_alone, strict=True) if alone):
        return None
    records = Records(grid, 2)
    if any(records.hold(options[index], index) for index in marked):
        return None
    has_options = _spans_names(questions, options)
    if not (has_options or len(marked) > 1 or (marked and lacks_respondent)):
        return None
    if not marked and not _are_names([spread, options], records):
        return None

    spread = [
        question if given or option else "" for question, given, option in zip(spread, questions, options, strict=True)
    ]
    options = ["" if plain_text(option) in _NO_OPTION else option for option in options]
    return _header([spread, options], [None, RowKind.OPTIONS])


def joined_levels(rows: list[Row]) -> Header | None:
    """The header that these rows would make, the last being names and the others their groups."""
    rows = list(map(_without_unnamed, rows))
    if not all(_spans_names(upper, rows[-1]) for upper in rows[:-1]):
        return None
    levels = _spread_levels(rows)
    kinds: list[RowKind | None] = [RowKind.GROUP_NAMES] * (len(rows) - 1)
    top_names = {group for group, name in zip(levels[0], levels[-1], strict=True) if name}
    if len(top_names) == 1 or _is_remark(rows[0]):  # one name over every column tells none apart
        levels[0] = ["" if group in top_names else group for group in levels[0]]
        kinds[0] = RowKind.TITLE_OR_NOTE
    return _header(levels, [*kinds, None])


def are_levels(grid: list[Row], n_levels: int, *, may_be_title: bool) -> bool:
    """Whether the first rows are groups and their names. If the first is too sparse for names, it `may_be_title`."""
    rows = list(map(_without_unnamed, grid[:n_levels]))
    if not (_are_group_names(rows[0]) or _is_remark(rows[0])) or not all(map(_are_group_names, rows[1:-1])):
        return False
    levels = _spread_levels(rows)
    records = Records(grid, n_levels + has_index_name(grid, n_levels))
    if not _are_names(levels, records):
        return False
    if may_be_title:
        return not _is_title(rows[0], levels[0], rows[-1])
    words = ["" if is_value(name) else name for name in rows[-1]]
    return bool(_numbered_columns(levels, records)) or records.chance_of(words) <= _MAX_RECORD_CHANCE


def has_index_name(grid: list[Row], n_levels: int) -> bool:
    """Whether the levels are followed by the row in which pandas names the index, and nothing else."""
    if len(grid) <= n_levels or not grid[n_levels][0] or is_value(grid[n_levels][0]):
        return False
    n_index_columns = next((index for index, cell in enumerate(grid[n_levels]) if not cell), 0)
    if n_index_columns == 0 or any(grid[n_levels][n_index_columns:]):
        return False
    if not any(any(row[:n_index_columns]) for row in grid[:n_levels]):
        return True
    # Levels may have names too. pandas then fills every cell, and no row of its records is empty.
    is_full = all(all(row[n_index_columns - 1 :]) for row in grid[:n_levels])
    is_named_twice = grid[0][0] == grid[1][0] != ""  # as a merged cell is
    return is_full and not is_named_twice and all(any(row[n_index_columns:]) for row in grid[n_levels + 1 :])


def _without_unnamed(row: Row) -> Row:
    return ["" if _UNNAMED.fullmatch(cell) else cell for cell in row]


def _spans_names(upper: Row, names: Row) -> bool:
    """A name that spans several columns is repeated, or followed by empty cells."""
    neighbours = zip(pairwise(upper), names[1:], strict=True)
    return any(upper) and any(name and cell in ("", before) for (before, cell), name in neighbours)


def _are_group_names(row: Row) -> bool:
    values = [cell for cell in dict.fromkeys(row) if is_value(cell)]
    return not values or counts_up(values)


def _is_remark(row: Row) -> bool:
    """A label and its value, such as "Made by:" and a name, or "Exported" and a date."""
    cells = [cell for cell, _ in groupby(row) if cell]
    if len(cells) != 2 or row[:2] != cells or is_value(cells[0]):
        return False
    return cells[0].endswith(":") or is_value(cells[1])


def _is_title(row: Row, spread: Row, names: Row) -> bool:
    """A title stands alone, or has a remark or a value beside it that spans no columns."""
    groups = [run for run in _runs(spread) if spread[run[0]]]
    if len(groups) == 1:
        is_merged = sum(map(bool, row)) > 1
        return not is_merged or not any(names[: groups[0][0]])
    if _is_remark(row):
        return True
    n_fitting = sum(len(run) > 1 or names[run[0]] in ("", row[run[0]]) for run in groups)
    filled_names = [name for name in names if name]
    return 2 * n_fitting <= len(groups) and len(set(filled_names)) == len(filled_names)


def _are_names(levels: list[Row], records: Records) -> bool:
    """Whether the last level tells apart the columns of each group, in words that no record holds."""
    names = levels[-1]
    numbered = _numbered_columns(levels, records)
    words = {index: name for index, name in enumerate(names) if name and index not in numbered}
    if any(map(is_value, words.values())) or all(map(BRACKETED.fullmatch, filter(None, names))):
        return False
    paths = [path for path in zip(*levels, strict=True) if path[-1]]
    if len(set(paths)) < len(paths):
        return False
    for run in _runs(levels[-2]):
        if len(run) > 1 and levels[-2][run[0]] and any(not names[index] and records.column(index) for index in run):
            return False
    return not any(_is_an_answer(name, records.column(index)) for index, name in words.items())


def _is_an_answer(name: str, cells: list[str]) -> bool:
    """A tick box holds its own name where it was ticked, so that does not count."""
    key = name.lower()
    return key in cells and not all(cell == key or NOT_TICKED.fullmatch(cell) for cell in cells)


def _numbered_columns(levels: list[Row], records: Records) -> set[int]:
    """Those of the groups whose names are years, unlike the cells of the first record."""
    first_record = records.rows[0] if records.rows else [""] * len(levels[0])
    numbered: set[int] = set()
    for run in _runs(levels[-2]):
        if counts_up([levels[-1][index] for index in run]) and not counts_up([first_record[index] for index in run]):
            numbered.update(run)
    return numbered


def _spread_levels(rows: list[Row]) -> list[Row]:
    """Each group name over all its columns. A group ends where one above it does, and at a column with no name."""
    stops = {index for index, name in enumerate(rows[-1]) if not name}
    levels = []
    for row in rows[:-1]:
        is_spread = any(before and before == cell for before, cell in pairwise(row))
        levels.append(row if is_spread else _spread(row, stops))
        stops |= {run[0] for run in _runs(levels[-1])}
    return [*levels, rows[-1]]


def _spread(row: Row, stops: set[int]) -> Row:
    """Each empty cell takes the name on its left, unless its index is among the `stops`."""
    spread: Row = []
    for index, cell in enumerate(row):
        spread.append(cell if cell or index == 0 or index in stops else spread[-1])
    return spread


def _runs(row: Row) -> list[list[int]]:
    """The indices of each run of equal cells."""
    return [list(run) for _, run in groupby(range(len(row)), key=row.__getitem__)]


def _header(levels: list[Row], kinds: list[RowKind | None]) -> Header:
    names, info = [], []
    for path in zip(*levels, strict=True):
        parts = [part for part, _ in groupby(filter(None, map(plain_text, path)))]  # a cell merged down counts once
        names.append(reduce(_joined, parts) if parts else "")
        is_grouped = len(parts) > 1
        info.append(ColumnInfo(question=reduce(_joined, parts[:-1]), option=parts[-1]) if is_grouped else NO_INFO)
    return Header(names, info, kinds)


def _joined(question: str, option: str) -> str:
    return f"{question} {option}" if question.endswith((":", "?")) else f"{question}: {option}"
