import csv
import gzip
import io
import re

import pytest
from hypothesis import HealthCheck, assume, given, settings
from hypothesis import strategies as st

from data import limits
from tests.data.reading import texts

ROWS = [["text", "label"], ['Café "Sol" shut, for good; truly', "1"], ["two\nlines\there", "0"]]
QUICK = settings(
    max_examples=150,
    deadline=None,
    derandomize=True,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)


def table(rows, delimiter=",", ending="\n", quoting=csv.QUOTE_MINIMAL):
    """As `csv` writes it, which quotes a lone \\r or \\n only if the line ending holds one."""
    lines = []
    for row in rows:
        line = io.StringIO()
        csv.writer(line, delimiter=delimiter, quoting=quoting).writerow(row)
        lines.append(line.getvalue().removesuffix("\r\n") + ending)
    return "".join(lines)


@pytest.mark.parametrize("delimiter", ",;\t|")
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
@pytest.mark.parametrize("name", ["posts.csv", "posts.tsv.gz", "posts.txt"])
def test_every_dialect_gives_the_same_rows(read, delimiter, encoding, name):
    content = table(ROWS, delimiter, "\r\n").encode(encoding)
    records = read(gzip.compress(content) if name.endswith(".gz") else content, name)
    assert [[record.text, record.label] for record in records] == ROWS[1:]
    assert [record.line for record in records] == [2, 3]


awkward = st.text(st.sampled_from("ab ,;|\t\"'\n\r\\=@é😷\u2028\x85"), max_size=12)


