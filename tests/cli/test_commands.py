import ast
import dataclasses
import gzip
import json
import os
import pty
import re
import resource
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import polars as pl
import pytest
from click.testing import CliRunner

import morula
from morula._methods.registry import METHODS, method_named
from morula.cli import commands

PROGRAM = [sys.executable, "-m", "morula"]


@pytest.fixture(autouse=True)
def customers(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    morula.example(600).write_csv("c.csv")


def run(*words, code=0):
    result = CliRunner().invoke(commands, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result


def as_json(*words):
    return json.loads(run(*words, "--json").stdout)


def check_the_two_commands(path, *options):
    found = as_json("cluster", path, "--report", "r.html", "--model", "m.morula", "-o", "a.csv", *options)
    assigned = as_json("assign", "m.morula", path, "-o", "b.csv")
    first, second, given = (pl.read_csv(name, infer_schema=False) for name in ("a.csv", "b.csv", path))
    assert first.equals(second)
    assert first.columns[-2:] == ["cluster", "confidence"]
    assert first[:, :-2].equals(given)
    assert found["sizes"] == assigned["sizes"]
    assert (found["rows"], found["structure"]) == (given.height, True)
    return found


def test_the_two_commands():
    assert check_the_two_commands("c.csv")["k"] == 4


@pytest.mark.parametrize(
    ("path", "options", "least_ari"),
    [("tuning/adult.csv", [], 0.04), ("paper/mushroom.csv", ["-k", 2, "--method", "dchp"], 0.05)],
)
def test_the_two_commands_on_real_tables(path, options, least_ari, shared):
    """On tables of this size, random labels score within 0.005 of 0."""
    assert check_the_two_commands(shared / path, "--truth", "class", *options)["truth"]["ari"] > least_ari


def test_the_other_commands(tmp_path):
    assert (
        as_json("inspect", "c.csv")["columns"][0].items() >= {"name": "customer_id", "kind": "id", "missing": 0}.items()
    )
    assert "separator: ," in run("inspect", "c.csv").stdout
    assert as_json("explain", "c.csv", "--labels", "plan", "--name", "0=Entry")["clusters"][0]["name"] == "Entry"
    pl.DataFrame({"a": [0, 0, 1, 1], "b": ["y", "y", None, "x"]}).write_csv("labels.csv")
    assert [line.split(",")[2] for line in run("consensus", "labels.csv", "-k", 2, "-o", "-").stdout.split()] == [
        "cluster",
        *"0011",
    ]
    assert as_json("compare", "c.csv", "--seeds", 2, "--plot", "p.png")["k"] == 4
    assert (tmp_path / "p.png").read_bytes().startswith(b"\x89PNG")
    assert len(as_json("rules")["rules"]) == 28
    assert len(as_json("rules", "--max-cycles", 100)["rules"]) == 20
    assert as_json("rules", 1781)["cycles"] == 72
    assert (
        as_json("cluster", "c.csv", "-k", 2, "--method", "godel-ca", "--set", "merge=median", "--set", "n_init=2")["k"]
        == 2
    )


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("cluster nowhere.csv", "No such file"),
        ("cluster c.csv -k 601", "only 600 rows"),
        ("cluster c.csv -k 20000", "1 to 10,000"),
        ("cluster c.csv --truth plna", "Did you mean 'plan'"),
        ("cluster c.csv --numeric plan", "'plan' cannot be read as numbers"),
        ("cluster c.csv --weight age", "weights in column 'age'"),
        ("cluster c.csv -o c.csv", "would change the input"),
        ("cluster c.csv -o out.doc", "end it in .csv"),
        ("cluster c.csv --report no/r.html", "folder does not exist"),
        ("cluster c.csv --set colour=red", "no option 'colour'"),
        ("cluster c.csv --memory lots", "such as 500MB"),
        ("cluster c.csv --encoding klingon", "--encoding"),
        ("assign c.csv c.csv", "not a morula model"),
        ("example c.csv", "--force"),
        ("rules 123456789", "eight coefficients"),
    ],
)
def test_bad_input_gets_one_message(words, message):
    result = run(*words.split(), code=1)
    assert result.stdout == ""
    assert message in result.stderr
    assert result.stderr.count("Error:") == 1


@pytest.mark.parametrize("name", ["file", "table", "output", "client", "as_json", "sample_weight", "k", "names"])
def test_set_takes_only_options_of_the_method(name):
    assert "not an option of a method" in run("cluster", "c.csv", "--set", f"{name}=x", code=2).stderr


@pytest.mark.parametrize("method", METHODS)
def test_no_value_of_any_option_ends_in_a_traceback(method):
    morula.example(30).write_csv("c.csv")
    for option in dataclasses.fields(method_named(method)):
        for value in ("x", "-1", "[[]]", '{"a": null}'):
            words = ["cluster", "c.csv", "-k", "2", "--method", method, "--set", f"{option.name}={value}"]
            result = CliRunner().invoke(commands, words, catch_exceptions=False)
            assert result.exit_code == 0 or result.stderr.count("Error:") == 1


