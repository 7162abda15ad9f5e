"""`claimbert digest`: posts -> sentences -> claims -> groups -> the best entries."""

import heapq
import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from xml.sax.saxutils import unescape

from numpy.typing import NDArray
from tqdm import tqdm

from claimbert.digest.grouping import group
from claimbert.digest.matching import STRONG, Matcher
from claimbert.digest.posts import Post, read_posts, web_address
from claimbert.digest.wording import plain, words_of
from claimbert.models.classifier import NOTHING_FOUND
from claimbert.models.detector import topic_for
from claimbert.models.embedder import Embedder
from claimbert.models.text import CHUNK, chunks
from claimbert.predicting.partial import Partial
from claimbert.predicting.rows import Job, Scorer
from data import Record
from data.records import Row
from tokenizer import split_sentences

FORMAT_VERSION = 1
LEAST_WORDS = 3
LEAST_WORTHINESS = 0.15  # under it, a claim is as trivial as "the results are online"
MOST_WORDINGS = 10  # shown for one claim
WHOLE_POST = 600  # characters; of a longer post, only the neighbouring sentences are shown
# Embedding costs as much as scoring, so only the best claims are compared by meaning: one for
# every two posts, within these bounds. The rest are grouped with their exact copies alone.
COMPARED = (5_000, 50_000)
# A sentence that starts so leans on another, and makes a poor headline.
_LEANS = re.compile(
    r"\W*(?:(?:and|but|so|now|well),? )?(?:that|this|these|those|it|they|he|she)\b"
    r"(?! [a-z]+ (?:is|are|has|was|will)\b)",
    re.I,
)
_LEANING_PENALTY = 0.8
# So that one story doesn't fill the page, a claim loses for each entry above it that is this close.
_RELATED, _RELATED_PENALTY = 0.6, 0.85
_VARIED = 100  # the top entries, which alone count as being above
# What surrounds a claim and is no part of it: a retweet's prefix, a list's mark, links and tags.
_LEAD = re.compile(r"(?:RT @\w+: ?)?(?:@\w+ (?=@|[A-Z]))*(?:(?:\d\d?[-).]|[-•>*]+) )?")
_WORD = re.compile(r"\S+")
_TRAILING = re.compile(r"https?://\S+|pic\.twitter\.com/\S+|[-–—|]")


class Place(NamedTuple):
    post: Post
    start: int
    end: int


@dataclass(slots=True)
class Sentence:
    """One wording, and everywhere that it appears."""

    plain: str
    places: list[Place] = field(default_factory=list)
    worthiness: float = 0.0

    @property
    def text(self) -> str:
        post, start, end = self.places[0]
        return post.text[start:end]

    @property
    def merit(self) -> float:
        return self.worthiness * (_LEANING_PENALTY if _LEANS.match(self.plain) else 1)


