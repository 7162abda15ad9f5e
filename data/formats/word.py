"""Read a Word file as it looks with its changes accepted, with its text boxes and footnotes."""

import io
import logging
import re
import zipfile
from collections.abc import Iterator
from typing import Any, TypeAlias

import docx
from docx.oxml import parse_xml
from docx.oxml.ns import qn
from lxml import etree

from data import archives, limits
from data.formats.raised import lowered, raised

log = logging.getLogger(__name__)

Element: TypeAlias = Any  # of lxml, which has no public name for the type
Look = dict[str, str]  # a run's properties, such as {"strike": "true"}

_NAMESPACES = {
    "w": "http://schemas.openxmlformats.org/wordprocessingml/2006/main",
    "m": "http://schemas.openxmlformats.org/officeDocument/2006/math",
    "mc": "http://schemas.openxmlformats.org/markup-compatibility/2006",
}


def _path(expression: str) -> etree.XPath:
    return etree.XPath(expression, namespaces=_NAMESPACES)


# Word writes each text box twice: once for itself, and once for older programs.
_NOT_SHOWN = _path(".//mc:Fallback[../mc:Choice//w:p] | .//w:tr[w:trPr/w:del] | .//w:rt")
_TAKEN_OUT = (qn("w:del"), qn("w:moveFrom"))
_JOINS_THE_NEXT = _path("w:pPr/w:rPr[w:del or w:moveFrom]")  # its end was deleted
_NOT_READ = _path(".//m:oMath | .//w:altChunk | .//w:sym")
_NOTE_MARKS = {"footnote": qn("w:footnoteReference"), "endnote": qn("w:endnoteReference")}
_OFF = ("0", "false", "off")


def paragraphs(content: bytes, name: str) -> list[str]:
    """Those of the body, each followed by those of its text boxes, and then the notes."""
    if not zipfile.is_zipfile(io.BytesIO(content)):
        raise ValueError("it is cut off, or is no Word file")
    _check_size(content, name)
    document = docx.Document(io.BytesIO(content))
    styles = _Styles(document.styles.element)
    body = document.element
    _keep_what_shows(body, styles)
    notes = list(_notes(document, body))
    for note in notes:
        _keep_what_shows(note, styles)
    if unread := sum(len(_NOT_READ(part)) for part in (body, *notes)):
        log.warning("%s: not read (%d): equations, symbols and embedded files", name, unread)
    return [text for part in (body, *notes) for text in _texts(part, styles)]


def _check_size(content: bytes, name: str) -> None:
    """A zip's limits, and one on markup, of which each tag and attribute takes memory."""
    with archives.open_zip(io.BytesIO(content), name, len(content)) as archive:
        members = [each for each in archive.infolist() if each.filename.endswith((".xml", ".rels"))]
        if sum(member.file_size for member in members) > limits.MAX_MARKUP_BYTES:
            raise limits.too_much_markup(name)
        marks = sum(xml.count(b"<") + xml.count(b"=") for xml in map(archive.read, members))
        if marks > limits.MAX_MARKUP_MARKS:
            raise limits.too_much_markup(name)


class _Styles:
    """Tells how a run looks, from its paragraph's style, its own style and its own properties."""

    def __init__(self, root: Element) -> None:
        styles = {style.get(qn("w:styleId")): style for style in root.iter(qn("w:style"))}
        self.looks: dict[str | None, Look] = {}
        for name in filter(None, styles):
            lineage: list[str | None] = []
            ancestor = name
            while ancestor in styles and ancestor not in lineage:
                lineage.append(ancestor)
                ancestor = _properties(styles[ancestor]).get("basedOn")
            looks = (_properties(styles[each].find(qn("w:rPr"))) for each in reversed(lineage))
            self.looks[name] = {key: value for look in looks for key, value in look.items()}

    def look_of(self, run: Element) -> Look:
        own = _properties(run.find(qn("w:rPr")))
        paragraph = _paragraph_of(run)
        around = _properties(None if paragraph is None else paragraph.find(qn("w:pPr")))
        inherited = self.looks.get(around.get("pStyle"), {}) | self.looks.get(own.get("rStyle"), {})
        return inherited | own


def _properties(parent: Element | None) -> Look:
    children = () if parent is None else parent.iterchildren("{*}*")
    return {etree.QName(child).localname: child.get(qn("w:val"), "true") for child in children}


def _paragraph_of(run: Element) -> Element | None:
    return next(run.iterancestors(qn("w:p")), None)


def _keep_what_shows(part: Element, styles: _Styles) -> None:
    for element in _NOT_SHOWN(part):
        element.getparent().remove(element)
    for run in list(part.iter(qn("w:r"))):
        look = styles.look_of(run)
        is_gone = any(look.get(key, "off") not in _OFF for key in ("strike", "dstrike", "vanish"))
        if is_gone or list(run.iterancestors(_TAKEN_OUT)):
            run.getparent().remove(run)


def _notes(document: docx.document.Document, body: Element) -> Iterator[Element]:
    """The footnotes and endnotes whose marks are still in the text."""
    for kind, mark in _NOTE_MARKS.items():
        marked = {each.get(qn("w:id")) for each in body.iter(mark)}
        for relation in document.part.rels.values():
            if relation.reltype.endswith(f"/{kind}s"):
                notes = parse_xml(relation.target_part.blob)
                yield from (note for note in notes if note.get(qn("w:id")) in marked)


def _texts(part: Element, styles: _Styles) -> Iterator[str]:
    text = ""
    for paragraph in part.iter(qn("w:p")):
        runs = (run for run in paragraph.iter(qn("w:r")) if _paragraph_of(run) is paragraph)
        text += "".join(_text_of(run, styles) for run in runs)
        if not _JOINS_THE_NEXT(paragraph):
            yield re.sub(r" *\n(?=[a-z\d])", " ", text)  # a line that was broken in mid-sentence
            text = ""
    yield text


def _text_of(run: Element, styles: _Styles) -> str:
    look = styles.look_of(run)
    marks = run.iterchildren(*_NOTE_MARKS.values())
    if any(mark.get(qn("w:customMarkFollows"), "off") not in _OFF for mark in marks):
        return ""  # the run's text is the footnote's mark
    if look.get("vertAlign") == "superscript":
        return raised(run.text)
    return lowered(run.text) if look.get("vertAlign") == "subscript" else run.text
