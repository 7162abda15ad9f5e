"""Cut posts into passages: a short post whole, and speech or longer text by sentence."""

import itertools
from collections.abc import Iterable

from claimbert.analyst.digest.identity import hashed
from claimbert.analyst.digest.records import Passage, Place, Post
from claimbert.analyst.digest.sentences import has_words, sentence_spans, trimmed
from claimbert.analyst.digest.settings import Settings
from claimbert.models.comparer import spelling
from claimbert.models.text import plain


def places_in(post: Post) -> list[Place]:
    if post.is_typed:
        return [Place(post, 0, len(post.text))]
    if not post.is_speech:
        start, end = trimmed(post.text, 0, len(post.text))
        if end - start <= Settings.longest_whole_post:
            return [Place(post, start, end)]
    return sentences_in(post)


def sentences_in(post: Post) -> list[Place]:
    return [Place(post, start, end) for start, end in sentence_spans(post.text)]


def passages_in(posts: Iterable[Post]) -> list[Passage]:
    """Those that are long enough to say something."""
    passages = passages_at(itertools.chain.from_iterable(map(places_in, posts)))
    return [each for each in passages if is_long_enough(each)]


def passages_at(places: Iterable[Place]) -> list[Passage]:
    """Texts that differ only in case, punctuation, links or mentions are one passage."""
    by_spelling: dict[int, Passage] = {}
    for place in places:
        text = plain(place.text)
        if passage := by_spelling.get(key := spelling_key(text)):
            passage.places.append(place)
        else:
            by_spelling[key] = Passage(text, [place])
    return list(by_spelling.values())


def spelling_key(plain_text: str) -> int:
    return hashed(spelling(plain_text))


def is_long_enough(passage: Passage) -> bool:
    return has_words(passage.plain, Settings.least_words) or passage.places[0].post.is_typed
