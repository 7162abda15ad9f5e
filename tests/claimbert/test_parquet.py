"""Parquet in and out: values and types come back as they went in."""

import gzip
import json
import shutil
import subprocess
import sys
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from claimbert.analyst.digest.reading import posts_of_one_file
from claimbert.output import tables
from claimbert.output.tables import check_format, write_rows
from data import Columns, read_records
from data.checked import read_checked
from data.errors import InputError

NOON = datetime(2026, 3, 1, 12, 0, 0, 5, ZoneInfo("Europe/Paris"))
POST = pa.struct({"body": pa.string(), "seen": pa.list_(pa.date32())})
COLUMNS = {  # each with a value; a second row has nulls
    "id": (pa.int64(), 2**53 + 1),
    "code": (pa.large_string(), "007"),
    "hash": (pa.uint64(), 2**64 - 1),
    "small": (pa.int8(), -3),
    "score": (pa.float32(), float("nan")),
    "created_at": (pa.timestamp("us", "Europe/Paris"), NOON),
    "nanos": (pa.timestamp("ns"), 1_700_000_000_123_456_789),
    "day": (pa.date32(), date(2026, 3, 1)),
    "clock": (pa.time64("us"), time(1, 2, 3)),
    "took": (pa.duration("ms"), timedelta(seconds=90)),
    "price": (pa.decimal128(30, 2), Decimal("12345678901234567890.10")),
    "blob": (pa.binary(), b"\xff\x00"),
    "tags": (pa.list_(pa.int16()), [1, None]),
    "pair": (pa.list_(pa.float32(), 2), [0.5, 0.25]),
    "inner": (POST, {"body": "the lift broke", "seen": [date(2026, 3, 2)]}),
    "counts": (pa.map_(pa.string(), pa.int32()), [("a", 1)]),
    "by_day": (pa.map_(pa.date32(), pa.int32()), [(date(2026, 3, 1), 1)]),
    "kind": (pa.dictionary(pa.int32(), pa.string()), "reply"),
    "never": (pa.float32(), None),
}


@pytest.fixture
def posts(tmp_path):
    columns = {name: pa.array([value, None], kind) for name, (kind, value) in COLUMNS.items()}
    table = pa.table({"text": ["rent rose in town", "fix the lift"], **columns})
    pq.write_table(table, path := tmp_path / "posts.parquet")
    return path


@pytest.fixture(autouse=True)
def small_row_groups(monkeypatch):
    monkeypatch.setattr(tables, "_ROW_GROUP", 2)


def assert_kept(given, found, names):
    given, found = (pq.read_table(path).select(names) for path in (given, found))
    assert found.schema == given.schema
    assert repr(found.to_pylist()) == repr(given.to_pylist())  # NaN is not equal to itself


def test_predict_gives_every_column_back(cli, claim_model, posts, tmp_path):
    cli("predict", "--model", claim_model, posts, "--out", out := tmp_path / "out.parquet")
    assert_kept(posts, out, ["text", *COLUMNS])
    expected = [
        json.loads(line) for line in cli("predict", "--model", claim_model, posts).out.splitlines()
    ]
    assert pq.read_table(out)["p_claim"].to_pylist() == [row["p_claim"] for row in expected]


def test_so_does_clean_but_its_ids_are_text(cli, posts, tmp_path):
    cli("clean", posts, "--out", out := tmp_path / "out.parquet")
    assert_kept(posts, out, ["text", *COLUMNS.keys() - {"id"}])
    assert pq.read_table(out)["id"].to_pylist() == [str(2**53 + 1), None]


@pytest.mark.parametrize("extension", ["jsonl", "csv", "xlsx"])
def test_other_formats_get_standard_text(posts, tmp_path, extension):
    write_rows((r.fields for r in read_records([posts])), out := tmp_path / f"a.{extension}")
    row = next(read_records([out])).fields
    assert [str(row[name]) for name in ("id", "created_at", "price", "blob")] == [
        *("9007199254740993", "2026-03-01T12:00:00.000005+01:00"),
        *("12345678901234567890.10", "/wA="),
    ]
    assert (row["by_day"] if extension == "jsonl" else json.loads(row["by_day"])) == {
        "2026-03-01": 1
    }


def test_a_struct_can_hold_the_text_and_a_timestamp_is_a_date(posts):
    records = list(read_records([posts], Columns(text="inner.body")))
    post, _ = posts_of_one_file(records)
    assert (post.text, post.id, post.date) == ("the lift broke", str(2**53 + 1), "2026-03-01 11:00")
    with pytest.raises(InputError, match="line 1: 'blob' holds nested data or bytes"):
        list(read_records([posts], Columns(text="blob")))


