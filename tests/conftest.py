import os
from pathlib import Path

import pytest


def pretrained(name):
    """A model from the hub. Without a network the test is skipped, except in CI."""
    from bert.hub import find_checkpoint

    try:
        return find_checkpoint(name)
    except (OSError, ValueError) as error:
        if os.environ.get("CI"):
            raise
        pytest.skip(f"{name} is not available: {error}")


@pytest.fixture(scope="session")
def google_folder():
    return pretrained("base")


@pytest.fixture(scope="session")
def tiny_folder():
    return pretrained("tiny")


@pytest.fixture(scope="session")
def corpora():
    if not os.environ.get("CLAIMBERT_CORPORA"):
        pytest.skip("set CLAIMBERT_CORPORA to the folder of public corpora (docs/corpora.md)")
    return Path(os.environ["CLAIMBERT_CORPORA"])
