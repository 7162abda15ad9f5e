"""`claimbert digest`: posts -> sentences -> claims -> groups -> the best entries."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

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
MOST_WORDINGS = 10  # shown for one claim
WHOLE_POST = 600  # characters; of a longer post, only the neighbouring sentences are shown
# Embedding costs as much as scoring, so only the best claims are compared by meaning: one for
# every two posts, within these bounds. The rest are grouped with their exact copies alone.
COMPARED = (5_000, 50_000)
# A sentence that starts so leans on another, and makes a poor headline.
_LEANS = re.compile(
    r"\W*(?:(?:and|but|so|now|well),? )?(?:that|this|these|those|it|they|he|she)\b(?! [a-z]+ (?:is|are|has|was|will)\b)",
    re.I,
)
_LEANING_PENALTY = 0.8
_LEAD = re.compile(r"(?:RT @\w+: ?)?(?:@\w+ (?=@|[A-Z]))*")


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
    groups = [[claims[n] for n in members] for members in group(texts, vectors)]
    groups = sorted(groups + [[claim] for claim in claims[compared:]], key=lambda g: -score_of(g))

    entries = [entry(each) for each in groups[:top]]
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


def find_claims(posts: list[Post], scorer: Scorer) -> list[Sentence]:
    """The distinct sentences that make a claim. Each is scored once, however often it appears."""
    distinct: dict[tuple[str, str | None], Sentence] = {}
    for post in tqdm(posts, "splitting", unit=" posts", disable=None, leave=False):
        for start, end in split_sentences(post.text):
            lead = _LEAD.match(post.text, start, end)
            text = plain(post.text[(start := lead.end() if lead else start) : end])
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
    return claims


def spread_of(wordings: list[Sentence]) -> tuple[int, int]:
    """Posts and reposts. Each retweet repeats its original's count, so a wording's highest counts."""
    posts = {id(place.post): place.post for each in wordings for place in each.places}
    sources = {
        id(p): p
        for p in (max((x.post for x in each.places), key=lambda p: p.reposts) for each in wordings)
    }
    return sum(post.copies for post in posts.values()), sum(
        post.reposts for post in sources.values()
    )


def spread_factor(count: int, reposts: int) -> float:
    """Ten times the posts add 0.5, and ten times the reposts 0.15."""
    return 1 + 0.5 * math.log10(count) + 0.15 * math.log10(1 + reposts)


def score_of(wordings: list[Sentence]) -> float:
    return wordings[0].merit * spread_factor(*spread_of(wordings))


def entry(wordings: list[Sentence]) -> dict[str, Any]:
    first, (count, reposts) = wordings[0], spread_of(wordings)
    posts = list(
        {id(place.post): place.post for each in wordings for place in each.places}.values()
    )
    # Show the original and not a retweet of it, if there is a choice, and else the earliest.
    post, start, end = min(
        first.places, key=lambda p: (p.post.text.startswith("RT @"), p.post.date or "9")
    )
    before, after = post.text[:start], post.text[end:]
    if len(post.text) > WHOLE_POST:
        before = before[split_sentences(before)[-1][0] :] if before.strip() else ""
        after = after[: split_sentences(after)[0][1]] if after.strip() else ""
    why = f"check-worthiness {first.worthiness:.2f}"
    why += f" × {_LEANING_PENALTY} as it leans on its context" * (first.merit < first.worthiness)
    if (factor := spread_factor(count, reposts)) > 1:
        why += f" × {factor:.2f} for appearing {'once' if count == 1 else f'{count:,} times'}"
        why += f", with {reposts:,} reposts" * (reposts > 0)
    dates = sorted(filter(None, (each.date for each in posts)))
    others = sorted(wordings[1:], key=lambda each: -len(each.places))[:MOST_WORDINGS]
    return {
        "text": post.text[start:end],
        "score": round(score_of(wordings), 4),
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
        "wordings": [{"text": each.text, "count": spread_of([each])[0]} for each in others],
    }