@pytest.mark.parametrize(
    ("content", "keyword", "flag"),
    [
        ("a,b,c\nx,1,2\ny,2\nx,3,4\n", "pad_rows=True", "--pad-rows"),
        ("a,b\n", "header=False", "--no-header"),
        ("a;b\nx;1.234\ny;950\n", "decimal=','", "--decimal ,"),
    ],
)
def test_an_error_names_an_option_as_its_reader_would_type_it(content, keyword, flag, saved):
    with pytest.raises(morula.MorulaError) as raised:
        morula.read(path := saved(content))
    assert (keyword in str(raised.value), "--" in str(raised.value).replace(str(path), "")) == (True, False)
    printed = run("inspect", path, code=1).stderr
    assert (flag in printed, "`" in printed) == (True, False)


def test_a_note_names_an_option_as_its_reader_would_type_it(saved, tmp_path):
    path = saved("plan,spend\nGold,1\ngold,2\nBasic,9\n")
    assert "keep_case=" in morula.cluster(path, 2).notes[0]
    result = run("cluster", path, "-k", 2, "--report", "r.html", "--json")
    for text in (result.stderr, result.stdout, (tmp_path / "r.html").read_text(), run("inspect", path).stdout):
        assert ("--keep-case" in text, "keep_case" in text) == (True, False)


def test_no_message_in_the_library_names_a_flag():
    flags = {flag for command in commands.commands.values() for option in command.params for flag in option.opts}
    long_flags = "|".join(flag for flag in flags if flag.startswith("--"))
    package = Path(morula.__file__).parent
    for path in package.rglob("*.py"):
        if path.parent.name != "cli":
            tree = ast.parse(path.read_text())
            docstrings = {id(node.value) for node in ast.walk(tree) if isinstance(node, ast.Expr)}
            constants = [
                node for node in ast.walk(tree) if isinstance(node, ast.Constant) and id(node) not in docstrings
            ]
            assert not re.search(long_flags, " ".join(str(node.value) for node in constants)), path.name


def test_an_unreachable_scheduler(monkeypatch):
    monkeypatch.setattr("morula._blocks.remote._CONNECT_SECONDS", 1)
    with socket.socket() as reserved:  # bound but not listening
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        assert "Cannot reach a Dask scheduler" in run("cluster", "c.csv", "--scheduler", address, code=1).stderr


def test_help_and_a_run_load_only_what_they_need():
    for words, unwanted in [(["--help"], "numpy"), (["cluster", "c.csv", "--report", "r.html"], "sklearn")]:
        imported = subprocess.run(
            [sys.executable, "-X", "importtime", *PROGRAM[1:], *words], capture_output=True, check=True
        ).stderr
        assert b" click" in imported
        assert f" {unwanted}".encode() not in imported


def test_standard_input_and_the_progress_bar(tmp_path):
    watcher, terminal = pty.openpty()
    with (tmp_path / "c.csv").open() as file:
        process = subprocess.Popen(
            [*PROGRAM, "cluster", "-", "--json"],
            stdin=file,
            stdout=subprocess.PIPE,
            stderr=terminal,
            env=os.environ | {"TERM": "xterm"},
        )
    os.close(terminal)
    shown = b""
    with pytest.raises(OSError, match="Input/output"):  # the terminal closes with the process
        while chunk := os.read(watcher, 4096):
            shown += chunk
    assert json.loads(process.communicate()[0])["sizes"] == as_json("cluster", "c.csv")["sizes"]
    assert b"Reading" in shown


@pytest.mark.parametrize("output", ["out.csv", "out.parquet", "out.xlsx"])
def test_a_full_disk_changes_no_output(output, tmp_path):
    morula.example(20_000).write_csv("c.csv")
    for name in (output, "r.html"):
        (tmp_path / name).write_text("old")

    def fill_the_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))

    run("cluster", "c.csv", "-k", 4)  # so that no kernel has to be cached under the limit
    process = subprocess.run(
        [*PROGRAM, "cluster", "c.csv", "-k", "4", "--report", "r.html", "-o", output],
        capture_output=True,
        preexec_fn=fill_the_disk,
    )
    assert process.returncode == 1
    assert f"Error: Cannot write {output}".encode() in process.stderr
    assert b"Traceback" not in process.stderr
    assert {path.name: path.read_text()[:3] for path in tmp_path.iterdir()} == {
        "c.csv": "cus",
        output: "old",
        "r.html": "old",
    }


