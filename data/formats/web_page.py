"""Prepare a web page's tree so that it holds what a browser shows, and take its article."""

import re
from collections import Counter
from collections.abc import Callable

import trafilatura
from lxml import etree, html
from trafilatura.utils import decode_file

from data.errors import InputError
from data.formats.raised import lowered, raised

# libxml2's own limit. The older one in lxml for Windows has none, and would crawl through the page.
_DEEPEST_READ = 2048
_TOO_DEEP = "too many tags are left open"
_MOST_DEPTH = 100  # trafilatura stops, without a word, at an element that lies 256 deep
_INLINE = {
    "a",
    "b",
    "big",
    "em",
    "font",
    "i",
    "ins",
    "mark",
    "nobr",
    "small",
    "span",
    "strong",
    "u",
}
_CONTROL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")  # which no tree can hold
_END_OF_PAGE = re.compile(r"(?i)</(?:body|html)\s*>")  # a browser shows what follows it too

# What a browser, or a widely used style sheet, makes of a tag or a class.
_STYLES_OF_TAGS = dict.fromkeys(("del", "s", "strike"), "text-decoration:line-through")
_STYLES_OF_TAGS |= {"sup": "vertical-align:super", "sub": "vertical-align:sub"}
_STYLES_OF_CLASSES = dict.fromkeys(
    ("sr-only", "visually-hidden", "visuallyhidden", "screen-reader-text"), "display:none"
)
_STYLES_OF_CLASSES |= {"line-through": "text-decoration:line-through"}
_CLASS_RULE = re.compile(r"(?:^|(?<=\}))\s*[a-z]*\.([\w-]+)\s*\{([^{}]*)\}")
_MEDIA_RULE = re.compile(r"@media[^{}]*\{(?:[^{}]*\{[^{}]*\})*\s*\}")
_STRUCK = re.compile(r"text-decoration(?:-line)?:[^;]*line-through")
_HIDDEN = re.compile(r"display:none|(?<!-)visibility:hidden")
_NOTE_MARK = re.compile(r"[\[(]?(?:\d{1,3}|[a-z*†‡])[\])]?")


def paragraphs(content: bytes, name: str, encoding: str | None) -> list[str]:
    page = parsed(content, name, encoding)
    keep_what_shows(page)
    etree.strip_tags(page, "time")  # trafilatura would take it out of its sentence
    for link in page.xpath("//a[not(normalize-space())]"):  # it would take the paragraph too
        link.drop_tag()
    etree.strip_elements(page, "style", with_tail=False)
    etree.strip_attributes(page, "src", "srcset")  # a picture inside the page may be too long
    _flatten(page)
    prepared = html.tostring(page, encoding="unicode")
    return (trafilatura.extract(prepared, include_comments=False) or "").splitlines()


def parsed(content: bytes, name: str, encoding: str | None) -> html.HtmlElement:
    """The tree of the whole page, or an error. The parser alone would give a part of it."""
    source = content.decode(encoding) if encoding else decode_file(content)
    source = _END_OF_PAGE.sub("", _CONTROL.sub("", source))
    parser = html.HTMLParser(encoding="utf-8", huge_tree=True, remove_comments=True)
    page = html.document_fromstring(source.encode(), parser)
    for error in parser.error_log.filter_from_fatals():
        cause = _TOO_DEEP if "depth" in error.message else error.message.strip()
        raise _unreadable(name, error.line, cause)
    depth = 0
    for event, element in etree.iterwalk(page, ("start", "end")):
        depth += 1 if event == "start" else -1
        if depth > _DEEPEST_READ:
            raise _unreadable(name, element.sourceline, _TOO_DEEP)
    return page


def _unreadable(name: str, line: int, cause: str) -> InputError:
    remedy = "open it in a browser, and save it as text or PDF"
    return InputError(f"{name}, line {line}: the rest can't be read ({cause}); {remedy}")


def keep_what_shows(page: html.HtmlElement) -> None:
    """Drop what is struck out or hidden, and the marks of footnotes. Raise what is raised."""
    of_classes = _STYLES_OF_CLASSES | _class_styles(page)
    words_on_page = _words_in(page)
    for element in page.xpath("body//*"):
        style = _style(element, of_classes)
        # What holds most of a page is hidden only until a script shows it.
        is_hidden = _HIDDEN.search(style) and _words_in(element) < words_on_page / 2
        is_raised = "vertical-align:super" in style
        if is_hidden or _STRUCK.search(style) or _is_note_mark(element, is_raised):
            element.drop_tree()
        elif is_raised:
            _rewrite(element, raised)
        elif "vertical-align:sub" in style:
            _rewrite(element, lowered)


def _class_styles(page: html.HtmlElement) -> dict[str, str]:
    """The page's own rules for a single class, unless another rule may overrule one."""
    sheet = "".join(page.xpath("//style/text()"))
    mentions = Counter(re.findall(r"\.([\w-]+)", sheet))
    rules = _CLASS_RULE.findall(_MEDIA_RULE.sub("", re.sub(r"(?s)/\*.*?\*/", "", sheet)))
    return {name: style for name, style in rules if mentions[name] == 1}


def _style(element: html.HtmlElement, of_classes: dict[str, str]) -> str:
    """All that styles an element, in lower case and without spaces."""
    styles = [_STYLES_OF_TAGS.get(element.tag, ""), element.get("style", "")]
    if "display" not in styles[-1]:
        styles += [of_classes.get(name, "") for name in element.get("class", "").split()]
    if element.get("hidden") not in (None, "until-found"):
        styles.append("display:none")
    return "".join(";".join(styles).lower().split())


def _words_in(element: html.HtmlElement) -> int:
    texts = element.xpath(".//text()[not(parent::script or parent::style)]")
    return sum(len(text.split()) for text in texts)


def _is_note_mark(element: html.HtmlElement, is_raised: bool) -> bool:
    """A raised link such as ³ or [3], or a link that says that it leads to a footnote."""
    if is_raised:
        is_link = element.xpath("ancestor::a[@href] | descendant-or-self::a[@href]")
        text = element.text_content().strip()
        return text.startswith("[") or bool(is_link and _NOTE_MARK.match(text) and len(text) < 12)
    kinds = f"{element.get('role')} {element.get('class')}" if element.tag == "a" else ""
    is_to_a_note = re.search("(?i)noteref|footnote", kinds)
    return bool(is_to_a_note and _NOTE_MARK.fullmatch(element.text_content().strip()))


def _rewrite(element: html.HtmlElement, change: Callable[[str], str]) -> None:
    text = change(element.text_content())
    element.clear(keep_tail=True)
    element.tag, element.text = "span", text


def _flatten(page: html.HtmlElement) -> None:
    """Each tag that is left open holds all that follows it, so an old page can lie very deep."""
    for element in page.xpath("/*" * _MOST_DEPTH + "//*[*]"):
        if element.tag not in _INLINE:  # it started a line
            element.addprevious(html.Element("br"))
        element.drop_tag()
