"""The error for bad input, as against a bug."""


class InputError(ValueError):
    """A file, an option or a value can't be used. The message names the cause and the remedy."""
