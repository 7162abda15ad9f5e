import json
import zipfile
from pathlib import Path

import pytest

from tests.released.weights import fill, seeded

# Both releases called themselves 0.1.0, so they go by their commits.
FIRST, SECOND = "f22e8ca", "e826ca5"
ARCHIVES = {
    release: zipfile.ZipFile(Path(__file__).with_name(f"{release}.zip"))
    for release in (FIRST, SECOND)
}
EXPECTED = {release: json.loads(each.read("expected.json")) for release, each in ARCHIVES.items()}


def for_each(section):
    """Run a test for each `name` in this section of each release's expected.json."""
    cases = [(release, name) for release in EXPECTED for name in EXPECTED[release][section]]
    return pytest.mark.parametrize("release, name", cases)


def assert_holds(found, expected, tolerance, path=""):
    """All of a JSON value is in `found`, which may have more keys."""
    if isinstance(expected, dict):
        assert expected.keys() <= found.keys(), path
        for key, value in expected.items():
            assert_holds(found[key], value, tolerance, f"{path}.{key}")
    elif isinstance(expected, list):
        for number, pair in enumerate(zip(found, expected, strict=True)):
            assert_holds(*pair, tolerance, f"{path}[{number}]")
    else:
        is_float = isinstance(expected, float)
        assert found == (pytest.approx(expected, abs=tolerance) if is_float else expected), path


@pytest.fixture(params=ARCHIVES)
def release(request):
    return request.param


@pytest.fixture
def unpack(release, tmp_path, monkeypatch):
    """Unpacks the toy data, and the folders named, into the current folder."""
    monkeypatch.chdir(tmp_path)

    def unpack(*folders):
        archive, wanted = ARCHIVES[release], tuple(f"{folder}/" for folder in ("toy", *folders))
        names = [name for name in archive.namelist() if "/" not in name or name.startswith(wanted)]
        archive.extractall(tmp_path, names)
        fill(tmp_path, seeded)

    return unpack
