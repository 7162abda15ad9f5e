"""A Parquet file has the limit on expansion that a zip has, and needs no pandas."""

import subprocess
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from data import limits, read_records
from data.errors import InputError
from tests.data.reading import CASES

LONG = "rain " * 20_000
PEAK_MEMORY = """import sys, pyarrow
from data import read_records
try:
    next(read_records(sys.argv[1]))
finally:
    print(pyarrow.default_memory_pool().max_memory())
"""
WITHOUT_PANDAS = """import sys
from claimbert.analyst.digest.reading import posts_of_one_file
from data import read_records
print(posts_of_one_file(read_records(sys.argv[1]))[0].date)
"""


def test_a_small_file_of_gigabytes_is_refused_before_it_is_unpacked():
    command = [sys.executable, "-c", PEAK_MEMORY, CASES / "columns/expands.parquet"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert "expands.parquet unpacks to over 200 times" in result.stderr
    assert int(result.stdout) < 2 * limits.FREE_EXPANSION_BYTES


@pytest.mark.parametrize(
    ("cells", "options"),
    [
        ([LONG] * 100, {}),
        ([LONG] * 100, {"use_dictionary": False}),
        ([LONG] * 100, {"use_dictionary": False, "column_encoding": "DELTA_BYTE_ARRAY"}),
        ([[LONG] * 100], {}),
        ([{"inner": [{"body": LONG}]}] * 100, {}),
        (pa.array([LONG.encode()] * 100, pa.binary(len(LONG))), {}),
        (pa.array([LONG] * 100, pa.large_string()), {}),
        (pa.array([LONG] * 100, pa.string_view()), {}),
        ([[0] * 100_000], {}),
        (pa.nulls(1_000_000, pa.int8()), {}),
    ],
    ids=range(10),
)
def test_each_way_to_expand(tmp_path, monkeypatch, cells, options):
    path = tmp_path / "a.parquet"
    table = pa.table({"text": pa.nulls(len(cells), pa.string()), "other": cells})
    pq.write_table(table, path, compression="zstd", write_statistics=False, **options)
    assert next(read_records([path])).fields["other"] == table["other"][0].as_py()
    monkeypatch.setattr(limits, "FREE_EXPANSION_BYTES", 1_000_000)
    with pytest.raises(InputError, match="unpacks to over 200 times its size; if you trust it"):
        next(read_records([path]))


def test_nanoseconds_without_pandas(tmp_path):
    (tmp_path / "pandas.py").write_text("raise ImportError")
    command = [sys.executable, "-c", WITHOUT_PANDAS, CASES / "columns/nanoseconds.parquet"]
    result = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert result.stdout == "2026-03-25 10:00\n", result.stderr
