"""No input is overwritten, a failed run changes nothing, and an output is as private as what it replaces."""

import os
import resource
import signal
import subprocess
import sys
import time
import warnings
from pathlib import Path

import pytest
from click.testing import CliRunner

import morula
from morula import MorulaError
from morula.cli import commands
from tests.conftest import two_groups

PROGRAM = [sys.executable, "-m", "morula"]


@pytest.fixture(autouse=True)
def data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    two_groups().write_csv(path := tmp_path / "data.txt")
    before = path.read_bytes()
    yield path
    assert path.read_bytes() == before


def run(*words):
    return CliRunner().invoke(commands, list(map(str, words)), catch_exceptions=False)


def contents():
    return {str(path): path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize("route", ["folder of links", "linked folder", "hard link", "after chdir"])
def test_no_route_from_python_reaches_the_input(route, data, tmp_path):
    (folder := tmp_path / "in").mkdir()
    if route == "linked folder":
        (outside := tmp_path / "outside").mkdir()
        (folder / "link").symlink_to(outside)
        os.link(data, outside / "a.txt")
    else:
        (os.link if route == "hard link" else os.symlink)(data, folder / "a.txt")
    given = "data.txt" if route == "after chdir" else "in"
    result, estimator = morula.cluster(given, 2).rename(["p", "q"]), morula.KModes(2).fit(given)
    explanation = morula.explain(given, "a")
    os.chdir(folder)
    writes = [result.write, result.report, result.save, result.model.save, estimator.save, explanation.report]
    for write in [*writes, lambda path: morula.assign(result.model, two_groups(), path)]:
        with pytest.raises(MorulaError, match="would change the input"):
            write("../data.txt")


@pytest.mark.parametrize(
    "line",
    ["{} - -o data.txt < data.txt", "cat data.txt | {} - --report data.txt", "{} data.txt -o - >> data.txt"],
)
def test_no_route_through_the_shell_reaches_the_input(line):
    command = line.format(f"{sys.executable} -m morula cluster -k 2")
    process = subprocess.run(command, shell=True, capture_output=True, text=True)
    assert (process.returncode, "would change the input" in process.stderr) == (1, True)


def test_a_model_replaces_no_table_and_labels_replace_no_model():
    two_groups().write_csv("frame.csv")
    result = morula.cluster(two_groups(), 2)
    with pytest.raises(MorulaError, match="would replace a table"):
        result.save("frame.csv")
    result.save("model.txt")
    assert "would change the input" in run("assign", "model.txt", "data.txt", "-o", "model.txt").stderr
    morula.load("model.txt").save("model.txt")
    assert morula.load("model.txt").k == 2


@pytest.mark.parametrize(
    "words", ["--report empty", "--model empty/", "--report r.html --model r.html", "--name 9=x", "--report data.txt/r"]
)
def test_a_bad_later_output_changes_no_earlier_one(words):
    Path("empty").mkdir()
    Path("o.csv").write_text("old")
    before = contents()
    assert run("cluster", "data.txt", "-k", 2, "-o", "o.csv", *words.split()).exit_code == 1
    assert contents() == before


@pytest.mark.parametrize("failing", ["r.html", "m.morula", "o.csv"])
def test_a_failed_rename_puts_the_others_back(failing, monkeypatch):
    for name in ("r.html", "o.csv"):
        Path(name).write_text("old")
    before, replace = contents(), Path.replace

    def fail_once(path, target):
        if target.name == failing:
            raise PermissionError(1, "Operation not permitted")
        return replace(path, target)

    monkeypatch.setattr(Path, "replace", fail_once)
    result = run("cluster", "data.txt", "-k", 2, "--report", "r.html", "--model", "m.morula", "-o", "o.csv")
    assert f"Error: Cannot write {failing}: Operation not permitted" in result.stderr
    assert contents() == before


@pytest.mark.parametrize("option", ["--report", "--model"])
def test_a_full_disk_names_the_target(option):
    def fill_the_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))

    words = [*PROGRAM, "cluster", "data.txt", "-k", "2", option, "target"]
    process = subprocess.run(words, capture_output=True, text=True, preexec_fn=fill_the_disk)
    assert process.stderr.splitlines()[-1] == "Error: Cannot write target: File too large."
    assert list(contents()) == ["data.txt"]


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_summary_that_cannot_be_printed_changes_no_output():
    with Path("/dev/full").open("w") as full:
        process = subprocess.run([*PROGRAM, "cluster", "data.txt", "-o", "o.csv"], stdout=full, stderr=subprocess.PIPE)
    assert (process.returncode != 0, list(contents())) == (True, ["data.txt"])


def test_a_note_raised_as_an_error_changes_no_output():
    model = morula.cluster("data.txt", 2).model
    with warnings.catch_warnings(action="error"), pytest.raises(morula.MorulaWarning):
        morula.assign(model, {"a": ["new"], "u": [1.0], "v": [1.0]}, "o.csv")
    assert list(contents()) == ["data.txt"]


@pytest.mark.parametrize("number", [signal.SIGHUP, signal.SIGTERM, signal.SIGQUIT])
def test_a_signal_in_mid_write_leaves_no_part_file(number):
    two_groups(200_000).write_parquet("big.parquet")
    words = [*PROGRAM, "cluster", "big.parquet", "-k", "2", "--report", "r.html", "-o", "o.xlsx"]
    process = subprocess.Popen(words, stderr=subprocess.PIPE, preexec_fn=lambda: signal.signal(number, signal.SIG_DFL))
    while not list(Path().glob(".*o.xlsx")) and process.poll() is None:
        time.sleep(0.01)
    process.send_signal(number)
    assert b"Traceback" not in process.communicate(timeout=60)[1]
    assert (process.returncode, sorted(contents())) == (130, ["big.parquet", "data.txt"])


@pytest.mark.parametrize("mode", [0o600, 0o664, 0o640])
def test_a_file_keeps_its_permissions(mode):
    result = morula.cluster("data.txt", 2)
    writes = {"r.html": result.report, "m": result.save} | dict.fromkeys(["o.csv", "o.parquet", "o.xlsx"], result.write)
    for name, write in writes.items():
        (path := Path(name)).touch()
        path.chmod(mode)
        if os.geteuid() == 0:
            os.chown(path, 12, 34)
        before = path.stat()
        write(name)
        after = path.stat()
        assert (after.st_mode, after.st_uid, after.st_gid) == (before.st_mode, before.st_uid, before.st_gid)
        assert after.st_size > 0


@pytest.mark.parametrize("mode", [0o700, 0o750])
def test_a_folder_keeps_its_permissions(mode):
    (folder := Path("private")).mkdir()
    folder.chmod(mode)
    morula.cluster("data.txt", 2).write("private/")
    (part,) = folder.iterdir()
    assert (folder.stat().st_mode & 0o777, part.stat().st_mode & 0o777 & ~mode) == (mode, 0)


@pytest.mark.parametrize("spelling", ["-o {}/o.csv", "-o{}/o.csv", "--output={}/o.csv"])
def test_a_report_names_files_but_no_folder(spelling, tmp_path):
    (folder := tmp_path / "acme").mkdir()
    two_groups().write_csv(folder / "t.csv")
    words = ["cluster", folder / "t.csv", "--report", "acme/r.html", f"--model={folder}/m", "--json"]
    printed = run(*words, *spelling.format(folder).split()).stdout
    page = (folder / "r.html").read_text()
    assert "morula cluster t.csv --report r.html --model=m" in page
    assert "acme" not in page + printed
    assert b"acme" not in (folder / "m").read_bytes()
