import pytest

from data import Columns, read_records


@pytest.fixture
def read(tmp_path, caplog):
    """Writes a file, and returns its records."""
    caplog.set_level("INFO")

    def write_and_read(content, name="posts.csv", **columns):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return list(read_records([path], Columns(**columns)))

    return write_and_read
