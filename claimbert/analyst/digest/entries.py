"""Write rumours as the digest's JSON, whose keys docs/digest.md describes."""

import dataclasses
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from xml.sax.saxutils import unescape  # X writes &amp; for &

from claimbert.analyst.digest.growth import Growth
from claimbert.analyst.digest.ranking import Rank, rank_of
from claimbert.analyst.digest.records import (
    Check,
    Match,
    Passage,
    Place,
    Post,
    Rumour,
    Side,
    posts_of,
)
from claimbert.analyst.digest.reposts import spread_of, without_edits
from claimbert.analyst.digest.sentences import is_quoted, without_links
from claimbert.analyst.digest.sides import is_denial, versions_among
from data.records import Row
from tokenizer import split_sentences

FORMAT_VERSION = 1
_CONTEXT = 600  # characters of a post that are shown whole around a passage


def entry(rumour: Rumour, with_check: bool) -> Row:
    passing_on = rumour.on_side(Side.PASSES_ON)
    posts = posts_of(passing_on)
    place = _first_place(rumour.headline)
    before, after = _context(place)
    rank = rank_of(rumour)
    related = [
        _counted(version) | {"relation": "related"}
        for version in versions_among(rumour.on_side(Side.DIFFERS))
    ]
    if denials := rumour.on_side(Side.DENIES):
        timeline = _timeline(posts_of(denials))
        related.insert(0, _counted(denials) | {"relation": "conflict", "timeline": timeline})
    written = {
        **_counted(passing_on),
        "total": rank.spread.posts,
        "score": round(rank.score, 4),
        "why": _why(rank),
        "check_worthiness": round(rank.worthiness, 4),
        **_dates(posts),
        "timeline": _timeline(posts),
        "post": {
            "id": place.post.id,
            "start": place.start,
            "end": place.end,
            "url": _link(place.post),
            "speaker": place.post.speaker,
            "time": place.post.time,
        },
        "earliest": _earliest(passing_on),
        "before": before,
        "after": after,
        "related": related,
    }
    if with_check:
        written["checked"] = _match(rumour.matches[0]) if rumour.matches else None
    return written


def growth(measured: Growth) -> Row:
    return dataclasses.asdict(measured) | {"is_growing": measured.is_growing}


def wording_of(passage: Passage) -> str:
    """As an entry shows it."""
    return unescape(without_links(_first_place(passage).text))


def circulating(rumours: Iterable[Rumour]) -> list[Row]:
    """Each check whose rumour some posts pass on, the most repeated first."""
    repeating: dict[Check, list[Passage]] = defaultdict(list)
    for rumour in rumours:
        for match in rumour.matches:
            asserting = (each for each in rumour.passages if each.side != Side.DENIES)
            repeating[match.check] += [each for each in asserting if not is_denial(each)]

    rows = []
    for check, passages in repeating.items():
        if posts := [post for post in posts_of(passages) if not post.is_typed]:
            posts.sort(key=lambda post: (post.date or "9", post.id))
            example = max(passages, key=lambda each: (each.typicality, each.plain))
            spread = spread_of(posts)
            rows.append(
                {
                    **dataclasses.asdict(check),
                    "count": spread.posts,
                    "reposts": spread.reposts,
                    "ids": [post.id for post in posts],
                    **_dates(posts),
                    "example": _wording(example),
                }
            )
    return sorted(rows, key=lambda row: (-row["count"], row["text"]))


def _counted(passages: Sequence[Passage]) -> Row:
    """What an entry and a claim under it both have. The first passage heads them."""
    places: dict[Post, Place] = {}
    for place in sorted((place for each in passages for place in each.places), key=_precedence):
        if not place.post.is_typed:
            places.setdefault(place.post, place)
    originals = {post.original.id: post.original for post in places if post.original}
    headline, *others = map(_wording, passages)
    spread = spread_of(places)
    return {
        "text": headline["text"],
        "count": spread.posts,
        "reposts": spread.reposts,
        "ids": [post.id for post in places],
        "wordings": sorted(others, key=lambda wording: -wording["count"]),
        "posts": [
            *(
                _post(post, unescape(post.text))
                for post in originals.values()
                if post not in places
            ),
            *(_post(post, unescape(at.text).join(_context(at))) for post, at in places.items()),
        ],
    }


