"""Join the lines of printed pages into paragraphs, in which no sentence is cut or interrupted."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise
from statistics import median_low

from data.formats.speech import HEADING, SPEAKER

_STOP = re.compile(r"[.!?…。！？؟।][\"'”’»)\]]*$")
_LIST_ITEM = re.compile(r"[•‣▪●○◦\x7f\uf0b7]|[-–*] |\(?(?:\d{1,2}|[a-z])[.)] ")
_PAGE_NUMBER = re.compile(
    r"(?i)\W*(?:page |p\. ?)?(?:\d{1,4}|[ivx]{1,5})(?: ?(?:of|/) ?\d+)?[ –—|-]*"
)
_WORD = re.compile(r"[^\W\d_]+(?:-[^\W\d_]+)*")
_BROKEN_WORD = re.compile(r"(?<![\w-])([\w-]*\w)[-\u2010]$")
_NO_SPACES = re.compile(r"[\u3000-\u9fff\uff00-\uffef]{2}")  # Chinese and Japanese


@dataclass(frozen=True)
class Line:
    text: str
    height: float  # above the foot of the page
    size: float  # of its type
    in_margin: bool  # near the top or the foot of the page


Page = list[Line]


def as_paragraphs(pages: list[Page]) -> list[str]:
    """The body, and then what would interrupt it: footnotes, and each running head once."""
    lines = [line for page in pages for line in page]
    if not lines:
        return []
    body_size = median_low(line.size for line in lines for _ in line.text.split())
    words = _whole_words(lines)
    outer = [_outer_lines(page) for page in pages]
    repeats = Counter(form for each in outer for form in set(map(_form, each)))
    numbers = {line for each in outer for line in each if _PAGE_NUMBER.fullmatch(line.text)}
    body: list[Line] = []
    notes: list[Line] = []
    heads: list[Line] = []
    for page, candidates in zip(pages, outer, strict=True):
        running = [line for line in candidates if repeats[_form(line)] > 1 or line in numbers]
        rest = [line for line in page if line not in running]
        footnotes = _footnotes(rest, body_size)
        body += [line for line in rest if line not in footnotes]
        notes += footnotes
        heads += running
    if len(numbers) > 1:  # one alone may be a figure
        heads = [line for line in heads if line not in numbers]
    each_once = dict.fromkeys(line.text for line in heads)
    return [*_joined(body, words), *_joined(notes, words), *each_once]


def _whole_words(lines: list[Line]) -> set[str]:
    """Those that the document has somewhere on one line."""
    text = "\n".join(line.text for line in lines).lower()
    return set(_WORD.findall(re.sub(r"\b\w+[-\u2010\xad]\n\w+", " ", text)))


def _outer_lines(page: Page) -> list[Line]:
    """The lines in the margin, at the very top or foot, that stand apart from the others."""
    heights = sorted({line.height for line in page})
    if len(heights) < 2:
        return []
    gaps = {heights[0]: heights[1] - heights[0], heights[-1]: heights[-1] - heights[-2]}
    return [line for line in page if line.in_margin and gaps.get(line.height, 0) > 1.7 * line.size]


def _form(line: Line) -> tuple[str, int]:
    """What a running head has in common on every page: all but the page's number."""
    return re.sub(r"^\d+ | \d+(?: ?(?:of|/) ?\d+)?$", "", line.text), round(line.height)


def _footnotes(page: Page, body_size: float) -> list[Line]:
    """The lines in small type that lie below all the others."""
    lowest = min((line.height for line in page if line.size > 0.92 * body_size), default=None)
    return [line for line in page if lowest is not None and line.height < lowest]


def _joined(lines: list[Line], words: set[str]) -> list[str]:
    return [_paragraph([line.text for line in block], words) for block in _blocks(lines)]


def _paragraph(lines: list[str], words: set[str]) -> str:
    """A line break stays where the writer made one, as in a list or a table."""
    is_prose = any(_STOP.search(word) for line in lines for word in line.split())
    is_list = sum(bool(_LIST_ITEM.match(line)) for line in lines) > 1  # one may be "3. März"
    parts = []
    for at, (line, following) in enumerate(pairwise(lines)):
        width = max(map(len, lines[max(0, at - 2) : at + 3]))
        starts_item = is_list and _LIST_ITEM.match(following)
        wraps = is_prose and not starts_item and _wraps(line, following, width)
        if wraps or _goes_on(line, following):
            parts.append(_with_gap(line, following, words))
        else:
            parts.append(f"{line}\n")
    return "".join([*parts, lines[-1]])


def _blocks(lines: list[Line]) -> list[list[Line]]:
    """Runs of lines in one size of type, with no more than the usual space between them."""
    drops = ((above.height - line.height) / (line.size or 1) for above, line in pairwise(lines))
    steps = sorted(drop for drop in drops if drop > 0)
    usual_step = steps[len(steps) // 4] if steps else 0  # many lines may be whole paragraphs
    blocks = [[line] for line in lines[:1]]
    for above, line in pairwise(lines):
        is_resized = abs(above.size - line.size) > 0.1 * line.size
        is_apart = above.height - line.height > 1.3 * max(usual_step, 1.1) * line.size
        if (is_resized or is_apart) and not _goes_on(above.text, line.text):
            blocks.append([])
        blocks[-1].append(line)
    return blocks


def _goes_on(text: str, following: str) -> bool:
    """Whether the words alone show that a sentence runs on."""
    if _STOP.search(text) or _LIST_ITEM.match(following):
        return False
    return following[0].islower() or text.endswith((",", "\xad")) or bool(_BROKEN_WORD.search(text))


def _wraps(text: str, following: str, width: int) -> bool:
    """Whether a line ended only because the next word had no room on it."""
    starts_turn = SPEAKER.match(following) or HEADING.match(following) or HEADING.match(text)
    if starts_turn or _STOP.search(text):
        return False
    return len(text) + len(following.split()[0]) >= 0.7 * width


def _with_gap(text: str, following: str, words: set[str]) -> str:
    """A line, ending as it must for the next one to follow it."""
    if text.endswith("\xad") or _NO_SPACES.fullmatch(text[-1] + following[0]):
        return text.removesuffix("\xad")
    if not (broken := _BROKEN_WORD.search(text)):
        return f"{text} "
    start, end = broken[1].lower(), re.split(r"\W", following)[0]
    if end in ("and", "or", "und", "oder"):  # "pre- and post-war"
        return f"{text} "
    if start + end in words:
        return text[:-1]
    has_own_hyphen = not (start.isalpha() and end.isalpha() and end.islower())  # "12-year"
    is_compound = f"{start}-{end}" in words or {start, end} <= words
    return text if has_own_hyphen or is_compound else text[:-1]
