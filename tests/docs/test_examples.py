"""The manual's examples run, and its links lead somewhere."""

import re
import shlex
from pathlib import Path

import pytest
from click.testing import CliRunner

from morula.cli import commands

ROOT = Path(__file__).parents[2]
PAGES = [*ROOT.glob("*.md"), *sorted(ROOT.glob("docs/*.md"))]
EXAMPLE = re.compile(r"```(python|console)\n(.*?)```", re.DOTALL)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if EXAMPLE.search(page.read_text())], ids=lambda page: page.name
)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, code in EXAMPLE.findall(page.read_text()):
        if language == "python":
            exec(code, names)
        for line in re.findall(r"^\$ morula (.*)", code, re.MULTILINE):
            result = CliRunner().invoke(commands, shlex.split(line, comments=True), catch_exceptions=False)
            assert result.exit_code == 0, result.output


def test_the_readme_shows_what_its_survey_gives(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    blocks = EXAMPLE.findall((ROOT / "README.md").read_text())
    console = next(code for language, code in blocks if language == "console")
    printed = []
    for command in re.findall(r"^\$ morula (.*)", console, re.MULTILINE):
        printed += CliRunner().invoke(commands, shlex.split(command)).stdout.splitlines()
    shown = [line for line in console.splitlines() if not line.startswith(("$", "..."))]
    assert len(shown) > 3
    assert [line for line in shown if line not in printed] == []


def test_links_lead_somewhere():
    links = [(page, link) for page in PAGES for link in re.findall(r"\]\(([^)#:]+)[#)]", page.read_text())]
    assert len(links) > 20
    assert [link for page, link in links if not (page.parent / link).exists()] == []
