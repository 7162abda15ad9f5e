import csv
import json
import re
import sys
from pathlib import Path

import openpyxl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from claimbert.analyst.pages.digest import check_digest_format
from claimbert.output.screen import width_of
from claimbert.output.tables import check_format, write_rows
from data import read_records

FORMATS = ["csv", "tsv", "jsonl", "json", "xlsx", "parquet", "csv.gz", "jsonl.gz"]
TEXTS = ["=cmd()", "@amy hi", "+1 for this", "-so", " =1", "'=kept", "\ttab", "#N/A", "_x000D_"]
TEXTS += ['a "b",\r\nc\rd', "\x1b[31mred\x00", "😷 東京\u2028", '"quoted"', "a\tb\nc"]


def read_back(path):
    return [record.fields for record in read_records([path])]


@pytest.mark.parametrize("extension", FORMATS)
def test_what_we_write_reads_back_as_the_original(tmp_path, extension):
    rows = [{"id": "1359350943356174337", "text": text, "=name": "-1"} for text in TEXTS]
    assert write_rows(iter(rows), path := tmp_path / f"a.{extension}") == len(rows)
    assert read_back(path) == rows


@settings(
    max_examples=120,
    deadline=None,
    derandomize=True,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(
    st.lists(
        st.text(st.sampled_from("a1 ,;\t\"'\n\r=@-é\ufeff"), max_size=6), min_size=1, max_size=5
    ),
    st.sampled_from(["csv", "tsv", "jsonl"]),
)
def test_random_rows_read_back(tmp_path, cells, extension):
    rows = [{"text": cell, "id": "1", "note": cell[::-1]} for cell in cells]
    write_rows(rows, path := tmp_path / f"a.{extension}")
    assert read_back(path) == rows


def test_csv_for_excel_has_a_mark_and_no_formula(tmp_path):
    write_rows(({"text": text, "score": -0.5} for text in TEXTS), path := tmp_path / "a.csv")
    assert path.read_bytes().startswith(b"\xef\xbb\xbftext,score\r\n")
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert not any(row["text"].lstrip(" ").startswith(tuple("=+-@\t\r")) for row in rows)
    assert {row["score"] for row in rows} == {"-0.5"}


def test_a_workbook_keeps_formulas_and_long_ids_as_text(tmp_path):
    write_rows([{"text": "=1+1", "id": 1359350943356174337, "p": 0.5}], tmp_path / "a.xlsx")
    cells = openpyxl.load_workbook(tmp_path / "a.xlsx").active[2]
    assert [(cell.value, cell.data_type) for cell in cells] == [
        ("=1+1", "s"),
        ("1359350943356174337", "s"),
        (0.5, "n"),
    ]


def test_a_text_too_long_for_a_workbook_is_refused_and_not_cut(tmp_path):
    with pytest.raises(ValueError, match="row 1 doesn't fit"):
        write_rows([{"text": "x" * 40_000}], tmp_path / "a.xlsx")
    assert not list(tmp_path.iterdir())


def test_a_column_that_appears_late_is_kept(tmp_path):
    write_rows([{"text": "a"}, {"tags": ["x"], "text": "b"}], tmp_path / "a.csv")
    assert read_back(tmp_path / "a.csv") == [
        {"text": "a", "tags": ""},
        {"text": "b", "tags": '["x"]'},
    ]


@pytest.mark.parametrize("extension", FORMATS)
def test_no_rows(tmp_path, extension):
    assert write_rows([], tmp_path / f"a.{extension}") == 0
    assert read_back(tmp_path / f"a.{extension}") == []


def test_a_failure_leaves_the_old_file(tmp_path):
    def rows():
        yield {"text": "new"}
        raise ValueError("bad row")

    (path := tmp_path / "a.jsonl").write_text("old")
    with pytest.raises(ValueError, match="bad row"):
        write_rows(rows(), path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_a_pipe_gets_strict_json_lines(capsys):
    write_rows([{"text": "cut \ud83d\u2028\x9b é", "p": float("nan")}], None)
    [line] = capsys.readouterr().out.splitlines()
    assert json.loads(line) == {"text": "cut \ud83d\u2028\x9b é", "p": None}
    assert "é" in line and "\x9b" not in line


@pytest.mark.parametrize("width", [60, 80, 200])
def test_a_terminal_gets_a_table_that_fits(capsys, monkeypatch, width):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.setenv("COLUMNS", str(width))
    row = {"url": "u" * 90, "text": "東京 😷 \x1b[2J " * 30 + "end", "prediction": "claim"}
    assert write_rows([row | {"p_no_claim": 0.25, "p_claim": 0.75}], None) == 1
    shown = capsys.readouterr().out
    assert max(map(width_of, shown.splitlines())) < width
    assert shown.split()[:4] == ["text", "prediction", "p_no_claim", "p_claim"]
    assert "0.750" in shown and "end" in shown and "no room for url" in shown
    assert "\x1b" not in shown


def test_a_bad_format_is_refused_before_any_work(monkeypatch):
    with pytest.raises(ValueError, match="the extension picks the format"):
        check_format(Path("a.parquet.gz"))
    monkeypatch.setitem(sys.modules, "openpyxl", None)
    with pytest.raises(ValueError, match="xlsx extra"):
        check_format(Path("a.xlsx"))


def test_the_formats_advised_for_a_long_cell_suit_a_digest_too(tmp_path):
    rows = [{"text": "a" * 40_000}]
    with pytest.raises(ValueError, match="doesn't fit") as refusal:
        write_rows(rows, tmp_path / "out.xlsx")
    advised = re.findall(r"\.\w+", str(refusal.value).rpartition(";")[2])
    assert advised
    for path in (tmp_path / f"out{extension}" for extension in advised):
        assert check_digest_format(path) == path.suffix and write_rows(rows, path) == 1
