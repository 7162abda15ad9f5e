"""List the public corpora: their sizes, credit and terms, and which are cached.

Where no such path exists, --data NAME downloads a corpus, once.

examples:
  claimbert corpora | more
  claimbert train --stage claim --data checkthat claimbuster --init small
"""

import argparse

from data.corpora import CORPORA
from data.download import cached_path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """It takes no flags."""


def run(args: argparse.Namespace) -> None:
    for name, corpus in CORPORA.items():
        state = f"can't be downloaded by name; get it from {corpus.home}"
        if corpus.url:
            state = f"cached as {path}" if (path := cached_path(name)).exists() else "not cached"
        print(f"{name}: {corpus.summary}\n  {corpus.credit}; terms: {corpus.terms}\n  {state}")
