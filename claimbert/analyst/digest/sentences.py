"""A post's sentences and words, without retweet marks, addressees, links and trailing tags."""

import itertools
import re
from collections.abc import Iterator

import regex

from tokenizer import split_sentences

Span = tuple[int, int]

_LINK = r"(?:https?://\S*|pic\.twitter\.com/\S+|\bh(?:t(?:t(?:ps?(?::/?)?)?)?)? ?(?:…|\.\.\.))"
_QUOTING = r"[\"“]?\b[RM]T:? ?@\w+:?|[\"“]@\w+:"  # what follows is someone else's post
_PLAIN_RETWEET = re.compile(r"\A(?:\s*RT @\w+:?)+")
_BREAK = re.compile(rf"(?={_QUOTING})|https?://\S++(?! [a-z])")
_LEAD = re.compile(
    rf"(?:\s|{_QUOTING}|{_LINK}|[.:,|]+(?!\d)|@\w+:|@\w+ (?=[@A-Z])|(?:\d\d?[-).]|[-–—•>*]+) )*"
)
_TRAILING = re.compile(rf"{_LINK}\W*|[-–—|:…]|\(?via")
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Line_Break=SA}]"  # SA: Thai and its neighbours
_LETTER = rf"[[\p{{L}}\p{{Nl}}\p{{No}}]--{_UNSPACED}]"
_VOWEL_SIGN = r"[\p{M}--[\u0300-\u036f\u20d0-\u20ff\p{Variation_Selector}]]"
_WORD = regex.compile(
    rf"\d+(?:[.,]\d+)*|{_LETTER}[{_LETTER}{_VOWEL_SIGN}]*(?:['’]t\b)?|({_UNSPACED}[\p{{M}}ー]*)+",
    regex.VERSION1,
)


def sentence_spans(text: str) -> Iterator[Span]:
    for start, end in split_sentences(text):
        breaks = (match.end() for match in _BREAK.finditer(text, start, end))
        spans = (trimmed(text, *span) for span in itertools.pairwise([start, *breaks, end]))
        yield from (span for span in spans if span[0] < span[1])


def trimmed(text: str, start: int, end: int) -> Span:
    """One tag may be a sentence's last word, and stays. So does the mark of a cut-off sentence."""
    start += len(lead[0]) if (lead := _LEAD.match(text, start, end)) else 0
    words = text[start:end].split()
    while len(words) > 1:
        before, last = words[-2:]
        follows_end = before[0] in "#@" or before[-1] in ".!?" or _TRAILING.fullmatch(before)
        is_extra = last[0] in "#@" and follows_end
        marks_a_cut = last == "…" and before[0] not in "#@" and not _TRAILING.fullmatch(before)
        if marks_a_cut or not (is_extra or _TRAILING.fullmatch(last)):
            break
        end = text.rindex(words.pop(), start, end)
    return start, start + len(text[start:end].rstrip().removesuffix(":"))


def without_links(sentence: str) -> str:
    """A link that was cut off with its post goes too."""
    return re.sub(r" ?(?:https?://\S+|\bht(?:t(?:ps?(?::/{0,2})?)?)? ?(?:…|\.\.\.)$)", "", sentence)


def is_quoted(text: str, end: int) -> bool:
    """Whether the passage that ends here holds, or follows, the mark of someone else's post."""
    return bool(re.search(_QUOTING, text[max(0, end - 500) : end]))


def is_cut_off(text: str) -> bool:
    return text.endswith(("…", "..."))


def is_one_whole_voice(text: str) -> bool:
    """Whether a post is neither cut off, nor a quotation with someone's comment beside it."""
    text = without_links(_PLAIN_RETWEET.sub("", text, 1)).rstrip()
    return not (is_cut_off(text) or re.search(_QUOTING, text))


def words_of(text: str) -> list[str]:
    """In a script without spaces, each two neighbouring characters stand in for a word."""
    words = []
    for match in _WORD.finditer(text.casefold()):
        words += [a + b for a, b in itertools.pairwise(match.captures(1))] or [match[0]]
    return words


def figures_in(text: str) -> frozenset[str]:
    return frozenset(figure.replace(",", "") for figure in re.findall(r"\d+(?:[.,]\d+)*", text))


def has_words(text: str, count: int) -> bool:
    """Whether it has at least so many. Most texts show that in their first few."""
    return len(words_of(text[:40])) >= count or len(words_of(text)) >= count
