"""Find the sentences in raw text, as offsets into it.

Each gap between two words is judged from the word before, the word after and the line breaks
between. A decimal or a link has no gap inside it, so it can't be cut. The word lists are English.
"""

import itertools
import re
import string
from collections.abc import Iterator

import regex

from tokenizer import version_1
from tokenizer.normalizer import LINK, VERSION, check_version

Span = tuple[int, int]

_OPENERS = "\"'“‘«([{¿¡*_"
_CLOSERS = "\"'”’»)]}」』）*_"
_FIRM_STOPS = "。｡！？؟۔।॥։።፧။។"  # Chinese, Japanese, Arabic, Urdu, Hindi and other scripts
# These lead up to something, so they end no sentence.
_LEADING_ABBREVIATION = regex.compile(
    r"Mr|Mrs|Ms|Dr|Prof|Sen|Rep|Gov|Gen|Col|Lt|Sgt|Capt|Rev|Hon|Pres|Mt"
    r"|(?i:mrs?|dr|prof|vs?|e\.g|i\.e|eg|ie|cf|viz|approx|incl|esp)"
)
# These may end one too, as may initials and dotted forms such as U.S., a.m. and Ph.D.
_OTHER_ABBREVIATION = regex.compile(
    r"\p{Lu}|\p{L}{1,2}(?:\.\p{L})+|Co|Ave|Blvd|Calif|Fla|Mon|Tues?|Wed|Thur?s?|Fri"
    r"|(?i:etc|al|inc|ltd|corp|bros|jr|sr|st|dept|govt|univ|ft|lbs?|oz|hrs?"
    r"|jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec)"
)
# These are abbreviations only before a number: "No. 5", but "He said no. Then he left."
_NUMBER_ABBREVIATION = regex.compile(r"Nos?|Art|(?i:figs?|vol|pp?|sec|ch|para|est|ca?)")
# Words that have a capital only when they open a sentence.
_OPENING_WORD = regex.compile(
    r"(?:The|An?|Th(?:is|at|ese|ose|ere|en|ey|eir)|It|Its|I|He|She|We|You|His|Her|Our|My|Your"
    r"|But|And|So|Yet|If|In|On|At|As|For|After|However|Now|No|Not|Some|Many|Most|All|Please"
    r"|Wh(?:at|en|ere|y|o|ile)|How|Is|Are|Do|Does|Did)(?![\w.\-])"
)
_JOINING_WORD = regex.compile(r"the|an?|of|to|in|on|for|and|or|with|by|from|that|at|as|.*,")
_LIST_MARKER = regex.compile(r"[-*•‣▪–—>]|•.*|\(?(?:\d{1,2}|[a-z]|[ivx]{1,4})[.)]|\d{1,2}/\d{0,2}")
_WRAPPED_LINE = 60  # a line this long has probably run into the margin

# A word ends at a space, or where a sentence plainly ends without one: 好。好 or "done.The next".
_WORD = re.compile(  # re, because its idea of a space is the same as str.strip's
    rf"""[^\s.!?{_FIRM_STOPS}]++[.!?]*+(?!\S) | \S+?(?: (?!\S)
    | (?<=[{_FIRM_STOPS}]) [{_FIRM_STOPS}{re.escape(_CLOSERS)}]*+
    | (?<=[\u3040-\u9fff][!?]) (?=[\u3040-\u9fff])
    | (?<=[a-z]{{2}}[.!?]) (?={_OPENING_WORD.pattern}\ ) )""",
    re.VERBOSE,
)
_CITATION = (  # [4], [2, 7], [a], [citation needed], (Lund 12), (Lund et al., 2019), or raised
    r"\[(?:\d[\d,–\- ]{0,20}|[a-z]|note\ \d+|citation\ needed)\]|[⁰¹²³⁴-⁹]"
    r"|\((?:(?:[A-Z][\w’'\-]{1,30}|et\ al\.|and|&),?\ ){1,5}\d[\d,:p.–\- ]{0,20}\)"
)
_CITED_WORD = re.compile(
    rf"(?:{_WORD.pattern})(?:(?:\ (?:{_CITATION})++){{1,9}}+[.,;]?(?!\S))?", re.VERBOSE
)
_CITATIONS_AT_END = regex.compile(rf"(?r)(?: ?(?:{_CITATION}))++")
# An omission from a quotation, and abbreviations that are also words or may end a sentence.
_DOUBTFUL_STOP = regex.compile(
    r"\W*[\[(](?:\.\.\.|…)[\])][^\w.!?]*"
    r"|\W*(?i:co|ave|blvd|rd|assn|intl|misc|mfg|yrs?|mos|mins?|tel|ext|eds|ibid|pt)\.\W*"
)
_NUMBERED = regex.compile(r"(\(?)(\d{1,2}|[a-z])(\.\)|[.)])")
_LINE_BREAK = regex.compile(r"\r\n|[\n\r\x85\u2028]")
_TAG = regex.compile(r"[#@]\w+|[:;]-?[DPp]\b")
_CLAUSE = re.compile(r"(?=\S)[^.,;]*+[.,;]*+")


