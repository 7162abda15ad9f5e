"""`claimbert digest`: posts -> sentences -> claims -> the best entries, as one document."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.sax.saxutils import unescape

from claimbert.digest.cascade import cascade
from claimbert.digest.finding import Place, Sentence, claims_among, distinct_sentences
from claimbert.digest.grouping import MOST_COMPARED, SHORT_POST, Claim, Grouper, spread_factor
from claimbert.digest.matching import Matcher
from claimbert.digest.posts import Post, read_posts, shown_name, spread, web_address
from claimbert.digest.screening import Screen
from claimbert.digest.sentences import is_quoted, without_links
from claimbert.models import languages
from claimbert.models.classifier import Classifier
from claimbert.models.comparer import CONFLICT, ClaimComparer
from claimbert.models.detector import topic_for
from claimbert.models.loader import TrainedModel
from claimbert.output.terminal import bar
from claimbert.predicting.partial import Partial
from claimbert.predicting.rows import Job, Scorer
from data import Columns, read_records
from data.checked import read_checked
from data.errors import InputError
from tokenizer import split_sentences

FORMAT_VERSION = 1
LEAST_COMPARED = 5_000  # Embedding costs as much as scoring, so only the best claims get a vector.
CASCADE_FROM = 1_500_000  # characters, or about 15,000 short tweets
log = logging.getLogger(__name__)


def digest(
    files: list[str],
    columns: Columns,
    job: Job,
    partial: Partial | None,
    lists: list[str],
    checked_text_column: str | None,
    top: int,
    exhaustive: bool,
) -> dict[str, Any]:
    if not files:
        raise InputError("a digest needs some posts, or a --db that holds some")
    checked = [row for name in lists for row in read_checked(name, checked_text_column)]
    model, records = languages.choose_for_records(job.model or None, read_records(files, columns))
    scorer = Scorer(replace(job, model=model or languages.ENGLISH), partial)
    scorer.require_claims()
    rows = bar(records, "reading", unit=" rows")
    posts = read_posts((row, topic_for(row, job.topic, scorer.detector)) for row in rows)
    is_large = sum(len(post.text) for post in posts) >= CASCADE_FROM
    is_screened = is_large and not exhaustive and model in (None, languages.ENGLISH)
    share = languages.foreign_share([post.text for post in posts], languages.ready_for(model))
    model = languages.ready_for(model, share)
    pair, bi_encoder = languages.comparer_for(model)
    comparer = ClaimComparer.load(pair, bi_encoder, device=job.device, precision=job.precision)
    if is_screened:
        log.info("screening the posts with ready-tiny; --exhaustive would read them all closely")
        tiny = Classifier(TrainedModel("ready-tiny", "claim"), job.device, job.precision)
        claims, found = cascade(Screen(posts, tiny, partial), scorer, comparer, len(posts), top)
    else:
        claims, found = _read_all(posts, scorer, comparer, top)
    entries = list(map(entry, claims))
    if checked:
        leads = Matcher(checked, job.device, model).leads([each["text"] for each in entries])
        for each, lead in zip(entries, leads, strict=True):
            each["checked"] = lead and lead | {"url": web_address(lead)}
    return {
        "format_version": FORMAT_VERSION,
        "posts": len(posts),
        "found": found,
        "claims": entries,
        "files": list(map(shown_name, files)),
        "checked_against": ", ".join(Path(name).name for name in lists) or None,
    }


def _read_all(
    posts: list[Post], scorer: Scorer, comparer: ClaimComparer, top: int
) -> tuple[list[Claim], int]:
    sentences = claims_among(distinct_sentences(posts), scorer)
    sentences.sort(key=first_guess, reverse=True)
    compared = min(max(len(posts) // 2, LEAST_COMPARED), MOST_COMPARED)
    texts = [each.plain for each in sentences[:compared]]
    vectors = comparer._embed(bar(texts, "comparing", unit=" claims"))
    grouper = Grouper(sentences, vectors, comparer, len(posts), {})
    return grouper.entries(top), grouper.count_claims()


def first_guess(sentence: Sentence) -> float:
    return sentence.merit * spread_factor(*spread(place.post for place in sentence.places))


def entry(claim: Claim) -> dict[str, Any]:
    (worthiness, merit), own = claim.chances, _counted(claim)
    post, start, end = place = min(claim.wordings[0].places, key=_precedence)
    before, after = _context(place)
    why = f"check-worthiness {worthiness:.2f}"
    if merit - worthiness >= 0.005:
        why += f" + {merit - worthiness:.2f} for its value as plain news"
    if claim.newsworthiness != 1:
        why += f", × {claim.newsworthiness:.2f} for how newsworthy its subject is"
    if (factor := spread_factor(own["count"], own["reposts"])) > 1:
        why += f", × {factor:.2f} for appearing "
        why += "once" if own["count"] == 1 else f"{own['count']:,} times"
        if reposts := own["reposts"]:
            why += f", with {reposts:,} repost{'s' * (reposts > 1)}"
    dates = [p.date for post in claim.posts for p in (post, post.original or post) if p.date]
    related = [_counted(each) | {"relation": relation} for relation, each in claim.related]
    url = (post.original or post).url or post.url
    where = {"id": post.id, "start": start, "end": end, "url": url}
    return {
        "text": own["text"],
        "score": round(claim.score, 4),
        "why": why,
        "check_worthiness": round(worthiness, 4),
        **own,
        "first_seen": min(dates, default=None),
        "last_seen": max(dates, default=None),
        "post": where | {"speaker": post.speaker, "time": post.time},
        "before": before,
        "after": after,
        "related": sorted(related, key=lambda each: (each["relation"] != CONFLICT, -each["count"])),
    }


def _counted(claim: Claim) -> dict[str, Any]:
    """What an entry and a claim under it both have."""
    count, reposts = spread(claim.posts)
    places: dict[Post, Place] = {}
    for place in sorted((p for each in claim.wordings for p in each.places), key=_precedence):
        places.setdefault(place.post, place)
    originals = {p.id: p for p in (post.original for post in places) if p and p not in places}
    quoted = (unescape(p.text[at.start : at.end]).join(_context(at)) for p, at in places.items())
    headline, *others = map(_wording, claim.wordings)
    return {
        "text": headline["text"],
        "count": count,
        "reposts": reposts,
        "ids": [post.id for post in claim.posts],
        "wordings": sorted(others, key=lambda each: -each["count"]),
        "posts": [
            *(_post(post, unescape(post.text)) for post in originals.values()),
            *map(_post, places, quoted),
        ],
    }


def _precedence(place: Place) -> tuple[bool, bool, str]:
    """An original comes before a repost or a quotation of it, and else the earliest is first."""
    post, start, _ = place
    return post.is_repost, is_quoted(post.text, start), post.date or "9"


def _wording(sentence: Sentence) -> dict[str, Any]:
    post, start, end = min(sentence.places, key=_precedence)
    source = post.original or post
    text = unescape(without_links(post.text[start:end]))  # X writes &amp; for &
    count, _ = spread(place.post for place in sentence.places)
    url, date = source.url or post.url, source.date or post.date
    return {"text": text, "count": count, "url": url, "date": date}


def _post(post: Post, text: str) -> dict[str, Any]:
    kept = ("url", "date", "reposts", "is_repost", "speaker", "time")
    return {"id": post.id, "text": text, **{name: getattr(post, name) for name in kept}}


def _context(place: Place) -> tuple[str, str]:
    """The rest of the post or, of a long post or of speech, the neighbouring sentences."""
    post, start, end = place
    before, after = unescape(post.text[:start]), unescape(post.text[end:])
    if len(post.text) > SHORT_POST:
        before, after = before[-SHORT_POST:], after[:SHORT_POST]
        before = before[split_sentences(before)[-1][0] :] if before.strip() else ""
        after = after[: split_sentences(after)[0][1]] if after.strip() else ""
    before = f"{post.before} {before}".lstrip() if post.before else before
    return before, f"{after} {post.after}".rstrip() if post.after else after
