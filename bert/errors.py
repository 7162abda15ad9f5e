"""The errors for a model that can't be used, as against a bug."""


class ModelError(ValueError):
    """A model can't be found, loaded or run as asked. The message names the cause."""


class NoSuchFolderError(ModelError):
    """A model's name can only be a path, and no folder is there."""
