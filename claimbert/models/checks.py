"""Checks on what callers give the Python API."""

from collections.abc import Mapping

from data.errors import InputError


def check_texts(texts: object) -> None:
    if isinstance(texts, str | bytes):
        raise TypeError("give a list of texts, not one string: [text]")
    if isinstance(texts, Mapping) or hasattr(texts, "columns"):  # these iterate over their names
        raise TypeError('give the texts themselves, not a whole table: table["text"]')


def as_text(value: object) -> str:
    """None and NaN, which is how a data frame holds an empty cell, are empty texts."""
    if value is None or (isinstance(value, float) and value != value):
        return ""
    if not isinstance(value, str):
        raise TypeError(f"a text must be a string, not {type(value).__name__}: {value!r:.40}")
    return value


def check_threshold(threshold: float) -> None:
    if not 0 <= threshold <= 1:
        raise InputError(f"a threshold lies between 0 and 1, and {threshold} does not")