def test_ctrl_c_stops_and_leaves_nothing(tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    (tmp_path / "big.csv.gz").write_bytes(gzip.compress(morula.example(200_000).write_csv().encode(), 1))
    words = ["cluster", "big.csv.gz", "-k", "4", "--method", "dchp", "--memory", "1MB", "-o", "out.csv"]
    process = subprocess.Popen(
        PROGRAM + words,
        stderr=subprocess.PIPE,
        env=os.environ | {"TMPDIR": str(scratch)},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    )
    while not any(scratch.iterdir()) and process.poll() is None:
        time.sleep(0.05)
    time.sleep(2)
    process.send_signal(signal.SIGINT)
    assert b"Traceback" not in process.communicate(timeout=60)[1]
    assert process.returncode == 130
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["big.csv.gz", "c.csv", "scratch"]


@pytest.mark.parametrize(
    "content", [b"x" * 60_000_000, b"1," * 5_000_000 + b"\n", gzip.compress(bytes(300_000_000), 9)], ids=range(3)
)
def test_refusals_come_under_a_cap_on_memory_and_time(content, saved):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (2_000_000_000, 2_000_000_000))
        resource.setrlimit(resource.RLIMIT_CPU, (30, 30))

    process = subprocess.run([*PROGRAM, "cluster", saved(content)], capture_output=True, text=True, preexec_fn=cap)
    assert process.returncode == 1
    assert "limit" in process.stderr


def test_several_k_print_a_table():
    assert re.findall(r"^(\d)  -", run("cluster", "c.csv", "-k", "3..5").stdout, re.MULTILINE) == ["3", "4", "5"]
    found = as_json("cluster", "c.csv", "-k", "4", "-k", "2")
    assert found["k"] == 4 and [solution["k"] for solution in found["solutions"]] == [2, 4]
    for bad in ("5..3", "3..", "four", "2..99999999999"):
        assert "-k" in run("cluster", "c.csv", "-k", bad, code=2).output


def test_edits_are_made_in_the_order_given():
    run(
        "cluster",
        "c.csv",
        "-k3",
        "--at=4",
        "--split",
        "0",
        "--merge",
        "1,4",
        "--split=2",
        "--name",
        "4=Last",
        "-o",
        "a.csv",
    )
    expected = morula.cluster("c.csv", 3).at(4).split(0).merge([1, 4]).split(2)
    written = pl.read_csv("a.csv")
    assert written["cluster"].to_list() == expected.labels.tolist()
    assert written.filter(cluster=4)["cluster_name"][0] == "Last"
    assert "no cluster 7" in run("cluster", "c.csv", "-k", "3", "--merge", "0,7", "-o", "b.csv", code=1).output
    assert not Path("b.csv").exists()


def test_guides_and_memberships_have_their_options():
    assert as_json("cluster", "c.csv", "--outcome", "churned", "--model", "m.morula")["outcome"]["column"] == "churned"
    assert as_json("cluster", "c.csv", "--like", Path("m.morula").resolve())["command"].endswith(
        "--like m.morula --json"
    )
    assert "input" in run("cluster", "c.csv", "--like", "m.morula", "--model", "m.morula", code=1).output
    run("assign", "m.morula", "c.csv", "-o", "a.csv", "--memberships")
    assert "membership_1" in pl.read_csv("a.csv").columns
    assert "needs -o" in run("cluster", "c.csv", "--memberships", code=2).output
    assert (
        "--examples takes the default" in run("cluster", "c.csv", "--examples=plan", "--method=kmodes", code=1).output
    )


def test_a_short_model_is_saved_and_exported():
    found = as_json("cluster", "c.csv", "-k", "4", "--shorten", "3", "--include", "region", "--model", "short.morula")
    assert (
        found["recovery"]["columns"] == morula.load("short.morula").columns
        and len(found["recovery"]["by_cluster"]) == 4
    )
    assert "by cluster" in run("cluster", "c.csv", "-k", "4", "--shorten", "2").stdout
    assert "go with --shorten" in run("cluster", "c.csv", "--exclude", "age", code=2).output

    sql = morula.load("short.morula").to_sql("sales.people", dialect="duckdb")
    assert run("export", "short.morula", "--table", "sales.people", "--dialect", "duckdb").stdout == sql + "\n"
    run("export", "short.morula", "--table", "sales.people", "--dialect", "duckdb", "-o", "short.sql")
    assert Path("short.sql").read_text() == sql + "\n"
    for _ in range(2):
        run("export", "short.morula", "-o", "short.xlsx")
    for output, message in {
        "short.morula": "change the input",
        "c.csv": "replace a table",
        "a.pdf": "end it in .sql",
    }.items():
        assert message in run("export", "short.morula", "-o", output, code=1).output


def test_drift_can_fail_a_nightly_job_whose_outputs_stand():
    run("cluster", "c.csv", "-k", "4", "--model", "m.morula")
    morula.example(500, seed=1).write_csv("sound.csv")
    morula.example(500, seed=1).with_columns(pl.col("monthly_spend") * 100).write_csv("cents.csv")
    assert "none of 10" in run("assign", "m.morula", "sound.csv", "--fail-on-drift").stdout
    assert as_json("assign", "m.morula", "cents.csv")["drifted"] == ["monthly_spend"]
    run("assign", "m.morula", "cents.csv", "--fail-on-drift", "-o", "b.csv", "--report", "drift.html", code=3)
    assert Path("b.csv").exists() and "a new unit?" in Path("drift.html").read_text()