def _earliest(passages: Sequence[Passage]) -> Row | None:
    """The earliest post here, if every one has a date."""
    places = [place for each in passages for place in each.places if not place.post.is_typed]
    if not (places and all(place.post.date for place in places)):
        return None
    place = min(places, key=lambda place: (place.post.date, place.post.is_repost))
    return _post(place.post, unescape(without_links(place.text)))


def _why(rank: Rank) -> str:
    why = f"check-worthiness {rank.worthiness:.2f}"
    if rank.worth - rank.worthiness >= 0.005:
        why += f" + {rank.worth - rank.worthiness:.2f} for its value as plain news"
    if rank.spread_factor > 1:
        posts, reposts = rank.spread
        why += f", × {rank.spread_factor:.2f} for appearing "
        why += "once" if posts == 1 else f"{posts:,} times"
        if reposts:
            why += f", with {reposts:,} repost{'s' * (reposts > 1)}"
    return why


def _match(match: Match) -> Row:
    ours = {"score": match.score, "relation": match.relation, "is_denial": match.is_denial}
    return dataclasses.asdict(match.check) | ours


def _wording(passage: Passage) -> Row:
    place = _first_place(passage)
    original = place.post.original or place.post
    return {
        "text": wording_of(passage),
        "count": spread_of(posts_of([passage])).posts,
        "url": _link(place.post),
        "date": original.date or place.post.date,
    }


def _post(post: Post, text: str) -> Row:
    return {
        **({"number": post.number} if post.number else {}),
        "id": post.id,
        "source": post.source,
        "text": text,
        "url": post.url,
        "date": post.date,
        "reposts": post.reposts,
        "is_repost": post.is_repost,
        "speaker": post.speaker,
        "time": post.time,
    }


def _dates(posts: list[Post]) -> Row:
    originals = [post.original for post in posts if post.original]
    dates = [post.date for post in posts + originals if post.date]
    return {"first_seen": min(dates, default=None), "last_seen": max(dates, default=None)}


def _timeline(posts: list[Post]) -> dict[str, int]:
    """The number of posts in each hour that has any."""
    hours: Counter[str] = Counter()
    for post in without_edits(posts):
        if (moment := post.moment or post.date) and post.copies:
            hours[moment[: len("2026-03-25 22")]] += post.copies
    return dict(sorted(hours.items()))


def _link(post: Post) -> str | None:
    return (post.original or post).url or post.url


def _first_place(passage: Passage) -> Place:
    return min(passage.places, key=_precedence)


def _precedence(place: Place) -> tuple[bool, bool, bool, str]:
    """The user's own words, then an original before a repost or a quotation, then the earliest."""
    post = place.post
    return not post.is_typed, post.is_repost, is_quoted(post.text, place.end), post.date or "9"


def _context(place: Place) -> tuple[str, str]:
    """The rest of the post or, of a long post or of speech, the neighbouring sentences."""
    post, start, end = place
    if len(post.text) <= _CONTEXT:
        before, after = post.text[:start], post.text[end:]
    else:
        before, after = post.text[max(start - _CONTEXT, 0) : start], post.text[end : end + _CONTEXT]
        before = before[split_sentences(before)[-1][0] :] if before.strip() else ""
        after = after[: split_sentences(after)[0][1]] if after.strip() else ""
    before, after = unescape(before), unescape(after)
    if post.before:
        before = f"{post.before} {before}"
    if post.after:
        after = f"{after} {post.after}"
    return before, after
