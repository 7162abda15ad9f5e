import io
import sys
from collections import Counter
from itertools import islice
from pathlib import PurePosixPath

import openpyxl
import pytest

from data import Columns, read_records
from data.labels import labelled
from data.names import split_of_path, standard_row
from tests.data.reading import lines, texts


def test_each_role_is_found_and_announced(read, caplog):
    [record] = read(
        "Tweet ID,Topic,Body,Class,Set,Language,in_reply_to_status_id,thread_id\n"
        "1359350943356174337,tax,It rose,Yes,DEV,en,7,5\n"
    )
    assert (record.id, record.topic, record.text) == ("1359350943356174337", "tax", "It rose")
    assert (record.label, record.split, record.lang) == ("Yes", "val", "en")
    assert (record.parent_id, record.conversation_id) == ("7", "5")
    assert record.where.endswith("posts.csv, line 2")
    assert "text = 'Body', label = 'Class', id = 'Tweet ID'" in caplog.text


@pytest.mark.parametrize("header", ["text,content", "text,text"])
def test_two_columns_that_could_be_the_text(read, header):
    with pytest.raises(ValueError, match=r"'text' and '.*' could each be the text.*--text-column"):
        read(f"{header}\nrain,sun\n")
    assert texts(read(f"{header}\nrain,sun\n", text="TEXT")) == ["rain"]


def test_values_settle_what_names_leave_open(read):
    assert texts(read("text,comments\nrain,12\n")) == ["rain"]
    assert [(r.text, r.label) for r in read("claim,label\nrain,1\n")] == [("rain", "1")]
    assert read("text,set\nrain,A\n")[0].layout.chosen == {"text": "text"}


def test_label_trouble_waits_until_labels_are_needed(read):
    records = read("text,class,verdict\nrain,1,0\n")
    assert records[0].label is None
    with pytest.raises(ValueError, match=r"'class' and 'verdict' could each be the label"):
        labelled(records)


def test_an_override_must_exist_and_none_turns_a_column_off(read):
    with pytest.raises(ValueError, match="--label-column names 'gold', but the columns are 'text'"):
        read("text,id\nrain,1\n", label="gold")
    assert read("text,topic\nrain,sky\n", topic="none")[0].topic is None


def test_ids_stay_exact_and_a_rounded_one_is_reported(read, caplog):
    assert read("text,id\na,7e463\n")[0].id == "7e463" and "damaged" not in caplog.text
    records = read('text,id\na,\'1359350943356174337\nb,"=""12"""\nc,7.0\nd,1.35935E+18\n')
    assert [record.id for record in records] == ["1359350943356174337", "12", "7", "1.35935E+18"]
    assert "line 5: a spreadsheet has damaged the id 1.35935E+18" in caplog.text
    assert read('{"text": "a", "id": 1359350943356174337}', "a.json")[0].id == "1359350943356174337"


@pytest.mark.parametrize(
    ("path", "split"),
    [
        ("x_dev.tsv", "val"),
        ("x_dev_test.tsv", "test"),
        ("Train2.csv", "train"),
        ("corpus/test/a.csv", "test"),
        ("contest.csv", None),
        ("train_and_test.csv", None),
        ("test_runs/a.csv", None),
    ],
)
def test_split_from_a_name(path, split):
    assert split_of_path(PurePosixPath(path)) == split


def test_the_folder_that_a_named_file_lies_in_is_no_split(read):
    assert read("text\nrain\n", "dev/posts.csv")[0].split is None


def test_an_unknown_split_is_reported(read, caplog):
    assert [r.split for r in read("text,split\na,train\nb,tset\n")] == ["train", None]
    assert "line 3: the split 'tset'" in caplog.text


def test_files_alike_are_announced_once(tmp_path, caplog):
    caplog.set_level("INFO")
    for name in "ab":
        (tmp_path / f"{name}.csv").write_text(f"text,label\n{name},1\n")
    assert texts(read_records([tmp_path])) == ["a", "b"]
    assert caplog.text.count("columns text") == 1


@pytest.mark.parametrize("content", ["id;text\n1;rain\n", '{"text": "rain"}\n', "rain\n"])
def test_standard_input(monkeypatch, content):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content.encode())))
    assert texts(read_records(["-"])) == ["rain"]


@pytest.mark.parametrize(
    ("start", "row"), [(b"text,id\n", b"rain,1\n"), (b"", b'{"text":"rain"}\n'), (b"[", b'"rain",')]
)
def test_reading_streams(monkeypatch, start, row):
    stream = io.BytesIO(start + row * 2_000_000)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(stream))
    assert texts(islice(read_records(["-"]), 3)) == ["rain"] * 3
    assert stream.tell() < 3_000_000


def test_a_standard_row_reads_back_without_options(read):
    [record] = read("text,blurb,gold,tweet_id,id\na,b,1,5,6\n", "x_test.csv", text="blurb")
    [again] = read(lines(standard_row(record)), "again.jsonl")
    assert (again.text, again.label, again.id, again.split) == ("b", "1", "5", "test")
    assert (again.fields["original_text"], again.fields["original_id"]) == ("a", "6")


def test_a_workbook(tmp_path, caplog):
    book = openpyxl.Workbook()
    book.active.append(["About this export"])
    sheet = book.create_sheet("posts")
    for row in (["Title"], [], ["id", "text", "label"], [1, "rain", True], [1.35935e18, "sun"]):
        sheet.append(row)
    sheet["E4"] = "a note"
    book.save(path := tmp_path / "a.xlsx")
    records = list(read_records([path]))
    assert [(r.line, r.text, r.label) for r in records] == [(4, "rain", "True"), (5, "sun", None)]
    assert records[0].fields["column_5"] == "a note"
    assert "reading the sheet 'posts' and not 'Sheet'" in caplog.text
    assert "damaged the id" in caplog.text
    with pytest.raises(ValueError, match="no sheet 'x', only 'Sheet', 'posts'"):
        list(read_records([path], Columns(sheet="x")))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"%PDF-1.7", r"can.t be read as \.pdf"),
        (b"\xd0\xcf\x11\xe0", "old Excel"),
        (b"t\0e\0", "--encoding"),
    ],
)
def test_other_formats_are_refused_by_name(read, content, cause):
    with pytest.raises(ValueError, match=cause):
        read(content)


@pytest.mark.parametrize(
    ("corpus", "sizes", "classes"),
    [
        ("ukp", {"train": 18_336, "val": 2_042, "test": 5_109}, ["none", "for", "against"]),
        ("checkthat", {"train": 3_324, "val": 307, "test": 911}, ["no_claim", "claim"]),
        ("lesa", {None: 9_981}, ["no_claim", "claim"]),
        ("claimbuster", {None: 22_501}, ["not_factual", "unimportant", "check_worthy"]),
        ("rumoureval", {"train": 4_519, "test": 1_049}, ["comment", "deny", "query", "support"]),
    ],
)
def test_the_public_corpora(corpora, corpus, sizes, classes):
    records, found = labelled(read_records([corpora / corpus]))
    assert Counter(record.split for record in records) == sizes
    assert {record.corpus for record in records} == {corpus}
    assert found == classes


def test_ukp_keeps_every_quotation_mark(corpora):
    files = sorted((corpora / "ukp").iterdir())
    rows = [row for file in files for row in file.read_bytes().decode().split("\n")[1:-1]]
    assert texts(read_records(files)) == [row.split("\t")[4] for row in rows]
