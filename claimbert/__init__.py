"""Find claims, and the arguments between them, in posts and comments."""

__version__ = "0.1.0"
