"""The separator and the quote are detected, also where clevercsv alone would be wrong."""

import pytest

import morula
from morula._io.dialect import Dialect, detect_dialect

WIDE_ROW = ";".join(["1.5"] * 300) + "\n"
SEPARATORS = {
    "titles": ("Sales, by city and plan\nMade on 3 May; draft\n\n" + "a|b\n" + "1|2\n" * 9, "|"),
    "titles above a wide table": ("Sales, by city\n" * 10 + WIDE_ROW * 30, ";"),
    "one column of words with spaces": ("city\n" + "New York\nSan Jose\nParis\nLos Angeles\n" * 9, ","),
    "one column with a rare semicolon": ("tag\n" + "a\nb\nc;d\ne\nf\n" * 5, ","),
    "decimal commas with a header": ("a;b\n" + "1,5;2,25\n3,5;4,75\n" * 9, ";"),
    "decimal commas without a header": ("1,5;2,25\n3,5;4,75\n" * 9, ";"),
    "decimal commas in two lines": ("1,5;2,25\n3,5;4,75\n", ";"),
    "decimal commas in one record": ("a;b\n1,5;2,25\n", ";"),
    "decimal commas between spaces": ("a b\n" + "1,5 2,25\n" * 9, " "),
    "a list of numbers in a cell": ("name\tscores\n" + "x 1\t1,2,3,4,5\n" * 200, "\t"),
    "a semicolon in every row": ("x;y,1,2,3\n" * 9, ","),
    "spaces below a title": ("Sales\na b\n" + "1  2\n" * 20, " "),
    "columns lined up with extra tabs": ("a\tb\tc\n" + "1\t\t2\t3\n1\t2\t3\n" * 5, " "),
    "empty cells between tabs": ("a\tb\tc\n" + "1\t\t3\n1\t2\t3\n" * 5, "\t"),
    "a line that names the separator": ("sep=;\nname\n" + "Smith, Ann\n" * 9, ";"),
}


@pytest.mark.parametrize("name", SEPARATORS)
def test_the_separator_is_detected(name):
    text, separator = SEPARATORS[name]
    assert detect_dialect(text, None) == Dialect(separator)


def test_single_quotes_are_told_from_apostrophes(saved):
    assert morula.read(saved("b,a\n1,'x y'\n2,'p,q'\n3,'z'\n"))["a"].to_list() == ["x y", "p,q", "z"]
    assert morula.read(saved("b,a\n1,'tis\n2,it's\n3,x\n"))["a"].to_list() == ["'tis", "it's", "x"]


def test_a_nul_in_a_cell_does_not_stop_the_choice_of_quotes(saved):
    text = "answer,score\n" + "Don't know,1\nyes,2\nno,3\n" * 30 + "ye\0s,4\n"
    assert morula.read(saved(text))["score"].to_list() == [1, 2, 3] * 30 + [4]
