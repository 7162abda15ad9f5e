"""Articles, and the check that what was read looks like posts."""

import io
import sys

import docx
import pypdf
import pytest
from matplotlib.figure import Figure

from data import read_records
from data.errors import InputError
from tests.data.reading import CASES, case, lines, texts
from tokenizer import split_sentences

ARTICLE = (CASES / "documents/article.html").read_bytes()


def pdf(*pages):
    """A PDF with these lines on each page."""
    writer, whole = pypdf.PdfWriter(), io.BytesIO()
    for page in pages:
        figure, content = Figure(), io.BytesIO()
        for number, line in enumerate(page):
            figure.text(0.1, 0.9 - number / 10, line)
        figure.savefig(content, format="pdf")
        writer.append(content)
    writer.write(whole)
    return whole.getvalue()


@pytest.mark.parametrize("name", ["a.html", "a.HTM", "saved.txt"])
def test_a_web_page_gives_its_article_alone(read, name):
    [text] = texts(read(ARTICLE, name))
    sentences = [text[start:end] for start, end in split_sentences(text)]
    assert [sentence.split()[0] for sentence in sentences] == [
        *("Ferry", "Harwick", "The", "Ticket", "Several")
    ]
    assert sentences[2] == "The ferry budget doubled to nine million pounds last year."


def test_a_pdf(read, caplog):
    content = pdf(["The budget did", "not"], [], ["double in May."])
    assert texts(read(content, "a.pdf")) == ["The budget did not double in May."]
    assert "not read (1): pages with no text" in caplog.text
    with pytest.raises(InputError, match=r"a\.pdf has no text.*OCR"):
        read(pdf([]), "a.pdf")


def test_a_word_file_with_a_table_and_a_tracked_change(read):
    document, content = docx.Document(), io.BytesIO()
    paragraph = document.add_paragraph("ANN: It did ")
    insertion = docx.oxml.OxmlElement("w:ins")
    insertion.append(paragraph.add_run("not ").element)
    paragraph._p.append(insertion)
    paragraph.add_run("double.")
    document.add_table(1, 1).cell(0, 0).text = "BO: Sales fell."
    document.save(content)
    assert texts(read(content.getvalue(), "a.docx")) == [
        "ANN: It did not double.\n\nBO: Sales fell."
    ]
    spoken = read(content.getvalue(), "a.docx", transcript=True)
    assert texts(spoken) == ["It did not double.", "Sales fell."]


def test_a_damaged_document_and_a_missing_extra_are_named(read, monkeypatch):
    with pytest.raises(InputError, match=r"a\.docx can't be read"):
        read("plain words", "a.docx")
    monkeypatch.setitem(sys.modules, "trafilatura", None)
    with pytest.raises(InputError, match=r'pip install -e "\.\[documents\]"'):
        read(ARTICLE, "a.html")


def test_a_folders_documents_are_read_if_it_holds_no_posts(tmp_path):
    (tmp_path / "a.html").write_bytes(ARTICLE)
    assert "ferry budget" in texts(read_records([tmp_path]))[0]
    (tmp_path / "b.txt").write_text("rain")
    assert texts(read_records([tmp_path])) == ["rain"]


def test_wrapped_lines_get_a_warning(caplog):
    assert len(case("documents/wrapped.txt", whole_files=True)) == 1 and not caplog.text
    case("documents/wrapped.txt")
    assert "look wrapped" in caplog.text and "--whole-files" in caplog.text


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        ("photo{}", "single words, such as 'photo0'; if the posts are in another column"),
        ("news{}.example", "domain names"),
        ("<p>Fares rose {}%.</p>", "markup"),
        ("14 Mar 2025, Orla said fares rose {}%.", "start with a date"),
        ("10:01:0{} From Orla to Everyone: fares rose.", "start with a date or a time"),
        ("Fares rose {}% in May.", None),
        ("fares rose {}% lol", None),
        ("船费上涨了{}成", None),
    ],
)
def test_texts_that_do_not_look_like_posts(read, caplog, text, warning):
    read(lines(*({"id": n, "text": text.format(n)} for n in range(6))), "a.jsonl")
    assert warning in caplog.text if warning else "WARNING" not in caplog.text


def test_a_longer_text_or_a_list_of_replies_that_is_left_unread(read, caplog):
    story = "The council says that the ferry budget did not double in year {}."
    rows = ({"title": f"Ferry news of day {n}", "item": {"story": story.format(n)}} for n in (1, 2))
    content = lines(*rows)
    read(content, "a.jsonl", text="title")
    assert "WARNING" not in caplog.text
    read(content, "a.jsonl")
    assert "'item.story' holds longer texts than 'title'" in caplog.text
    read(lines({"text": "Fares rose.", "replies": [{"words": "No."}]}), "a.jsonl")
    assert "posts at 'replies'; --posts-at" in caplog.text
