"""Find the sentences in raw text, as offsets into it.

Each gap between two words is judged from the word before, the word after and the line breaks
between. A decimal or a link has no gap inside it, so it can't be cut. The word lists are English.
"""

import itertools
import re
import string
from collections.abc import Iterator

import regex

from tokenizer.normalizer import LINK

Span = tuple[int, int]

_OPENERS = "\"'“‘«([{¿¡*_"
_CLOSERS = "\"'”’»)]}」』）*_"
_FIRM_STOPS = "。！？؟।"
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
    rf"""\S+?(?: (?!\S)
    | (?<=[{_FIRM_STOPS}]) [{_FIRM_STOPS}{re.escape(_CLOSERS)}]*+
    | (?<=[a-z]{{2}}[.!?]) (?={_OPENING_WORD.pattern}\ ) )""",
    re.VERBOSE,
)
_LINE_BREAK = regex.compile(r"\r\n|[\n\r\x85\u2028]")
_TAG = regex.compile(r"[#@]\w+|[:;]-?[DPp]\b")
_CLAUSE = re.compile(r"(?=\S)[^.,;]*+[.,;]*+")


def split_sentences(text: str) -> list[Span]:
    """The start and end of each sentence. Together they hold all of `text` but its spaces."""
    sentences: list[Span] = []
    for start, end in _cut(text):
        # Links, tags and emoji after the full stop belong with what they comment on.
        if sentences and not any(map(str.isalnum, _TAG.sub("", LINK.sub("", text[start:end])))):
            start = sentences.pop()[0]
        sentences.append((start, end))
    return sentences


def split_at_punctuation(text: str) -> list[Span]:
    """Cut after every full stop, comma and semicolon, as Baker's thesis does, even in `3.5`."""
    return [(m.start(), m.start() + len(m[0].rstrip())) for m in _CLAUSE.finditer(text)]


def _cut(text: str) -> Iterator[Span]:
    start = line_start = len(text) - len(text.lstrip())
    for word, following in itertools.pairwise(_WORD.finditer(text, start)):
        gap = text[word.end() : following.start()]
        line_breaks = len(_LINE_BREAK.findall(gap))
        if line_breaks > 1 or "\u2029" in gap:  # a new paragraph
            ends_here = True
        elif line_breaks:
            ends_here = _ends_line(word[0], following[0], word.end() - line_start)
        elif word.start() in (start, line_start) and _LIST_MARKER.fullmatch(word[0]):
            ends_here = False
        else:
            ends_here = _ends_sentence(word[0], following[0])
        if ends_here:
            yield start, word.end()
            start = following.start()
        if line_breaks:
            line_start = following.start()
    if start < (end := len(text.rstrip())):
        yield start, end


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
