import bz2
import gzip
import io
import lzma
import os
import tarfile
import zipfile

import pytest

from data import limits, read_records
from data.sources import walk
from tests.data.reading import texts

FILES = {
    "README.txt": "about",
    ".hidden.csv": "text\nhidden",
    "__MACOSX/a.csv": "junk",
    "chart.png": "junk",
    "test/b.csv": "text\nsun",
    "train/a.jsonl.gz": gzip.compress(b'{"text": "rain"}'),
}


def zipped(path, files, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return path


def test_a_zip_and_its_folder_read_alike_and_name_what_they_skip(tmp_path, caplog):
    caplog.set_level("INFO")
    with zipfile.ZipFile(zipped(tmp_path / "corpus.zip", FILES)) as archive:
        archive.extractall(tmp_path / "corpus")
    for name in ("corpus.zip", "corpus"):
        caplog.clear()
        records = read_records([tmp_path / name])
        assert [(r.text, r.split) for r in records] == [("sun", "test"), ("rain", "train")]
        assert "README.txt" in caplog.text and "chart.png" in caplog.text


def test_sources_can_be_opened_after_the_walk(tmp_path):
    sources = list(walk(zipped(tmp_path / "a.zip", {"x/a.txt": "\ufeffone\r\n", "x/b.ann": "two"})))
    assert [source.read_text() for source in sources] == ["one\r\n", "two"]
    assert sources[0].beside("b.ann").read_text() == "two"
    assert sources[0].beside("c.ann") is None


def test_nothing_to_read(tmp_path):
    with pytest.raises(ValueError, match="holds no file of posts"):
        list(read_records([tmp_path]))
    with pytest.raises(FileNotFoundError):
        list(read_records([tmp_path / "missing.csv"]))


@pytest.mark.parametrize("name", ["../a.csv", "/a.csv", "x/../../a.csv", "C:/a.csv", "..\\a.csv"])
def test_a_name_that_leaves_the_zip_is_refused(tmp_path, name):
    with pytest.raises(ValueError, match="points outside the zip"):
        list(walk(zipped(tmp_path / "a.zip", {name: "text\nrain"})))


@pytest.mark.parametrize("name", ["a.zip", "a.xlsx", "a.txt.gz"])
def test_expansion_past_the_limit_is_refused(tmp_path, monkeypatch, name):
    content, path = (b"x" * 999 + b"\n") * 3000, tmp_path / name
    if name.endswith(".gz"):
        path.write_bytes(gzip.compress(content))
        assert len(texts(read_records([path]))) == 3000
    else:
        zipped(path, {"a.txt": content})
    monkeypatch.setattr(limits, "FREE_EXPANSION_BYTES", 100_000)
    with pytest.raises(ValueError, match="unpacks to over 200 times its size"):
        list(read_records([path]))


def test_a_method_without_a_bound_on_memory_is_refused(tmp_path):
    with pytest.raises(ValueError, match="not packed by Deflate"):
        list(walk(zipped(tmp_path / "a.zip", {"a.txt": "rain"}, zipfile.ZIP_BZIP2)))


def test_cut_off_archives(read, tmp_path):
    with pytest.raises(ValueError, match="damaged or cut off"):
        read(gzip.compress(b"text\nrain\n")[:-6], "a.csv.gz")
    with pytest.raises(ValueError, match="damaged or cut off"):
        read(zipped(tmp_path / "whole.zip", FILES).read_bytes()[:-30], "a.zip")


def test_a_members_name_that_is_not_utf_8(read, tmp_path):
    content = zipped(tmp_path / "whole.zip", {"é.txt": "rain"}).read_bytes()
    with pytest.raises(ValueError, match=r"a\.zip/é\.txt is damaged"):
        read(content.replace("é".encode(), b"\xa9\xa9", 1), "a.zip")


@pytest.mark.parametrize(
    "content, name, command",
    [
        (b"\x28\xb5\x2f\xfd\x04\xa8", "RC_2024-01.zst", "zstd -d --long=31"),
        (bz2.compress(b"rain"), "a.txt.bz2", "bzip2 -d"),
        (lzma.compress(b"rain"), "a.txt.xz", "xz -d"),
        (tarfile.TarInfo("a.txt").tobuf(), "a.tar", "tar -xf"),
    ],
    ids=range(4),
)
def test_an_archive_that_we_cannot_open_names_the_command_that_can(read, content, name, command):
    with pytest.raises(ValueError, match=f"{name} is .* archive; unpack it with {command}"):
        read(content, name)


@pytest.mark.parametrize("name", ["a.csv", "a.zip"])
def test_a_reader_that_waits_holds_no_file_open(tmp_path, monkeypatch, name):
    """Windows can't delete an open file, as the app does with an upload that it has refused."""
    table, path = "text\n" + "It rained all day.\n" * 300_000, tmp_path / name
    if name == "a.zip":
        zipped(path, {"a.csv": table}, zipfile.ZIP_STORED)
    else:
        path.write_text(table)
    opened, real_open = [], io.open

    def watched(*arguments, **options):
        opened.append(real_open(*arguments, **options))
        return opened[-1]

    monkeypatch.setattr(io, "open", watched)
    records = read_records([path])
    assert next(records).text == "It rained all day."
    assert opened and all(file.closed for file in opened)


def test_a_file_that_is_replaced_in_mid_read_is_not_mixed_with_its_successor(tmp_path):
    for name in ("old.txt", "new.txt"):
        (tmp_path / name).write_text(f"{name}\n" * 1_000_000)
    os.utime(tmp_path / "old.txt", (0, 0))
    [source] = walk(tmp_path / "old.txt")
    with source.open() as stream, pytest.raises(ValueError, match="was replaced while"):
        (tmp_path / "new.txt").replace(tmp_path / "old.txt")
        stream.read()
