"""The error for bad input, as against a bug."""

from typing import Any


class InputError(ValueError):
    """A file, an option or a value can't be used. The message names the cause and the remedy."""


class ColumnQuestion(InputError):
    """The user has to say which column has a role, such as "text" or "date"."""

    def __init__(self, message: str, role: str, candidates: list[str]) -> None:
        super().__init__(message)
        self.role = role
        self.candidates = candidates  # those that fit equally, or else all of the file's

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (str(self), self.role, self.candidates)


def missing_extra(what: str, extra: str) -> InputError:
    remedy = f'in the claimbert folder, run pip install -e ".[{extra}]"'
    return InputError(f"{what} need the {extra} extra; {remedy}")


def import_extra(module: str, what: str, extra: str) -> Any:
    try:
        return __import__(module)  # of a dotted name, the package
    except ImportError:
        raise missing_extra(what, extra) from None
