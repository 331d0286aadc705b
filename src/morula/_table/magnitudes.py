"""Amounts that are shortened with a letter, such as 1.2k or $3M."""

import polars as pl

_SIZES = {"k": 1e3, "m": 1e6, "mn": 1e6, "million": 1e6, "b": 1e9, "bn": 1e9, "billion": 1e9}
_LETTERS = rf"(?i)\s?(?:{'|'.join(_SIZES)})\b"
_SHORTENED = rf"[0-9]{_LETTERS}"


def is_shortened(text: pl.Series) -> pl.Series:
    return text.str.contains(_SHORTENED)


def split_magnitudes(text: pl.Series) -> tuple[pl.Series, pl.Series]:
    """The cells without their letters, and the number by which each is to be multiplied."""
    letters = text.str.extract(_SHORTENED, 0).str.slice(1).str.strip_chars().str.to_lowercase()
    sizes = letters.replace_strict(_SIZES, default=1.0, return_dtype=pl.Float64)
    return text.str.replace(_LETTERS, "").zip_with(letters.is_not_null(), text), sizes