def test_checked_claims_are_plain_json(posts):
    pq.write_table(pq.read_table(posts).drop_columns("by_day"), posts)
    first, _ = json.loads(json.dumps(read_checked(str(posts)), allow_nan=False))
    assert (first["day"], first["score"]) == ("2026-03-01", None)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ([None, None, 2**60], None),
        ([1, 2, 0.5], None),
        ([[], [], ["a"]], None),
        (
            [{}, {"a": 1}, {"b": "x"}],
            [{"a": None, "b": None}, {"a": 1, "b": None}, {"a": None, "b": "x"}],
        ),
        ([1, None, "a"], ["1", None, "a"]),
        ([1, "a", 2], ["1", "a", "2"]),
        ([1.5, True], ["1.5", "true"]),
        ([{"a": 1}, None, [2]], ['{"a": 1}', None, "[2]"]),
        ([2**70, 1], [str(2**70), "1"]),
        ([{}, {}], ["{}", "{}"]),
        (["cut \ud83d", "whole"], ["cut \\ud83d", "whole"]),
    ],
)
def test_a_column_takes_a_type_that_holds_all_its_values(tmp_path, caplog, cells, expected):
    rows = [{"text": "a"} | ({} if cell is None else {"x": cell}) for cell in cells]
    write_rows(rows, out := tmp_path / "a.parquet")
    assert pq.read_table(out)["x"].to_pylist() == (expected or cells)
    assert ("['x']" in caplog.text) == isinstance((expected or cells)[0], str)


def test_a_long_id_is_never_rounded_to_suit_a_later_fraction(tmp_path):
    with pytest.raises(InputError, match=r"a column mixes types.*1152921504606846977"):
        write_rows([{"x": x} for x in (2**60 + 1, 1, 0.5)], tmp_path / "a.parquet")
    assert not list(tmp_path.iterdir())


def test_pandas_reads_long_ids_whole_beside_a_blank(tmp_path):
    write_rows([{"id": 2**60 + 1}, {"id": None}], path := tmp_path / "out.parquet")
    assert int(pd.read_parquet(path)["id"][0]) == 2**60 + 1


def test_one_files_type_is_not_forced_on_anothers_values(tmp_path):
    paths = [tmp_path / "1.parquet", tmp_path / "2.parquet"]
    for path, kind, value in zip(paths, (pa.float32(), pa.float64()), (0.5, 0.1), strict=True):
        pq.write_table(pa.table({"text": ["a"], "x": pa.array([value], kind)}), path)
    write_rows((r.fields for r in read_records(paths)), out := tmp_path / "a.parquet")
    assert pq.read_table(out)["x"].to_pylist() == [0.5, 0.1]


def test_no_rows_still_give_the_columns(tmp_path):
    assert write_rows([], out := tmp_path / "a.parquet", header=["text"]) == 0
    assert pq.read_table(out).column_names == ["text"]


def test_a_folder_from_spark_is_read_also_in_a_zip(tmp_path):
    when = datetime(9999, 12, 31, tzinfo=UTC)  # beyond the reach of nanoseconds
    for part in ("topic=a%2Fb", "topic=__HIVE_DEFAULT_PARTITION__", "_temporary/0"):
        (folder := tmp_path / "posts.parquet" / part).mkdir(parents=True)
        table = pa.table({"text": ["rent rose"], "until": [when]})
        pq.write_table(table, folder / "part-0.snappy.parquet", flavor="spark", store_schema=False)
        (folder / ".part-0.snappy.parquet.crc").write_bytes(b"crc\0")
    (tmp_path / "posts.parquet" / "_SUCCESS").touch()
    packed = shutil.make_archive(tmp_path / "posts", "zip", tmp_path / "posts.parquet")
    for path in (tmp_path / "posts.parquet", packed):
        found = [(record.topic, record.fields["until"].year) for record in read_records([path])]
        assert found == [(None, 9999), ("a/b", 9999)]


def test_what_cannot_be_read_is_named(posts, tmp_path, monkeypatch):
    whole = posts.read_bytes()
    pq.write_table(pa.table([["a"], ["b"]], ["text", "text"]), posts)
    for name, content, message in [
        ("cut.parquet", whole[:-20], "cut.parquet can't be read as Parquet"),
        ("empty.parquet", b"", "empty.parquet can't be read as Parquet"),
        ("holed.parquet", whole[:8] + bytes(200) + whole[208:], "can't be read as Parquet"),
        ("twice.parquet", posts.read_bytes(), "two columns are named 'text'"),
        ("a.parquet.gz", gzip.compress(whole), "can't be piped or gzipped"),
    ]:
        (tmp_path / name).write_bytes(content)
        with pytest.raises(InputError, match=message):
            list(read_records([tmp_path / name]))
    command = [sys.executable, "-m", "claimbert", "clean", "-"]
    assert b"can't be piped" in subprocess.run(command, input=whole, capture_output=True).stderr
    monkeypatch.setitem(sys.modules, "pyarrow.parquet", None)
    for attempt in (lambda: list(read_records([posts])), lambda: check_format(posts)):
        with pytest.raises(InputError, match="the parquet extra"):
            attempt()
