"""The error for bad input, as against a bug."""


class InputError(ValueError):
    """A file, an option or a value can't be used. The message names the cause and the remedy."""


def missing_extra(what: str, extra: str) -> InputError:
    remedy = f'in the claimbert folder, run pip install -e ".[{extra}]"'
    return InputError(f"{what} need the {extra} extra; {remedy}")
