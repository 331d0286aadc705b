"""What a report calls each column: its label if it has one, shortened so that the part that differs is kept."""

import os
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from morula._messages import printable
from morula._table.schema import Column

BRIEF_LENGTH = 60  # characters of a name or a level, unless the caller has less room
TINY_LENGTH = 28  # of each part of a cluster's name

_MIN_QUESTION_LENGTH = 10  # that is kept before an option
_HEAD_SHARE = 4  # one part in this many of a text's room goes to the start that it shares with others


class Title(NamedTuple):
    brief: str
    tiny: str
    question: str  # brief; "" unless the column is one of several under a question
    option: str  # brief, and unlike the other options


def brief(text: str, max_length: int = BRIEF_LENGTH) -> str:
    """A user's text, cut to `max_length` characters and made safe to show."""
    if len(text) > max_length:
        text = text[: max_length - 1] + "…"
    return printable(text)


def column_titles(columns: Sequence[Column]) -> dict[str, Title]:
    """By name. No two columns get the same title."""
    n_labelled = Counter(column.label for column in columns)
    n_options = Counter(column.option for column in columns)
    labels = {column.name: column.label for column in columns if column.kind == "multi-select" and column.label}
    long_texts, tiny_texts = [], []
    for column in columns:
        text = column.label or column.name
        if column.label and n_labelled[column.label] > 1:
            text = f"{column.name}: {column.label}"
        is_worded_option = any(map(str.isalpha, column.option))
        if column.is_tick_box and is_worded_option and column.option not in text:
            text = f"{text}: {column.option}"
        question = labels.get(column.question, column.question)
        long_texts.append(_around_option(text, question, column.option, BRIEF_LENGTH))
        is_known_by_option = is_worded_option and n_options[column.option] == 1 and len(text) > TINY_LENGTH
        tiny_text = _around_option(text, question, column.option, TINY_LENGTH)
        tiny_texts.append(column.option if is_known_by_option else tiny_text)

    questions = list(dict.fromkeys(column.question for column in columns))
    question_texts = distinct_briefs([labels.get(question, question) for question in questions], BRIEF_LENGTH)
    question_titles = dict(zip(questions, question_texts, strict=True))
    texts = zip(
        columns, distinct_briefs(long_texts, BRIEF_LENGTH), distinct_briefs(tiny_texts, TINY_LENGTH), strict=True
    )
    options = list(n_options)
    option_titles = dict(zip(options, distinct_briefs(options, BRIEF_LENGTH), strict=True))
    return {
        column.name: Title(long, tiny, question_titles[column.question], option_titles[column.option])
        for column, long, tiny in texts
    }


def _around_option(text: str, question: str, option: str, max_length: int) -> str:
    """If the text is too long, the question gives way to the option."""
    if len(text) <= max_length or not (question and option):
        return text
    room = max(_MIN_QUESTION_LENGTH, max_length - len(option) - len(": "))
    return f"{brief(question, room)}: {option}"


def distinct_briefs(texts: Sequence[str], max_length: int) -> list[str]:
    """Each text cut to the length. Those that would be cut to the same lose the middle that they share instead."""
    briefs = [brief(text, max_length) for text in texts]
    if len(set(briefs)) == len(briefs):
        return briefs
    indices_of_brief = defaultdict(list)
    for index, text in enumerate(briefs):
        indices_of_brief[text].append(index)
    for indices in indices_of_brief.values():
        if len(indices) > 1:
            for index, text in zip(indices, _told_apart([texts[index] for index in indices], max_length), strict=True):
                briefs[index] = text
    return briefs


def _told_apart(texts: list[str], max_length: int) -> list[str]:
    shared = os.path.commonprefix(texts)  # noqa: RUF071, since these are no paths
    head = brief(shared, max(2, max_length // _HEAD_SHARE))
    room = max_length - len(head)
    word_start = max(shared.rfind(" "), shared.rfind("_")) + 1
    start = max(word_start, len(shared) - room // 2)
    if start == 0 or len(set(texts)) == 1 or room < _MIN_QUESTION_LENGTH:
        return [f"{brief(text, max_length)} ({number})" for number, text in enumerate(texts, 1)]
    return [head + rest for rest in distinct_briefs([text[start:] for text in texts], room)]
