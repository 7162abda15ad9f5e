"""Find the distinct sentences that make a claim. Each is scored once, however often it appears."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from claimbert.digest.campaigns import Campaigns
from claimbert.digest.posts import Post
from claimbert.digest.sentences import words_of
from claimbert.models.classifier import NOTHING_FOUND
from claimbert.models.comparer import spelling
from claimbert.models.text import CHUNK, chunks, plain
from claimbert.output.terminal import Steps, bar
from claimbert.predicting.rows import Scorer
from data.records import Row

LEAST_WORDS = 3
ROUTINE_WORTH = 0.4  # of a check-worthy claim's
LEAST_MERIT = 0.15  # under it, a claim is as trivial as "the results are online"


class Place(NamedTuple):
    post: Post
    start: int
    end: int


@dataclass(slots=True, eq=False)
class Sentence:
    """One wording, and everywhere that it appears."""

    plain: str
    places: list[Place] = field(default_factory=list)
    worthiness: float = 0.0  # the chance that it is check-worthy
    routine: float = 0.0  # that it is ordinary news
    fragment: float = 0.0  # that it is a claim which can't stand alone

    @property
    def text(self) -> str:
        post, start, end = self.places[0]
        return post.text[start:end]

    @property
    def merit(self) -> float:
        return self.worthiness + ROUTINE_WORTH * self.routine

    def leads_into(self, other: "Sentence") -> bool:
        """Whether it is the other, after a lead-in of up to two words, such as "Wow,"."""
        return any(words_of(self.plain)[n:] == words_of(other.plain) for n in range(3))


def distinct_sentences(posts: list[Post]) -> list[Sentence]:
    spans = Campaigns(posts).spans
    return add_places((Place(p, *at) for p in bar(posts, "splitting") for at in spans(p.text)), {})


def add_places(places: Iterable[Place], distinct: dict[str, Sentence]) -> list[Sentence]:
    """Add each to its sentence in `distinct`, and return the sentences that are new there."""
    known = len(distinct)
    for place in places:
        text = plain(place.post.text[place.start : place.end])
        if len(words_of(text)) >= LEAST_WORDS:
            distinct.setdefault(spelling(text), Sentence(text)).places.append(place)
    return list(distinct.values())[known:]


def claims_among(sentences: list[Sentence], scorer: Scorer, steps: Steps = bar) -> list[Sentence]:
    """Fragments are among them: a cut-off retweet heads no entry, but counts for its claim."""
    inputs = [
        (sentence, topic)
        for sentence in sentences
        for topic in dict.fromkeys(place.post.topic for place in sentence.places)
    ]
    for chunk in chunks(steps(inputs, "scoring"), CHUNK):
        results = scorer.score([(sentence.text, topic) for sentence, topic in chunk])
        for (sentence, _), result in zip(chunk, results, strict=True):
            _note(sentence, result, scorer)
    return [each for each in sentences if each.merit >= LEAST_MERIT or each.fragment >= 0.4]


def _note(sentence: Sentence, result: Row, scorer: Scorer) -> None:
    """Under several topics, a sentence keeps its best result."""
    is_claim = result["prediction"] not in (None, *NOTHING_FOUND)
    if is_claim and scorer.rank(result) >= sentence.worthiness:
        sentence.worthiness = scorer.rank(result)
        sentence.routine = result.get("p_routine", 0)
        sentence.fragment = result.get("p_fragment", 0)
