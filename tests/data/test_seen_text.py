"""A document's text is what a person sees: on a web page, in Word and in a PDF."""

import io

import docx
import pypdf
import pytest
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.opc.packuri import PackURI
from docx.opc.part import Part
from docx.oxml import parse_xml
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject

from data import limits
from data.errors import InputError
from data.formats.documents import read_document
from tests.data.reading import CASES, case, texts
from tokenizer import split_sentences

NAMESPACES = (
    'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main" '
    'xmlns:mc="http://schemas.openxmlformats.org/markup-compatibility/2006" '
    'xmlns:m="http://schemas.openxmlformats.org/officeDocument/2006/math"'
)
OPENING = "The town council met on Monday evening to talk about the budget for the coming year."
COLUMNS = [
    "Last year the council paid Example Holdings 40 million euros for a bridge.",
    "Since then unemployment has not risen in Northtown by 12 percent.",
    "Die Stadt zahlte 40 Millionen Euro für die neue Brücke.",
]


def sentences(records):
    [text] = texts(records)
    return [text[start:end] for start, end in split_sentences(text)]


@pytest.mark.parametrize(
    ("name", "last"),
    [
        (
            "struck.html",
            [
                "The bridge cost 4 million euros, the auditor said.",
                "The mayor is under investigation.",
                "Flood deaths reached 12 last year.",
                "The lake holds 10⁶ litres.",
            ],
        ),
        ("footnote_mark.pdf", ["The number of flood deaths reached 12 last year."]),
        (
            "superscript.docx",
            ["The lake holds 10⁶ litres.", "The bridge cost 4 million euros.", "Shown."],
        ),
        (
            "moved.docx",
            [
                "The plant is closing, and the mine is not reopening in 2027.",
                "The bridge cost 40 million euros.",
            ],
        ),
        ("textbox.docx", ["The council met on Monday.", "Rents rose by 30 percent in two years."]),
        ("columns.pdf", COLUMNS),
        ("no_copy_aes.pdf", COLUMNS),
    ],
)
def test_the_sample_documents(name, last):
    opening = 3 if name == "struck.html" else 0
    assert sentences(case(f"documents/{name}"))[opening:] == last


def page(body, style=""):
    opening = "".join(f"<p>{OPENING} That was meeting {number}.</p>" for number in range(4))
    head = f"<head><meta charset=utf-8><style>{style}</style></head>"
    return f"<!doctype html><html>{head}<body><article>{opening}{body}</article></body></html>"


@pytest.mark.parametrize(
    ("markup", "seen"),
    [
        ("<strike><b>40</b></strike>4", "4"),
        ('<span style="color:red; TEXT-DECORATION: underline line-through">40</span>4', "4"),
        ('<span class="old">40</span>4', "4"),
        ('<span hidden>40</span><span style="display: none">0</span>4', "4"),
        ('4<span class="sr-only">0</span><!-- 0 -->', "4"),
        ('<span class="narrow">4</span><span class="tab open">0</span>', "40"),
        ('12<a href="#n3"><sup>3</sup></a>', "12"),
        ('12<sup class="reference"><a href="#c">[3]</a></sup><sup>[4]</sup>', "12"),
        ('12<a role="doc-noteref" href="#n3">3</a>', "12"),
        ("12<sup>3</sup>", "12³"),
        ('10<span class="up">-3</span> m<sup>2</sup>', "10⁻³ m²"),
        ("the 4<sup>th</sup> CO<sub>2</sub> 101<sub>2</sub>", "the 4th CO2 101₂"),
        ('4 on <time datetime="2026-03-05">5 March</time>', "4 on 5 March"),
    ],
)
def test_a_web_page(read, markup, seen):
    style = ".old { text-decoration: line-through } span.up{vertical-align:super}"
    style += "@media print { .a {color:red} .narrow {display:none} }"
    style += ".tab {display:none} .tab.open {display:inline}"
    content = page(f"<p>The auditor said that it was {markup} in all.</p>", style)
    assert sentences(read(content, "a.html"))[-1] == f"The auditor said that it was {seen} in all."


def test_an_article_that_a_script_would_show_is_read(read):
    assert OPENING in sentences(read(page("").replace("<article", "<article hidden"), "a.html"))


@pytest.mark.parametrize("tag", ["<font size=2>", "<b><span>", "<div>"])
def test_tags_that_are_left_open_lose_nothing(read, tag):
    items = [f"Item {n}: the council spent {n + 7} million on the bridge." for n in range(400)]
    body = "".join(f"{tag}{item}<br>\n" for item in items)
    content = f"<html><body><article><h1>Minutes</h1>\n{body}</article></body></html>"
    assert sentences(read(content, "a.html"))[-400:] == items


