"""The error for bad input, as against a bug."""

from typing import Any


class InputError(ValueError):
    """A file, an option or a value can't be used. The message names the cause and the remedy."""


def missing_extra(what: str, extra: str) -> InputError:
    remedy = f'in the claimbert folder, run pip install -e ".[{extra}]"'
    return InputError(f"{what} need the {extra} extra; {remedy}")


def import_extra(module: str, what: str, extra: str) -> Any:
    try:
        return __import__(module)  # of a dotted name, the package
    except ImportError:
        raise missing_extra(what, extra) from None
