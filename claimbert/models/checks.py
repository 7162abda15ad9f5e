"""Checks on what callers give the Python API."""

from collections.abc import Mapping

from data.errors import InputError
from data.memory import plain


def check_texts(texts: object) -> None:
    if isinstance(texts, str | bytes):
        raise TypeError("give a list of texts, not one string: [text]")
    if isinstance(texts, Mapping) or hasattr(texts, "columns"):  # these iterate over their names
        raise TypeError('give the texts themselves, not a whole table: table["text"]')


def as_text(value: object) -> str:
    """None, and the NaN or NA with which a DataFrame holds an empty cell, are empty texts."""
    if isinstance(value, str):
        return value
    if plain(value) is not None:
        raise TypeError(f"a text must be a string, not {type(value).__name__}: {value!r:.40}")
    return ""


def check_threshold(threshold: float) -> None:
    if not 0 <= threshold <= 1:
        raise InputError(f"a threshold lies between 0 and 1, and {threshold} does not")