def digest(
    records: Iterable[Record],
    job: Job,
    partial: Partial | None,
    checked: list[Row] | None,
    top: int,
) -> dict[str, Any]:
    scorer = Scorer(job, partial)
    scorer.require_claims()
    rows = tqdm(records, "reading", unit=" rows", disable=None, leave=False)
    posts = read_posts((row, topic_for(row, job.topic, scorer.detector)) for row in rows)
    claims = sorted(find_claims(posts, scorer), key=lambda claim: -score_of([claim]))

    embedder = Embedder.load(device=job.device, precision=job.precision)
    compared = min(max(len(posts) // 2, COMPARED[0]), COMPARED[1])
    texts = [claim.plain for claim in claims[:compared]]
    vectors = embedder.embed(tqdm(texts, "comparing", unit=" claims", disable=None, leave=False))
    numbers = group(texts, vectors) + [[n] for n in range(len(texts), len(claims))]
    groups = {members[0]: [claims[n] for n in members] for members in numbers}

    entries = [entry(groups[first], related) for first, related in rank(groups, vectors, top)]
    if checked:
        matcher = Matcher(checked, Embedder.load(device=job.device))  # fp32, as its cache is
        for each, [match] in zip(
            entries, matcher.nearest([e["text"] for e in entries], 1), strict=True
        ):
            each["checked"] = (
                match | {"url": web_address(match)} if match["score"] >= STRONG else None
            )
    return {
        "format_version": FORMAT_VERSION,
        "posts": len(posts),
        "found": len(groups),
        "claims": entries,
    }


def rank(
    groups: dict[int, list[Sentence]], vectors: NDArray[Any], top: int
) -> Iterator[tuple[int, int]]:
    """The keys of the best groups, each with the number of related ones above it."""
    scores = {first: score_of(each) for first, each in groups.items()}
    queue = sorted((-score, first, 0) for first, score in scores.items())  # and thus a heap
    chosen: list[int] = []
    while queue and top:
        _, first, related = heapq.heappop(queue)
        compared = first < len(vectors)
        now = int((vectors[chosen[:_VARIED]] @ vectors[first] >= _RELATED).sum()) if compared else 0
        if now > related:
            heapq.heappush(queue, (-scores[first] * _RELATED_PENALTY**now, first, now))
        else:
            chosen += [first] * compared
            top -= 1
            yield first, related


def trimmed(text: str, start: int, end: int) -> tuple[int, int]:
    """A sentence's span without its lead and its tail. One tag may be its last word, and stays."""
    start += len(lead[0]) if (lead := _LEAD.match(text, start, end)) else 0
    words = list(_WORD.finditer(text, start, end))
    while len(words) > 1:
        before, last = words[-2][0], words[-1][0]
        is_extra = last[0] in "#@" and (
            before[0] in "#@"
            or before[-1] in ".!?"
            or before == "via"
            or _TRAILING.fullmatch(before)
        )
        if not (is_extra or last == "via" or _TRAILING.fullmatch(last)):
            break
        words.pop()
    return start, words[-1].end() if words else end


def find_claims(posts: list[Post], scorer: Scorer) -> list[Sentence]:
    """The distinct sentences that make a claim. Each is scored once, however often it appears."""
    distinct: dict[tuple[str, str | None], Sentence] = {}
    for post in tqdm(posts, "splitting", unit=" posts", disable=None, leave=False):
        for span in split_sentences(post.text):
            start, end = trimmed(post.text, *span)
            text = plain(post.text[start:end])
            if len(words_of(text)) >= LEAST_WORDS:
                sentence = distinct.setdefault(
                    (text.casefold().rstrip(" .!"), post.topic), Sentence(text)
                )
                sentence.places.append(Place(post, start, end))

    claims = []
    for chunk in chunks(
        tqdm(distinct.values(), "scoring", unit=" sentences", disable=None, leave=False), CHUNK
    ):
        results = scorer.score([(each.text, each.places[0].post.topic) for each in chunk])
        for sentence, result in zip(chunk, results, strict=True):
            if result["prediction"] not in (None, *NOTHING_FOUND):
                sentence.worthiness = scorer.rank(result)
                claims.append(sentence)
    return [claim for claim in claims if claim.worthiness >= LEAST_WORTHINESS]


def posts_of(wordings: list[Sentence]) -> list[Post]:
    return list(dict.fromkeys(place.post for each in wordings for place in each.places))


def spread_of(wordings: list[Sentence]) -> tuple[int, int]:
    """Posts and reposts. A retweet repeats its original's count, so a wording's highest counts."""
    sources = {max(posts_of([each]), key=lambda post: post.reposts) for each in wordings}
    return sum(post.copies for post in posts_of(wordings)), sum(post.reposts for post in sources)


def spread_factor(count: int, reposts: int) -> float:
    """Ten times the posts add 0.5, and ten times the reposts 0.15."""
    return 1 + 0.5 * math.log10(count) + 0.15 * math.log10(1 + reposts)


def score_of(wordings: list[Sentence]) -> float:
    return wordings[0].merit * spread_factor(*spread_of(wordings))


def entry(wordings: list[Sentence], related: int) -> dict[str, Any]:
    first, (count, reposts) = wordings[0], spread_of(wordings)
    posts = posts_of(wordings)
    # Show the original and not a retweet of it, if there is a choice, and else the earliest.
    post, start, end = min(
        first.places, key=lambda p: (p.post.text.startswith("RT @"), p.post.date or "9")
    )
    before, after = unescape(post.text[:start]), unescape(post.text[end:])
    if len(post.text) > WHOLE_POST:
        before = before[split_sentences(before)[-1][0] :] if before.strip() else ""
        after = after[: split_sentences(after)[0][1]] if after.strip() else ""
    why = f"check-worthiness {first.worthiness:.2f}"
    why += f" × {_LEANING_PENALTY} as it leans on its context" * (first.merit < first.worthiness)
    if (factor := spread_factor(count, reposts)) > 1:
        why += f" × {factor:.2f} for appearing {'once' if count == 1 else f'{count:,} times'}"
        why += f", with {reposts:,} reposts" * (reposts > 0)
    penalty = _RELATED_PENALTY**related
    why += f" × {penalty:.2f} as it is close to {related} above" * (related > 0)
    dates = sorted(filter(None, (each.date for each in posts)))
    others = sorted(wordings[1:], key=lambda each: -len(each.places))[:MOST_WORDINGS]
    return {
        "text": unescape(post.text[start:end]),  # X writes &amp; for &
        "score": round(score_of(wordings) * penalty, 4),
        "why": why,
        "check_worthiness": round(first.worthiness, 4),
        "count": count,
        "reposts": reposts,
        "first_seen": dates[0] if dates else None,
        "last_seen": dates[-1] if dates else None,
        "ids": [each.id for each in posts],
        "post": {
            "id": post.id,
            "start": start,
            "end": end,
            "url": post.url,
            "speaker": post.speaker,
            "time": post.time,
        },
        "before": f"{post.before} {before}".lstrip() if post.before else before,
        "after": f"{after} {post.after}".rstrip() if post.after else after,
        "wordings": [
            {"text": unescape(each.text), "count": spread_of([each])[0]} for each in others
        ],
    }
