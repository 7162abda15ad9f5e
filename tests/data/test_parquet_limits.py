"""A Parquet file has the limit on expansion that a zip has, and needs no pandas."""

import itertools
import subprocess
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from data import limits, read_records
from data.errors import InputError
from data.formats.parquet_pages import pages_of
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


def in_thrift(number):
    """The bytes of a whole number in a footer."""
    groups = [2 * number >> shift & 127 for shift in range(0, (2 * number).bit_length(), 7)]
    return bytes([*(128 + group for group in groups[:-1]), groups[-1]])


@pytest.mark.parametrize("version", ["1.0", "2.0"])
def test_a_footer_that_understates_the_size(tmp_path, monkeypatch, version):
    path = tmp_path / "a.parquet"
    options = {"use_dictionary": False, "write_statistics": False, "data_page_version": version}
    pq.write_table(pa.table({"text": [LONG] * 100}), path, compression="zstd", **options)
    true = in_thrift(pq.read_metadata(path).row_group(0).column(0).total_uncompressed_size)
    one = b"\x82" + b"\x80" * (len(true) - 2) + b"\0"  # padded, so that nothing moves
    path.write_bytes(path.read_bytes().replace(true, one))
    assert pq.read_metadata(path).row_group(0).column(0).total_uncompressed_size == 1
    assert next(read_records([path])).text == LONG
    monkeypatch.setattr(limits, "FREE_EXPANSION_BYTES", 1_000_000)
    with pytest.raises(InputError, match="unpacks to over 200 times its size"):
        next(read_records([path]))


@pytest.mark.parametrize("version", ["1.0", "2.0"])
def test_the_pages_add_up_to_what_an_honest_footer_says(tmp_path, version):
    path = tmp_path / "a.parquet"
    rows = [{"text": f"post {n % 900}", "tags": [n] * (n % 3), "seen": None} for n in range(5000)]
    options = {"data_page_size": 200, "row_group_size": 3000, "write_page_checksum": True}
    pq.write_table(
        pa.Table.from_pylist(rows), path, compression="none", data_page_version=version, **options
    )
    footer = pq.read_metadata(path)
    with path.open("rb") as file:
        for group, column in itertools.product(range(2), range(3)):
            chunk = footer.row_group(group).column(column)
            pages = list(pages_of(file, chunk))
            assert sum(page.size for page in pages) == chunk.total_uncompressed_size
            assert sum(page.values for page in pages) == chunk.num_values


def test_a_damaged_page_is_named(tmp_path):
    path = tmp_path / "a.parquet"
    pq.write_table(pa.table({"text": ["rain"]}), path)
    path.write_bytes(b"PAR1\x1c\x1c\x1c\x1c" + path.read_bytes()[8:])
    with pytest.raises(InputError, match=r"a\.parquet can't be read as Parquet: a page's header"):
        next(read_records([path]))


def test_nanoseconds_without_pandas(tmp_path):
    (tmp_path / "pandas.py").write_text("raise ImportError")
    command = [sys.executable, "-c", WITHOUT_PANDAS, CASES / "columns/nanoseconds.parquet"]
    result = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert result.stdout == "2026-03-25 10:00\n", result.stderr