@QUICK
@given(
    cells=st.lists(st.tuples(awkward, awkward), min_size=1, max_size=6),
    order=st.permutations(range(3)),
    delimiter=st.sampled_from(",;\t|"),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_random_quoted_tables_read_back(read, cells, order, delimiter, ending, quoting, encoding):
    # In a TSV, a cell's second line can look exactly like a row of a table without quoting.
    looks_like_rows = (re.search(r"(?s)[\r\n].*\t", cell) for pair in cells for cell in pair)
    assume(delimiter != "\t" or not any(looks_like_rows))
    rows = [["id", "text", "note"], *([str(n), f"w{a}", f"w{b}"] for n, (a, b) in enumerate(cells))]
    rows = [[row[at] for at in order] for row in rows]
    records = read(table(rows, delimiter, ending, quoting).encode(encoding), text="text")
    assert [list(record.fields.values()) for record in records] == rows[1:]


@QUICK
@given(st.lists(st.text(st.sampled_from('ab ,;"'), max_size=8), min_size=1, max_size=8))
def test_random_unquoted_tsv_reads_back(read, cells):
    cells = [*cells, 'a "bare" quote']
    content = "id\ttext\tlabel\n" + "".join(f"{n}\t{cell}\t1\n" for n, cell in enumerate(cells))
    assert texts(read(content, "posts.tsv")) == cells


@pytest.mark.parametrize("late", [['"opens', "plain", 'closes"'], ['"never closes', "plain"]])
def test_quotes_late_in_an_unquoted_tsv_join_no_rows(read, late):
    cells = ["plain"] * 1500 + late
    assert texts(read("text\tlabel\n" + "".join(f"{c}\t1\n" for c in cells), "a.tsv")) == cells


def test_the_user_can_say_whether_quotes_are_text(read):
    assert texts(read('text\tid\n"all"\t1\n', "a.tsv")) == ["all"]
    assert texts(read('text\tid\n"all"\t1\n', "a.tsv", quoted=False)) == ['"all"']


@pytest.mark.parametrize(
    "content",
    [
        "Posts\nExported on Monday, 3 March\n\ntext,label\nrain,1\n\n,\nsun,0\n",
        "Posts,\nTopic:,weather\n Text ,Label\nrain,1\nsun,0\n",
        "sep=;\nTWEET_TEXT;class_label\nrain;1\nsun;0",
        ",text,label,,\n0,rain,1,,\n1,sun,0,,\n",
        "text,label\nrain,1\ntext,label\nsun,0\n",
        'text, label\n"rain", 1\nsun, 0\n',
        '"A title that opens a quote" and goes on\ntext,label\nrain,1\nsun,0\n',
    ],
)
def test_titles_blank_rows_and_odd_headers(read, content):
    assert [(r.text, r.label) for r in read(content)] == [("rain", "1"), ("sun", "0")]


def test_a_value_that_looks_like_a_column_name_is_no_header(read):
    content = "blurb,kind\n" + "rain,comment\nsun,comment\nfog,comment\n"
    with pytest.raises(ValueError, match=r"'blurb', 'kind'.*--text-column"):
        read(content)
    assert texts(read(content, text="blurb")) == ["rain", "sun", "fog"]


def test_one_column_keeps_its_commas_and_its_empty_posts(read):
    assert texts(read('text\nrain, then sun\n""\n\n"a ""b"""\n')) == ["rain, then sun", "", 'a "b"']


def test_no_header(read):
    records = read("1,rain\n0,sun\n", header=False, text="2", label="1")
    assert [(r.text, r.label) for r in records] == [("rain", "1"), ("sun", "0")]


def test_a_row_with_too_many_cells_is_refused_and_one_with_too_few_is_named(read, caplog):
    with pytest.raises(ValueError, match="line 3: 3 cells, but the header has 2"):
        read("text,label\nrain,1\nsun, at last,0\n")
    assert [r.label for r in read("text,label\nrain,1\nsun\n")] == ["1", None]
    assert "line 3: only 1 of 2 cells" in caplog.text


def test_a_quote_that_never_closes_is_refused(read):
    with pytest.raises(ValueError, match="line 2: a quoted cell doesn't close"):
        read('text,label\n"rain,1\nsun,0\n')


def test_quotes_that_are_escaped_with_a_backslash(read, caplog):
    content = '"text","id"\n"say \\"no\\", \\o/",1\n"two\nlines \\"",2\n"C:\\",3\n'
    assert texts(read(content)) == ['say "no", \\o/', 'two\nlines "', "C:\\"]
    assert "WARNING" not in caplog.text


def test_stray_quotes_are_kept_with_a_warning(read, caplog):
    assert texts(read('text,label\n"No" she said,1\n')) == ['"No" she said']
    assert "line 2: stray quotes" in caplog.text


def test_windows_1252_is_noticed_wherever_it_starts(read, caplog):
    content = ("text\n" + "plain\n" * 3000 + "“CAFÉ”\n").encode("cp1252")
    assert read(content)[-1].text == "“CAFÉ”"
    assert "posts.csv: not UTF-8, so read as Windows-1252" in caplog.text


@pytest.mark.parametrize(
    "content",
    [
        "text\nдождь идет весь день\n".encode("cp1251"),
        "text\nIt’s a café, and more of the usual words that people write\n".encode() * 5
        + b"caf\xe9\n",
    ],
)
def test_an_encoding_in_doubt_is_not_guessed(read, content):
    with pytest.raises(ValueError, match=r"posts.csv: its encoding is unknown.*--encoding"):
        read(content)


@pytest.mark.parametrize(
    ("name", "row"), [("a.txt", b"%s\n"), ("a.txt", b"\n%s"), ("a.jsonl", b'{"text": "%s"}\n')]
)
def test_a_bad_byte_past_the_sample_is_refused_with_its_line(read, name, row):
    content = row % (b"rain " * 200) * 2500 + row % b"caf\xe9"
    line = 2501 + row.startswith(b"\n")
    with pytest.raises(ValueError, match=f"line {line}: not utf-8 text.*--encoding"):
        read(content, name)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("shift", range(4))
def test_the_sample_may_end_inside_a_character(read, encoding, shift):
    posts = ["a" * (shift + 1), *["ok " + "😷" * 1000] * 520]
    assert texts(read("\n".join(posts).encode(encoding), "a.txt")) == posts


def test_a_named_encoding_is_held_to(read):
    assert texts(read("text\nдождь\n".encode("cp1251"), encoding="cp1251")) == ["дождь"]
    with pytest.raises(ValueError, match="not utf-8 text"):
        read("text\nдождь\n".encode("cp1251"), encoding="utf-8")
    with pytest.raises(ValueError, match="no encoding 'klingon'"):
        read("text\n", encoding="klingon")


def test_an_apostrophe_in_someone_elses_file_is_kept(read):
    assert texts(read("text,id\n'@amy said so',1\n")) == ["'@amy said so'"]


def test_plain_text_is_not_taken_for_a_table_or_json(read):
    posts = ["[RT] hello, text, me", '"quoted"', "a\tb", "{curly}"]
    assert texts(read("\n".join([*posts, "", ""]), "posts.txt")) == posts


@pytest.mark.parametrize("row", ["x" * 3000, '"' + "x\n" * 3000 + '"'])
def test_a_row_past_the_limit_is_refused(read, monkeypatch, row):
    monkeypatch.setattr(limits, "MAX_ROW_CHARACTERS", 2000)
    with pytest.raises(ValueError, match="line 2: the row is longer than the limit of 2,000"):
        read(f"text,id\n{row},1\n")


def test_a_cell_past_the_csv_modules_own_limit_is_read(read):
    assert len(read(f'text,id\n"{"x" * 1_200_000}",1\n')[0].text) == 1_200_000


def test_too_many_columns_are_refused(read):
    with pytest.raises(ValueError, match="line 1: over 16,384 columns"):
        read("text" + "," * 20_000)


def test_valid_utf_8_with_unusual_characters_is_utf_8(read):
    post = "Out at Bo’s #lunch #nofilter #weekendtravels\u2800------- : @ann @bo"
    assert texts(read(post, "a.txt")) == [post]