def split_sentences(text: str, *, version: int = VERSION) -> list[Span]:
    """The start and end of each sentence. Together they hold all of `text` but its spaces."""
    sentences: list[Span] = []
    link = version_1.LINK_1 if check_version(version) == 1 else LINK
    for start, end in _cut(text, version):
        # Links, tags and emoji after the full stop belong with what they comment on.
        if sentences and not any(map(str.isalnum, _TAG.sub("", link.sub("", text[start:end])))):
            start = sentences.pop()[0]
        sentences.append((start, end))
    return sentences


def split_at_punctuation(text: str) -> list[Span]:
    """Cut after every full stop, comma and semicolon, as Baker 2022 does, even in `3.5`."""
    return [(m.start(), m.start() + len(m[0].rstrip())) for m in _CLAUSE.finditer(text)]


def _cut(text: str, version: int) -> Iterator[Span]:
    start = line_start = len(text) - len(text.lstrip())
    marked = version > 1  # version 1 knew neither citations nor lists within a line
    next_marker = None
    words = (_CITED_WORD if marked else _WORD).finditer(text, start)
    for word, following in itertools.pairwise(words):
        gap = text[word.end() : following.start()]
        if gap == " " and word[0][-1].isalpha() and following[0][0].isalpha() and not next_marker:
            continue  # most gaps are of this kind, and no rule below ends a sentence at one
        line_breaks = len(_LINE_BREAK.findall(gap))
        last = _less_marks(word[0], following[0]) if marked else word[0]
        opens = word.start() in (start, line_start)
        if line_breaks > 1 or "\u2029" in gap:  # a new paragraph
            ends_here, next_marker = True, None
        elif line_breaks:
            ends_here = _ends_line(last, following[0], word.end() - line_start)
            ends_here = ends_here or (marked and bool(_NUMBERED.fullmatch(following[0])))
            next_marker = None
        elif marked and opens and (marker := _NUMBERED.fullmatch(word[0])):
            ends_here, next_marker = False, _marker_after(marker)
        elif opens and _LIST_MARKER.fullmatch(word[0]):
            ends_here = False
        elif marked and _starts_item(word[0], following, next_marker):
            ends_here = True
        else:
            ends_here = _ends_sentence(last, following[0])
        if ends_here:
            yield start, word.end()
            start = following.start()
        if line_breaks:
            line_start = following.start()
    if start < (end := len(text.rstrip())):
        yield start, end


def _less_marks(word: str, following: str) -> str:
    """The word without its citations, and without a stop that doesn't end the sentence here."""
    if word[-1].isalpha():
        return word
    if citations := _CITATIONS_AT_END.match(word):
        word = word[: citations.start()]
    if word.endswith(("..", "…")) or word == ".":  # after a pause, the capital of "I" says nothing
        return "" if following in ("I", "I'm", "I’m") else word
    doubtful = len(word) < 20 and _DOUBTFUL_STOP.fullmatch(word)
    return "" if doubtful and not _OPENING_WORD.match(following.lstrip(_OPENERS)) else word


def _marker_after(marker: regex.Match[str]) -> str:
    before, count, after = marker.groups()
    return f"{before}{int(count) + 1 if count.isdigit() else chr(ord(count) + 1)}{after}"


def _starts_item(word: str, following: re.Match[str], next_marker: str | None) -> bool:
    """Whether `following` marks an item of a list within a line: "Why: 1. Tolls rose 2. ..."."""
    if following[0] == next_marker or (word[-1] == ":" and following[0] in ("1.", "1)", "1.)")):
        is_last = not following.string[following.end() : following.end() + 2].strip()
        return not is_last and (word[-1] == "," or not _JOINING_WORD.fullmatch(word))
    return following[0].startswith("•")


def _ends_sentence(word: str, following: str) -> bool:
    bare = word.rstrip(_CLOSERS)
    following = following.lstrip(_OPENERS)
    if bare.endswith(tuple(_FIRM_STOPS)):
        return True
    if not bare.endswith((".", "!", "?", "…")):
        return False
    if bare.endswith(("..", "…")) or bare == ".":  # a pause, or a stop set apart
        return following[:1].isupper()
    if bare != word and following[:1].islower():  # "Why?" she asked.
        return False
    if not bare.endswith("."):
        return True
    stem = bare[:-1].lstrip(_OPENERS).rpartition("-")[2]  # anti-U.S.
    if _LEADING_ABBREVIATION.fullmatch(stem):
        return False
    if _OTHER_ABBREVIATION.fullmatch(stem):
        return bool(_OPENING_WORD.match(following))
    # A capital is not asked for, since many posts have none.
    return not (following[:1].isdigit() and _NUMBER_ABBREVIATION.fullmatch(stem))


def _ends_line(word: str, following: str, line_length: int) -> bool:
    """Whether a line break ends a sentence, as in a list or a post, or only wraps it."""
    if _LIST_MARKER.fullmatch(following):
        return True
    if word.rstrip(_CLOSERS).endswith((".", "!", "?", "…", *_FIRM_STOPS)):
        return _ends_sentence(word, following)
    if following[0].islower() or _JOINING_WORD.fullmatch(word):
        return False
    prose = following[0].isalnum() or following[0] in string.punctuation + _OPENERS
    return line_length < _WRAPPED_LINE or not prose or bool(_OPENING_WORD.match(following))