def test_a_page_that_lies_too_deep_for_its_parser_is_refused(read):
    with pytest.raises(InputError, match=r"a\.html, line \d+: .*too many tags are left open"):
        read(page("<font>It cost 4 million.<br>\n" * 3000), "a.html")


def run(text, look=""):
    return f'<w:r><w:rPr>{look}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def paragraph(*parts):
    return f"<w:p>{''.join(part if part.startswith('<') else run(part) for part in parts)}</w:p>"


def word_file(body, footnotes=""):
    document, content = docx.Document(), io.BytesIO()
    document.element.body[:0] = parse_xml(f"<w:body {NAMESPACES}>{body}</w:body>")
    document.styles.add_style("Draft", docx.enum.style.WD_STYLE_TYPE.CHARACTER).font.hidden = True
    aside = document.styles.add_style("Aside", docx.enum.style.WD_STYLE_TYPE.CHARACTER)
    aside.base_style = document.styles["Draft"]
    notes = f"<w:footnotes {NAMESPACES}>{footnotes}</w:footnotes>".encode()
    part = Part(PackURI("/word/footnotes.xml"), "application/xml", notes, document.part.package)
    document.part.relate_to(part, RELATIONSHIP_TYPE.FOOTNOTES)
    document.save(content)
    return content.getvalue()


BOX = f"<w:txbxContent>{paragraph('Rents rose.')}</w:txbxContent>"
BOTH_BOXES = f"<mc:Choice>{BOX}</mc:Choice><mc:Fallback>{BOX}</mc:Fallback>"
CELL = f"<w:tc>{paragraph('Rents rose.')}</w:tc>"


@pytest.mark.parametrize(
    ("body", "seen"),
    [
        (paragraph(run("40", "<w:dstrike/>"), run("4", '<w:strike w:val="0"/>')), "4"),
        (paragraph(run("40", '<w:rStyle w:val="Aside"/>'), "4"), "4"),
        (paragraph(run("4", '<w:rStyle w:val="Draft"/><w:vanish w:val="false"/>')), "4"),
        (paragraph("4", "<w:del><w:r><w:tab/><w:delText>0</w:delText></w:r></w:del>", "5"), "45"),
        (paragraph("<w:pPr><w:rPr><w:del/></w:rPr></w:pPr>", "It is ") + paragraph("4"), "It is 4"),
        (paragraph("CO", run("2", '<w:vertAlign w:val="subscript"/>')), "CO2"),
        (
            paragraph(
                "It ", f"<w:r><mc:AlternateContent>{BOTH_BOXES}</mc:AlternateContent></w:r>", "is."
            ),
            "It is.\n\nRents rose.",
        ),
        (paragraph("No.", f"<w:del><w:r><w:pict>{BOX}</w:pict></w:r></w:del>"), "No."),
        (
            f"<w:tbl><w:tr><w:trPr><w:del/></w:trPr>{CELL}</w:tr><w:tr>{CELL}</w:tr></w:tbl>",
            "Rents rose.",
        ),
    ],
    ids=range(9),
)
def test_a_word_file(body, seen):
    assert read_document(word_file(body), ".docx", "a.docx", None) == seen


def test_footnotes_follow_the_text_unless_their_marks_were_deleted(read):
    own_mark = '<w:r><w:footnoteReference w:customMarkFollows="1" w:id="1"/><w:t>3</w:t></w:r>'
    deleted = '<w:del><w:r><w:footnoteReference w:id="2"/></w:r></w:del>'
    notes = [paragraph("Police say ", run("40", "<w:strike/>"), "4."), paragraph("An old note.")]
    footnotes = "".join(f'<w:footnote w:id="{n}">{p}</w:footnote>' for n, p in enumerate(notes, 1))
    content = word_file(paragraph("It reached 12", own_mark, " in May.", deleted), footnotes)
    assert texts(read(content, "a.docx")) == ["It reached 12 in May.\n\nPolice say 4."]


def test_an_equation_is_counted(read, caplog):
    read(word_file(paragraph("It is ", "<m:oMath><m:r><m:t>4</m:t></m:r></m:oMath>")), "a.docx")
    assert "not read (1): equations" in caplog.text


@pytest.mark.parametrize(
    ("limit", "message"),
    [
        ("FREE_EXPANSION_BYTES", "unpacks to over 200 times its size"),
        ("MAX_MARKUP_BYTES", "more than the limit for a Word file"),
        ("MAX_MARKUP_MARKS", "more than the limit for a Word file"),
    ],
)
def test_a_word_file_that_expands_is_refused_before_it_is_parsed(read, monkeypatch, limit, message):
    content = word_file(paragraph("=" * 9_000_000) * 2)
    monkeypatch.setattr(limits, "MAX_MARKUP_MARKS", 10**9)
    monkeypatch.setattr(limits, limit, 1_000_000)
    monkeypatch.delattr(docx, "Document")
    with pytest.raises(InputError, match=message):
        read(content, "a.docx")


