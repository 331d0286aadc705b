"""Install the wheel, the sdist and a git URL into clean environments outside the checkout, and run the main job.

The wheel goes to the newest Python found, or to the one named in NEWEST_PYTHON, and runs with no cache folder that
it could write to. The sdist gets the lowest allowed version of each dependency, and runs the tests that lean on them.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
UV = [sys.executable, "-m", "uv", "--quiet"]
TEST_TOOLS = ["openpyxl>=3.1", "pandas>=2.2.2", "pytest>=8", "pytest-timeout>=2.3"]
ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}  # the tests already run on every core
LIBRARY_TESTS = [
    *(f"tests/io/test_{name}.py" for name in ("folders", "labelled", "reading", "round_trips", "writing")),
    "tests/cli/test_commands.py::test_the_other_commands",
    "tests/estimators/test_conformance.py",
    "tests/kernels",
    "tests/metrics/test_metrics.py",
    "tests/model",
    "tests/table/test_kinds.py",
    "tests/table/test_whole_exports.py",
    "tests/api/test_results.py",
    "tests/api/test_scale.py::test_a_csv_streams_to_any_output[out.parquet]",
    "tests/api/test_scale.py::test_a_dask_frame",
    # These are slow, and lean on no library in a way that the others do not.
    "--deselect=tests/kernels/test_without_jit.py",
    "--deselect=tests/io/test_writing.py::test_a_wide_table_round_trips",
]


def run(*words, **options):
    return subprocess.run(list(map(str, words)), check=True, text=True, stdout=subprocess.PIPE, **options).stdout


def newest_python():
    if named := os.environ.get("NEWEST_PYTHON"):
        return named
    for minor in range(19, 11, -1):
        program = shutil.which(f"python3.{minor}")
        if program and subprocess.run([program, "-V"], capture_output=True).returncode == 0:
            return program
    print(f"No Python newer than {sys.version.split()[0]} was found; name one in NEWEST_PYTHON.")
    return sys.executable


def check(requirement, python, folder, *, cache, lowest=False):
    run(*UV, "venv", "--python", python, folder)
    if lowest:
        floors = ["--resolution", "lowest-direct", "-r", ROOT / "pyproject.toml", "--extra", "all", *TEST_TOOLS]
        run(*UV, "pip", "install", "--python", folder / "bin/python", *floors, cwd=folder)
    run(*UV, "pip", "install", "--python", folder / "bin/python", requirement, cwd=folder)
    environment = {name: value for name, value in os.environ.items() if name not in ("NUMBA_CACHE_DIR", "PYTHONPATH")}
    (kernels,) = folder.glob("lib/*/site-packages/morula/_kernels")
    if not cache:  # a file where a folder should be stops even root
        (kernels / "__pycache__").touch()
        (blocked := folder / "blocked").touch()
        environment |= {"HOME": str(blocked), "XDG_CACHE_HOME": str(blocked)}
    for command in (
        "example t.csv",
        "cluster t.csv --report r.html --model m.morula -o a.csv",
        "assign m.morula t.csv -o b.csv",
    ):
        run(folder / "bin/morula", *command.split(), cwd=folder, env=environment)
    if "4 clusters in 2,000 rows" not in (folder / "r.html").read_text():
        sys.exit(f"{requirement}: the report is wrong")
    if (folder / "a.csv").read_text() != (folder / "b.csv").read_text():
        sys.exit(f"{requirement}: assign did not give back the training labels")
    if any(kernels.rglob("*.nbi")) != cache:
        sys.exit(f"{requirement}: kernels were {'not ' * cache}cached")
    if lowest:
        tests = [folder / "bin/pytest", "-q", "-p", "no:cacheprovider", *LIBRARY_TESTS]
        subprocess.run(tests, check=True, cwd=ROOT, env=environment | ONE_THREAD)
    print(f"ok: {Path(str(requirement)).name} on {run(folder / 'bin/python', '-V').strip()}", flush=True)


def main():
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        run(*UV, "build", "--out-dir", scratch / "dist", ROOT)
        (wheel,), (sdist,) = scratch.glob("dist/*.whl"), scratch.glob("dist/*.tar.gz")
        check(wheel, newest_python(), scratch / "wheel", cache=False)
        check(sdist, sys.executable, scratch / "sdist", cache=True, lowest=True)
        check(f"morula @ git+{ROOT.as_uri()}", sys.executable, scratch / "git", cache=True)


if __name__ == "__main__":
    main()
