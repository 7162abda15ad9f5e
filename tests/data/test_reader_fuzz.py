"""Damaged files must be read or refused with a message that names them, and never crash.

FUZZ_ROUNDS and FUZZ_SEED make a longer or another run.
"""

import gzip
import io
import json
import os
import random
import zipfile

import openpyxl
import pytest

from claimbert.output.tables import json_line
from data.errors import InputError
from data.names import standard_row
from tests.data.test_x_posts import PAGE

ROUNDS, SEED = int(os.environ.get("FUZZ_ROUNDS", 150)), int(os.environ.get("FUZZ_SEED", 0))
TABLE = b'Title\nid,text,label,split\n1,"a, ""b""\nc",1,train\n2,caf\xc3\xa9,0,test\n'
OLD_POST = {
    "id_str": "1",
    "full_text": "RT @a: b",
    "created_at": "Sun Mar 01 09:00:00 +0000 2026",
    "user": {"id_str": "2"},
    "retweeted_status": {"extended_tweet": {"full_text": "b"}},
}
SHAPES = [PAGE, {"tweet": OLD_POST}, {"text": {"0": "a"}}, {"columns": ["text"], "data": [["a"]]}]
PIECES = [bytes([byte]) for byte in b'",;\t\n\r\0\\{}[]:\xff\xc3 '] + [b"\xef\xbb\xbf", b"\\ud83d"]
VALUES = [None, True, 0, 1e308, "", "text", [], {}, [[]], [None], {"text": 1}, {"id": []}, "\ud83d"]


def zipped(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
    return content.getvalue()


SEEDS = {
    "a.csv": TABLE,
    "a.tsv": b'text\tlabel\n"opens\t1\ncloses"\t0\n',
    "a.txt": "text\tid\nrain\t1\n".encode("utf-16"),
    "a.csv.gz": gzip.compress(TABLE, mtime=0),
    "a.zip": zipped({"é/train.csv": TABLE, "b.txt": b"rain"}),
    "a.jsonl": "\n".join(map(json.dumps, SHAPES)).encode(),
    "tweets.js": b"window.YTD.tweets.part0 = " + json.dumps([SHAPES[1]], indent=1).encode(),
}


def damage_bytes(content, generator):
    content = bytearray(content)
    for _ in range(generator.randint(1, 4)):
        at = generator.randrange(len(content) + 1)
        piece = generator.choice([generator.choice(PIECES), generator.randbytes(1), b""])
        content[at : at + generator.choice([0, 1, 1, 1, 5, 500])] = piece
    return bytes(content)


def damage_values(value, generator):
    if generator.random() < 0.08:
        return generator.choice(VALUES)
    if isinstance(value, dict):
        kept = [key for key in value if generator.random() > 0.05]
        return {key: damage_values(value[key], generator) for key in kept}
    return [damage_values(item, generator) for item in value] if isinstance(value, list) else value


def read_or_refuse(read, content, name):
    try:
        for record in read(content, name):
            assert isinstance(record.text, str)
            assert json.loads(json_line(standard_row(record))).keys() >= {"text"}
    except InputError as error:
        assert os.path.normpath(name) in str(error), content


@pytest.mark.parametrize("name", SEEDS)
def test_damaged_bytes(read, name):
    generator = random.Random(SEED)
    for _ in range(ROUNDS):
        read_or_refuse(read, damage_bytes(SEEDS[name], generator), name)


def test_posts_with_values_of_the_wrong_type(read):
    generator = random.Random(SEED)
    for _ in range(ROUNDS * 2):
        values = [damage_values(generator.choice(SHAPES), generator) for _ in range(2)]
        read_or_refuse(read, "\n".join(map(json.dumps, values)), "a.jsonl")


def test_damaged_workbooks(read):
    book, content = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["text", "id"])
    book.active.append(["rain", 1])
    book.save(content)
    with zipfile.ZipFile(content) as archive:
        files = {name: archive.read(name) for name in archive.namelist() if "core" not in name}
    generator = random.Random(SEED)
    for _ in range(ROUNDS // 5):
        name = generator.choice(["xl/worksheets/sheet1.xml", generator.choice(sorted(files))])
        read_or_refuse(read, zipped(files | {name: damage_bytes(files[name], generator)}), "a.xlsx")
