"""One module for each command.

A module's docstring is its `--help` text, `add_arguments` declares its flags, and `run` does the
work. Anything that needs torch is imported inside `run`, so that `--help` answers at once.
"""
