"""Write raised and lowered figures so that they never run into the figure before them."""

import re

_PLAIN = "0123456789+-−–=()"
_RAISED = str.maketrans(_PLAIN, "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁻⁼⁽⁾")
_LOWERED = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
_LEVEL = str.maketrans("₀₁₂₃₄₅₆₇₈₉", "0123456789")


def raised(text: str) -> str:
    """The 6 of 10⁶. Letters, as in 4th, stay as they are."""
    return text.translate(_RAISED)


def lowered(text: str) -> str:
    return text.translate(_LOWERED)


def with_plain_formulas(text: str) -> str:
    """CO2 for CO₂, which is how people type it and search for it."""
    return re.sub(r"(?<=[A-Za-z])[₀-₉]+", lambda digits: digits[0].translate(_LEVEL), text)
