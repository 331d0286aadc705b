"""Timing calls and whole processes."""

import os
import subprocess
import sys
import time

MORULA = [sys.executable, "-m", "morula"]


def timed(call, patience=1.0, warm=True):
    """The least seconds over the runs that fit in `patience`, after one run to warm up, and the last result."""
    if warm:
        call()
    times = []
    while not times or (sum(times) < patience and len(times) < 25):
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
    return min(times), result


# A child starts with its parent's peak memory, so a small process stands in between.
_MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e6)
"""


def process(command, runs=1, **environment):
    """Seconds and peak megabytes of the fastest run."""
    words = [sys.executable, "-c", _MEASURE, *map(str, command)]
    outputs = [
        subprocess.check_output(words, env=os.environ | {"PYTHONDONTWRITEBYTECODE": ""} | environment)
        for _ in range(runs)
    ]
    return min(tuple(map(float, output.split())) for output in outputs)


def seconds(value):
    return f"{value * 1000:.3g} ms" if value < 0.9995 else f"{value:.3g} s"


def times(value):
    if value >= 20:
        return f"{value:,.0f}x"
    return f"{value:.1f}x" if value >= 0.2 else f"{value:.2f}x"


def versus(work, ours, peer, theirs, note=""):
    return [work, seconds(ours), peer, seconds(theirs), f"**{times(theirs / ours)}**", note]


VERSUS = ["Work", "morula", "Against", "Its time", "Ratio", "Check"]
