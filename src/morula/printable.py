"""Users' text, made safe to show."""

import os
import unicodedata
from pathlib import Path


def printable(text: str) -> str:
    """With control characters spelt out, so that a cell cannot drive a terminal or reorder a page."""
    if text.isprintable():
        return text
    return "".join(ascii(c)[1:-1] if unicodedata.category(c) in ("Cc", "Cf", "Cs", "Zl", "Zp") else c for c in text)


def file_name(path: str | os.PathLike[str]) -> str:
    """Without the folders above it, which may name a user or a client."""
    return Path(path).name if Path(path).name not in ("", "..", "~") else "."
