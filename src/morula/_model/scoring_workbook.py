"""A model as a workbook of plain formulas. Each value of `scoring` is a column of a sheet of working."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from morula._blocks.block import FIRST_LEVEL, MISSING
from morula._io.report_paths import OWN_CATEGORY
from morula._io.sheet import EXCEL_DAYS_AT_1970, new_workbook
from morula._messages import some_of
from morula._model.centres import Predictor
from morula._model.scoring import score
from morula._model.space import Space
from morula._sql.cells import AROUND_OPTIONS, blank_lists, missing_codes
from morula._sql.spellings import codes_by_spelling
from morula._table.cells import Value
from morula._table.schema import Column, Schema
from morula.errors import MorulaError

_ROW = "\0"  # stands for the number of the row in a formula
_MAX_PEOPLE = 500
_MIN_PEOPLE = 20
_MAX_FORMULAS = 50_000  # a larger model gets fewer rows
_FIRST_QUESTION_ROW = 7  # of the form, from 1

# Excel's own limits
_MAX_FORMULA_LENGTH = 8_192
_MAX_COLUMNS = 16_384
_MAX_ARGUMENTS = 254
_MAX_QUOTED_LENGTH = 250


def _letters(column_index: int) -> str:
    from xlsxwriter.utility import xl_col_to_name

    return str(xl_col_to_name(column_index))


def _quoted(text: str) -> str:
    if len(text) > _MAX_QUOTED_LENGTH:
        raise MorulaError(f"{some_of([text])} is too long for a formula.")
    return '"' + text.replace('"', '""') + '"'


class _Formulas:
    """The `Language` of a spreadsheet. The answers are the first columns of the working."""

    def __init__(self, inputs: list[str]) -> None:
        self.inputs = inputs
        self.values: dict[str, str] = {}
        self.lists: dict[tuple[Value, ...], str] = {}  # each with its range, in a sheet of constants

    def begin_step(self, comment: str) -> None:
        """A spreadsheet finds the order by itself."""

    def define(self, name: str, expression: str) -> str:
        self.values[name] = expression
        return f"{_letters(len(self.inputs) + len(self.values) - 1)}{_ROW}"

    def listed(self, values: Sequence[Value]) -> str:
        letters = _letters(len(self.lists))
        return self.lists.setdefault(tuple(values), f"Lists!${letters}$1:${letters}${len(values)}")

    def code(self, column: Column) -> str:
        cell = self._cell(column)
        text = f'TRIM(SUBSTITUTE(SUBSTITUTE({cell}&"",CHAR(9)," "),"\N{NO-BREAK SPACE}"," "))'
        text = text if column.keep_case else f"LOWER({text})"
        if column.separator:
            blanks = self.listed(blank_lists(column))
            ticked = self.when(self._lists_option(column, text), str(FIRST_LEVEL + 1), str(FIRST_LEVEL))
            return self.when(f"SUMPRODUCT(--EXACT({blanks},{text}))>0", str(MISSING), ticked)
        codes = codes_by_spelling(column)
        # Not MATCH, to which * and ? in an answer are wildcards.
        return f"SUMPRODUCT(EXACT({self.listed(list(codes))},{text})*{self.listed(list(codes.values()))})"

    def _lists_option(self, flag: Column, text: str) -> str:
        mark, option = flag.separator[0], flag.option.lower()
        for character in AROUND_OPTIONS.replace(mark, ""):
            text = f'SUBSTITUTE({text},{_quoted(character)},"")'
            option = option.replace(character, "")
        return f"ISNUMBER(FIND({_quoted(mark + option + mark)},{_quoted(mark)}&{text}&{_quoted(mark)}))"

    def number(self, column: Column) -> str:
        cell = self._cell(column)
        number = f"{cell}+0"
        if column.date_format is not None:
            number = f"INT({cell})-{EXCEL_DAYS_AT_1970}"
            if column.as_of is not None:
                number = f"DATE({column.as_of.year},{column.as_of.month},{column.as_of.day})-INT({cell})"
        is_blank = [f'TRIM({cell}&"")=""', *(f"{cell}+0={self.constant(code)}" for code in missing_codes(column))]
        return f'IFERROR(IF(OR({",".join(is_blank)}),"",{number}),"")'

    def _cell(self, column: Column) -> str:
        return f"{_letters(self.inputs.index(column.input_name))}{_ROW}"

    def is_present(self, number: str) -> str:
        return f"ISNUMBER({number})"

    def constant(self, value: float) -> str:
        text = f"{value + 0:.15G}"
        return f"({text})" if value < 0 else text

    def when(self, condition: str, if_true: str, if_false: str) -> str:
        return f"IF({condition},{if_true},{if_false})"

    def flag(self, condition: str) -> str:
        return self.when(condition, "1", "0")

    def least(self, values: Sequence[str]) -> str:
        return f"MIN({self._arguments(values)})"

    def greatest(self, values: Sequence[str]) -> str:
        return f"MAX({self._arguments(values)})"

    def look_up(self, index: str, values: Sequence[float]) -> str:
        return f"INDEX({self.listed(values)},{index}+1)"

    def choose(self, index: str, values: Sequence[str]) -> str:
        return f"CHOOSE({index}+1,{self._arguments(values)})"

    def first_equal(self, wanted: str, values: Sequence[str]) -> str:
        return self.least(
            [self.when(f"{value}={wanted}", str(place), str(len(values))) for place, value in enumerate(values)]
        )

    def _arguments(self, values: Sequence[str]) -> str:
        if len(values) > _MAX_ARGUMENTS:
            raise _too_large(f"a function of {len(values):,} values, where {_MAX_ARGUMENTS} is the most")
        return ",".join(values)


def _too_large(need: str) -> MorulaError:
    return MorulaError(f"The model is too large for a workbook: it needs {need}. Export a short one, from `shorten=`.")


def write_scoring_workbook(
    schema: Schema, space: Space, predictor: Predictor, names: Sequence[str], path: Path
) -> None:
    questions = {column.input_name: column for column in schema.fitted}
    formulas = _Formulas(list(questions))
    cluster, confidence = score(formulas, schema, space, predictor)
    results = [
        formulas.define("cluster", cluster),
        formulas.define("confidence", confidence),
        formulas.define("cluster_name", f"INDEX({formulas.listed(names)},{cluster}+1)"),
    ]
    choices = {name: _choices(column) for name, column in questions.items()}
    drop_downs = {name: formulas.listed(own) for name, own in choices.items() if own}
    n_people = _n_people(formulas)

    with new_workbook(path) as book:
        book.set_properties({"category": OWN_CATEGORY})
        _write_form(book, schema, questions, drop_downs, results)
        _write_many(book, questions, drop_downs, results, n_people)
        _write_working(book.add_worksheet("Working"), formulas, n_people)
        lists = book.add_worksheet("Lists")
        for column_index, values in enumerate(formulas.lists):
            for row, value in enumerate(values):
                (lists.write_string if isinstance(value, str) else lists.write_number)(row, column_index, value)


def _choices(column: Column) -> Sequence[Value]:
    """What a drop-down list offers."""
    return () if column.separator else column.shown_levels


def _n_people(formulas: _Formulas) -> int:
    n_columns = len(formulas.inputs) + len(formulas.values)
    if max(n_columns, len(formulas.lists)) > _MAX_COLUMNS:
        raise _too_large(f"{max(n_columns, len(formulas.lists)):,} columns, where {_MAX_COLUMNS:,} is the most")
    longest = max(len(formula.replace(_ROW, str(_MAX_PEOPLE))) for formula in formulas.values.values())
    if longest >= _MAX_FORMULA_LENGTH:
        raise _too_large(f"a formula of {longest:,} characters, where {_MAX_FORMULA_LENGTH:,} is the most")
    return max(_MIN_PEOPLE, min(_MAX_PEOPLE, _MAX_FORMULAS // n_columns))


def _result(answers: str, reference: str, working_row: int) -> str:
    return f'=IF(COUNTA({answers})=0,"",Working!{reference.replace(_ROW, str(working_row))})'


def _hint(column: Column, schema: Schema) -> str:
    if column.separator:
        options = [flag.option for flag in schema.fitted if flag.input_name == column.input_name]
        return f"Any of: {f'{column.separator[0]} '.join(options)}"
    if column.has_levels:
        return "1 if ticked, or 0" if column.is_tick_box else "Choose from the list"
    return (
        "A date"
        if column.date_format
        else f"A number {column.number_format.unit if column.number_format else ''}".strip()
    )


def _write_form(
    book: Any, schema: Schema, questions: dict[str, Column], drop_downs: dict[str, str], results: list[str]
) -> None:
    sheet = book.add_worksheet("Form")
    bold, wrapped = book.add_format({"bold": True}), book.add_format({"text_wrap": True, "valign": "top"})
    entry = book.add_format({"bg_color": "#FFF7DB", "border": 1, "align": "left", "valign": "top"})
    sheet.set_column(0, 0, 60, wrapped)
    sheet.set_column(1, 2, 36)
    only_if = f" It is meant for rows where {schema.row_filter.condition}." if schema.row_filter else ""
    sheet.write_string(
        0, 0, f"Type one person's answers in the yellow cells. Leave blank what is not known.{only_if}", wrapped
    )

    answers = f"B{_FIRST_QUESTION_ROW}:B{_FIRST_QUESTION_ROW + len(questions) - 1}"
    for row, (title, reference) in enumerate(zip(("Cluster", "Confidence", "Name"), results, strict=True), 1):
        shown = book.add_format(
            {"bold": True, "align": "left", "num_format": "0%" if title == "Confidence" else "General"}
        )
        sheet.write_string(row, 0, title, bold)
        sheet.write_formula(row, 1, _result(answers, reference, 2), shown, "")
    sheet.write_row(_FIRST_QUESTION_ROW - 2, 0, ["Question", "Answer"], bold)
    sheet.freeze_panes(_FIRST_QUESTION_ROW - 1, 0)
    for row, (name, column) in enumerate(questions.items(), _FIRST_QUESTION_ROW - 1):
        sheet.write_string(row, 0, name if column.separator else column.label or name, wrapped)
        sheet.write_blank(row, 1, None, entry)
        sheet.write_string(row, 2, _hint(column, schema))
        if name in drop_downs:
            sheet.data_validation(row, 1, row, 1, _drop_down(drop_downs[name]))


def _drop_down(choices: str) -> dict[str, str]:
    message = "The model does not know this answer, and will take no notice of it."
    return {"validate": "list", "source": f"={choices}", "error_type": "warning", "error_message": message}


def _write_many(
    book: Any, questions: dict[str, Column], drop_downs: dict[str, str], results: list[str], n_people: int
) -> None:
    sheet = book.add_worksheet("Many")
    header = book.add_format({"bold": True, "text_wrap": True, "valign": "top", "bg_color": "#E8ECEF"})
    percent = book.add_format({"num_format": "0%"})
    sheet.set_column(0, len(questions) + len(results), 18)
    sheet.freeze_panes(1, 0)
    for index, name in enumerate([*questions, "cluster", "confidence", "cluster_name"]):
        sheet.write_string(0, index, name, header)
        if index < len(questions) and name in drop_downs:
            sheet.data_validation(1, index, n_people, index, _drop_down(drop_downs[name]))
    for row in range(1, n_people + 1):
        answers = f"A{row + 1}:{_letters(len(questions) - 1)}{row + 1}"
        for index, (reference, shown) in enumerate(zip(results, (None, percent, None), strict=True), len(questions)):
            sheet.write_formula(row, index, _result(answers, reference, row + 2), shown, "")
    sheet.write_string(n_people + 1, len(questions), "For more people, fill down the last row here and in Working.")


def _write_working(sheet: Any, formulas: _Formulas, n_people: int) -> None:
    """Row 2 is the form's, and each later one is that of the row above it in the sheet for many."""
    for index, name in enumerate([*formulas.inputs, *formulas.values]):
        sheet.write_string(0, index, name)
    for row in range(2, n_people + 3):
        for index in range(len(formulas.inputs)):
            cell = f"Form!B{_FIRST_QUESTION_ROW + index}" if row == 2 else f"Many!{_letters(index)}{row - 1}"
            sheet.write_formula(row - 1, index, f'=IF({cell}="","",{cell})', None, "")
        for index, formula in enumerate(formulas.values.values(), len(formulas.inputs)):
            sheet.write_formula(row - 1, index, f"={formula.replace(_ROW, str(row))}", None, "")
