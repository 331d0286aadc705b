"""Tables of results, and putting them into a docs page between markers."""

import os
import platform
import re
import sys
import textwrap
import warnings
from importlib.metadata import version
from pathlib import Path

import numpy as np
from llvmlite.binding import get_host_cpu_features

_VECTOR_INSTRUCTIONS = {"avx512f": "AVX-512", "avx2": "AVX2 and no AVX-512", "neon": "NEON"}  # the widest first


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)


def with_error(values, sign=""):
    """The mean and its standard error."""
    return f"{np.mean(values):{sign}.3f} ± {np.std(values, ddof=1) / len(values) ** 0.5:.3f}"


def machine(*packages):
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    versions = ", ".join(f"{name} {version(name)}" for name in packages)
    processor = model[1] if model else platform.processor()
    features = get_host_cpu_features()
    vectors = next((name for flag, name in _VECTOR_INSTRUCTIONS.items() if features.get(flag)), "no known vectors")
    text = f"{processor} with {vectors}, {os.cpu_count()} cores, Python {platform.python_version()}, {versions}."
    return textwrap.fill(text, 120)


def publish(sections):
    """Usage: [PAGE.md] [SECTION ...]. Each result is printed, and replaces its block in the page if one is given."""
    warnings.simplefilter("ignore")
    page = next((Path(word) for word in sys.argv[1:] if word.endswith(".md")), None)
    for name in [word for word in sys.argv[1:] if not word.endswith(".md")] or sections:
        text = sections[name]()
        print(f"\n{name}\n{text}", flush=True)
        if page:
            before, rest = page.read_text().split(f"<!-- {name} -->\n")
            page.write_text(f"{before}<!-- {name} -->\n{text}\n<!-- end -->{rest.split('<!-- end -->', 1)[1]}")
