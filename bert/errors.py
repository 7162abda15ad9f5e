"""The error for a model that can't be used, as against a bug."""


class ModelError(ValueError):
    """A model can't be found, loaded or run as asked. The message names the cause."""
