import json
import zipfile
from pathlib import Path

import pytest

from tests.released.weights import fill, seeded

ARCHIVE = zipfile.ZipFile(Path(__file__).with_name("0.1.0.zip"))
EXPECTED = json.loads(ARCHIVE.read("expected.json"))


@pytest.fixture
def unpack(tmp_path, monkeypatch):
    """Unpacks the toy data, and the folders named, into the current folder."""
    monkeypatch.chdir(tmp_path)

    def unpack(*folders):
        wanted = tuple(f"{folder}/" for folder in ("toy", *folders))
        names = [name for name in ARCHIVE.namelist() if "/" not in name or name.startswith(wanted)]
        ARCHIVE.extractall(tmp_path, names)
        fill(tmp_path, seeded)

    return unpack
