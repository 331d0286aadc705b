"""A row of short ids above a row of question texts, as Qualtrics and others write them."""

import re
from collections import Counter
from itertools import islice
from math import prod

from morula._io.header_guess import BRACKETED, MIN_ROWS_FOR_UNITS, Row, is_value
from morula._io.header_rows import ODD_CELL_CHANCE, Header, Records, plain_text
from morula._io.known import Known
from morula._io.skipped import RowKind
from morula._table.column_info import NO_INFO, ColumnInfo
from morula._table.levels import NO_VALUE
from morula._table.platforms import platform_of

_MIN_SHARE = 0.7  # of the columns that have an id, that have a text, and whose texts differ
_MIN_WORDED_SHARE = 0.4  # of the texts, that are worded as a question or a label is. The rest may be "Age"
_MIN_SENTENCE_WORDS = 3
_MAX_DASHES = 8  # in a text, that are tried as the end of its question
_MAX_RECORD_CHANCE = 1.25 * ODD_CELL_CHANCE**2  # so it takes two odd cells for a row not to be a record
_MIN_STRANGE_CELLS = 3  # that a model does not know, for a row of a small batch not to be a record

_ID = re.compile(r"\S{1,40}")
_NUMBERED_ID = re.compile(r"[A-Za-z]{1,4}_?\d\S*")
_OPTION_ID = re.compile(r".+_\d+")
_LEGACY_ID = re.compile(r"V\d+")
_IMPORT_ID = re.compile(r"""\{\s*["']ImportId["']""")
_PROMPT = re.compile(r"(?i).[?\uff1f]|^(?:please|how|what|which|to what extent|rate|select) ")
_SELECTED_CHOICE = " - Selected Choice"
_BEFORE_OPTION = re.compile(r" - |(?<=[?.:])-(?=\S)")  # the legacy form has no spaces


def ids_and_questions(grid: list[Row], known: Known) -> Header | None:
    """The header at the top of `grid`, if it is of this kind."""
    ids, second = grid[:2]
    if _are_import_ids(second):
        return Header.of_names(ids).with_row(RowKind.IMPORT_IDS)
    has_import_ids = len(grid) > 2 and _are_import_ids(grid[2])
    if not has_import_ids and not _are_questions(grid, known):
        return None

    texts = [plain_text(cell).replace(_SELECTED_CHOICE, "") for cell in second]
    names = ids
    if _is_legacy_qualtrics(ids, texts):
        names = [text if text and _LEGACY_ID.fullmatch(name) else name for name, text in zip(ids, texts, strict=True)]
    header = Header(names, _info(names, texts), [None, RowKind.QUESTIONS])
    return header.with_row(RowKind.IMPORT_IDS) if has_import_ids else header


def _are_import_ids(row: Row) -> bool:
    return 2 * sum(_IMPORT_ID.match(cell) is not None for cell in row) > sum(map(bool, row))


def _is_legacy_qualtrics(ids: Row, texts: Row) -> bool:
    return _LEGACY_ID.fullmatch(ids[0]) is not None and not {"ResponseID", "ResponseSet"}.isdisjoint(texts)


def _are_questions(grid: list[Row], known: Known) -> bool:
    """Whether the second row holds the texts of the ids in the first."""
    ids, texts = grid[:2]
    if texts == ids or any(map(is_value, texts)) or any(map(is_value, ids)):
        return False
    if _is_legacy_qualtrics(ids, texts) or platform_of(texts) == platform_of(ids) == "Qualtrics":
        return True
    if not _is_worded_as_questions(ids, texts):
        return False

    records = Records(grid, 2)
    if not records.rows or any(records.hold(text, index) for index, text in enumerate(texts)):
        return False
    is_small_batch = len(records.rows) < MIN_ROWS_FOR_UNITS
    if is_small_batch and known.is_record(texts, ids) and not any(map(_PROMPT.search, texts)):
        return False
    is_strange = known.n_strange_cells(texts, ids) >= _MIN_STRANGE_CELLS and not known.has_a_level(texts, ids)
    if is_small_batch and is_strange and _are_numbered(ids) and known.is_record(records.rows[0], ids):
        return True
    return prod(_chance_as_answer(text, index, records) for index, text in enumerate(texts)) <= _MAX_RECORD_CHANCE


def _is_worded_as_questions(ids: Row, texts: Row) -> bool:
    """Sentences under any ids, or labels such as "Age" under ids such as Q1. Units are neither."""
    min_columns = _MIN_SHARE * sum(map(bool, ids))
    n_ids = sum(_ID.fullmatch(cell) is not None for cell in ids)
    distinct_texts = {text for text in texts if text.lower() not in NO_VALUE}
    if n_ids < min_columns or len(distinct_texts) < min_columns:
        return False
    is_worded = _is_label if _are_numbered(ids) else _is_sentence
    return sum(map(is_worded, distinct_texts)) >= _MIN_WORDED_SHARE * len(distinct_texts)


def _are_numbered(ids: Row) -> bool:
    return 2 * sum(_NUMBERED_ID.fullmatch(cell) is not None for cell in ids) >= len(ids)


def _is_sentence(text: str) -> bool:
    if _PROMPT.search(text):
        return True
    return len(text.split()) >= _MIN_SENTENCE_WORDS and not text.islower() and not BRACKETED.fullmatch(text)


def _is_label(text: str) -> bool:
    first_word = text.split()[0]
    return _is_sentence(text) or (len(text) > 2 and first_word.isalpha() and first_word.istitle())


def _chance_as_answer(text: str, index: int, records: Records) -> float:
    """An answer seldom asks something, where no other in its column does."""
    if _PROMPT.search(text) and not any(map(_PROMPT.search, records.column(index))):
        return ODD_CELL_CHANCE
    return records.chance_of_word(text, index)


def _info(names: Row, texts: Row) -> list[ColumnInfo]:
    """A question or an option may hold a dash too, so the question is the longest start that columns share."""
    splits_by_column = [_splits(text) for text in texts]
    n_columns_of = Counter(question for splits in splits_by_column for question, _ in splits)
    info = []
    for name, text, splits in zip(names, texts, splits_by_column, strict=True):
        shared = [split for split in splits if n_columns_of[split[0]] > 1]
        if not shared and _OPTION_ID.fullmatch(name):
            shared = splits
        question, option = shared[-1] if shared else ("", "")
        info.append(NO_INFO if text in ("", name) else ColumnInfo(text, question, option))
    return info


def _splits(text: str) -> list[tuple[str, str]]:
    """The ways to read a text as a question and its option, from the shortest question on."""
    dashes = islice(_BEFORE_OPTION.finditer(text), _MAX_DASHES)
    return [(text[: dash.start()], text[dash.end() :]) for dash in dashes]
