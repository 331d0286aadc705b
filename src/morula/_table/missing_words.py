"""The missing values that are known before a column is parsed: given, declared by the file, or words among numbers."""

from collections import Counter
from collections.abc import Sequence

from morula._table.codes_among_words import are_the_only_numbers, negative_codes
from morula._table.column_info import ColumnInfo
from morula._table.levels import level_key
from morula._table.non_answers import non_answers
from morula._table.numbers import looks_like_number
from morula._table.sample import ColumnSample
from morula._table.settings import ColumnSetting

_CODE_LETTERS = frozenset("dmnrsux")  # for don't know, missing, not asked, refused, skipped and unknown
_MIN_COLUMNS_WITH_LETTER = 2  # since in one column a letter may be a grade or a class
_MIN_NUMBER_SHARE = 0.2  # of a column's cells, for its words to be looked at


def add_missing_values(
    samples: dict[int, ColumnSample], settings: Sequence[ColumnSetting]
) -> dict[int, tuple[str, ...]]:
    """Replace each sample with one that has its column's missing values. Returns those that the user did not give."""
    for index, sample in samples.items():
        samples[index] = sample.with_missing(settings[index].missing_values)
    words = {
        index: _words_among_numbers(sample) for index, sample in samples.items() if settings[index].finds_missing_codes
    }
    n_columns = Counter(word.lower() for column_words in words.values() for word in column_words)
    letters = {letter for letter in _CODE_LETTERS if n_columns[letter] >= _MIN_COLUMNS_WITH_LETTER}

    found = {}
    for index, sample in samples.items():
        setting = settings[index]
        spellings = [] if setting.lists_all_missing else declared_missing(setting.info)
        if words.get(index):
            spellings += _codes_among_numbers(sample, words[index], letters)
        if setting.finds_missing_codes:
            spellings += [code for code in _negative_codes_among_words(sample, setting) if code not in spellings]
        spellings = [spelling for spelling in spellings if not _is_answer(spelling, setting)]
        if spellings:
            # A sample compares its cells in lower case, and a column compares their keys.
            keys = {*map(level_key, spellings), *map(str.lower, spellings)}
            samples[index] = sample.with_missing(frozenset(keys))
            found[index] = tuple(sorted(spellings))
    return found


def declared_missing(info: ColumnInfo) -> list[str]:
    """The codes that the file declares missing, and those whose label says that no answer was given."""
    codes = list(info.missing_values)
    if info.value_labels:
        labels = {label for code, label in info.value_labels.items() if code not in codes}
        opt_outs = non_answers(labels, beside_numbers=True)
        if opt_outs != labels:  # the labels name real answers too
            opt_outs = non_answers(labels)
        codes += [code for code, label in info.value_labels.items() if label in opt_outs and code not in codes]
    return [code.strip() if isinstance(code, str) else level_key(code) for code in codes]


def _is_answer(spelling: str, setting: ColumnSetting) -> bool:
    """Whether `not_blank` names it, or its label."""
    if not setting.answers:
        return False
    key = level_key(spelling)
    labels = [label for code, label in setting.info.value_labels.items() if level_key(code) == key]
    return not setting.answers.isdisjoint([key, *map(level_key, labels)])


def _negative_codes_among_words(sample: ColumnSample, setting: ColumnSetting) -> list[str]:
    """Those that would hide what the other cells are: free text, say, or numbers with units."""
    if sample.is_typed or not sample.number_share or sample.plain_mark or setting.info.value_labels:
        return []
    codes = negative_codes(sample.counts)
    may_be_tick_box = sample.n_distinct - len(codes) == 1  # in which the code says "not ticked"
    if not codes or may_be_tick_box or not are_the_only_numbers(codes, sample.counts):
        return []
    return [str(code).strip() for code in codes]


def _words_among_numbers(sample: ColumnSample) -> list[str]:
    if sample.is_typed or sample.number_share < _MIN_NUMBER_SHARE or sample.plain_mark:
        return []
    return [word.strip() for word in sample.texts if not looks_like_number(word.strip())]


def _codes_among_numbers(sample: ColumnSample, words: list[str], letters: set[str]) -> list[str]:
    """The words that are missing codes, if without them the column may be numbers."""
    codes = non_answers(words, beside_numbers=True)
    others = set(words) - codes
    if {word.lower() for word in others} <= letters:
        codes |= others
    if not codes:
        return []
    rest = sample.with_missing(frozenset(map(str.lower, codes)))
    return list(codes) if rest.may_be_numbers else []
