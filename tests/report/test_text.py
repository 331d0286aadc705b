import sys

from morula._report.text import grid


def test_wide_and_combining_characters_line_up():
    lines = grid([["city", "n"], ["東京都", 1], ["Ko\u0308ln", 2]]).splitlines()
    assert lines == ["city    n", "東京都  1", "Ko\u0308ln    2"]


def test_ascii_is_aligned_without_rich(monkeypatch):
    monkeypatch.setitem(sys.modules, "rich.cells", None)  # so that importing it raises
    assert grid([["city", "n"], ["Chennai", 1]]) == "city     n\nChennai  1"