def pdf(*pages, password=None):
    """Each page is the operators of one text object, which starts near the top in 10-point type."""
    writer, content = pypdf.PdfWriter(), io.BytesIO()
    font = {"/Subtype": "/Type1", "/BaseFont": "/Helvetica", "/Encoding": "/WinAnsiEncoding"}
    font = DictionaryObject({NameObject(key): NameObject(value) for key, value in font.items()})
    for operators in pages:
        page, stream = writer.add_blank_page(595, 842), DecodedStreamObject()
        fonts = DictionaryObject({NameObject("/F"): font})
        page[NameObject("/Resources")] = DictionaryObject({NameObject("/Font"): fonts})
        stream.set_data(f"BT /F 10 Tf 12 TL 72 700 Td {operators} ET".encode("cp1252"))
        page.replace_contents(stream)
    if password:
        writer.encrypt(password)
    writer.write(content)
    return content.getvalue()


def shown(*lines):
    return " ".join(f"({line}) Tj T*" for line in lines)


def at(height, text, size=10):
    return f"/F {size} Tf 1 0 0 1 72 {height} Tm ({text}) Tj /F 10 Tf "


WAYS_TO_RAISE = [
    "/F 6 Tf 4 Ts ({}) Tj 0 Ts /F 10 Tf",
    "4 Ts ({}) Tj 0 Ts",
    "/F 6 Tf 0 3.5 Td ({}) Tj /F 10 Tf 0 -3.5 Td",
    "/F 6 Tf 0 6 Td ({}) Tj /F 10 Tf 0 -6 Td",
    ".6 0 0 .6 72 704 Tm ({}) Tj 1 0 0 1 72 700 Tm",
]


@pytest.mark.parametrize("way", WAYS_TO_RAISE)
@pytest.mark.parametrize(
    ("before", "mark", "seen"),
    [
        ("12", "3", "12"),
        ("2010", "11,12", "2010"),
        ("40%", "*", "40%"),
        ("10", "-6", "10⁻⁶"),
        ("4 km", "2", "4 km²"),
        ("the 4", "th", "the 4th"),
    ],
)
def test_raised_text_in_a_pdf(read, way, before, mark, seen):
    content = pdf(f"(It was {before}) Tj {way.format(mark)} ( in all.) Tj")
    assert texts(read(content, "a.pdf")) == [f"It was {seen} in all."]


@pytest.mark.parametrize(
    ("lines", "seen"),
    [
        (
            ["It ran for a 12-", "year term in 40-", "50 towns."],
            "It ran for a 12-year term in 40-50 towns.",
        ),
        (["A long-term plan is a long-", "term cost."], "A long-term plan is a long-term cost."),
        (
            ["It hit anti-", "EU and pre-", "and post-war homes."],
            "It hit anti-EU and pre- and post-war homes.",
        ),
        (["Die Stadt zahlte am", "3. März 40 Euro."], "Die Stadt zahlte am 3. März 40 Euro."),
        (["Costs", "The bridge cost 40 million euros."], None),
        (["Rents rose by a third", "Wages fell by a tenth"], None),
        (["It found this.", "1. Rents rose a lot", "2. Wages fell a bit"], None),
        (["ANN: It rose. And then we", "BOB: No, it did not."], None),
    ],
)
def test_the_ends_of_a_pdfs_lines(read, lines, seen):
    assert texts(read(pdf(shown(*lines)), "a.pdf")) == [seen or "\n".join(lines)]


def test_nothing_interrupts_a_sentence_that_runs_over_a_page(read):
    first = shown("The council met on Monday.", "It said that the bridge cost 40")
    first += at(90, "Police figures.", size=8)
    pages = [first, shown("Million Euro, and not more.")]
    pages = [
        f"{at(810, 'Annual report')} 1 0 0 1 72 700 Tm {body} {at(40, number)}"
        for number, body in enumerate(pages, 11)
    ]
    assert sentences(read(pdf(*pages), "a.pdf")) == [
        "The council met on Monday.",
        "It said that the bridge cost 40 Million Euro, and not more.",
        "Police figures.",
        "Annual report",
    ]


def test_a_pdf_that_needs_a_password_or_is_cut_off(read):
    with pytest.raises(InputError, match=r"a\.pdf needs a password"):
        read(pdf(shown("It rose."), password="secret"), "a.pdf")
    with pytest.raises(InputError, match=r"a\.pdf can't be read"):
        read((CASES / "documents/columns.pdf").read_bytes()[:700], "a.pdf")
