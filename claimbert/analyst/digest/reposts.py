"""Count how far some posts have spread, without counting one original's reposts twice.

Exports give each retweet its original's count of reposts. So retweets are tied to their original
first: by the id that they name, or else by their text.
"""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

from claimbert.analyst.digest.identity import checksum
from claimbert.analyst.digest.records import Post

RETWEET = re.compile(r"\s*RT @(\w+):? ")
_CHANGED_BY_RETWEETING = re.compile(r"(?<!\S)\S*(?:…|\.\.\.)\s*$|https?:\S*|&amp;|\W")
_OPENING = 30  # letters of a text, which a retweet never cuts


class Spread(NamedTuple):
    posts: int
    reposts: int  # as the platform counts them, whether or not the export holds them


class _Retweeted(NamedTuple):
    """What a retweet shows of its original."""

    id: str | None
    handle: str
    letters: str


def spread_of(posts: Iterable[Post]) -> Spread:
    """The posts have been through `tie_to_originals`."""
    copies: dict[Hashable, int] = {}
    reposts: dict[Hashable, int] = {}
    for post in posts:
        copies[_through_edits(post)] = post.copies
        original = post.original or post
        if count := max(post.reposts, original.reposts):
            key = original.original_key or _through_edits(original)
            reposts[key] = max(reposts.get(key, 0), count)
    return Spread(sum(copies.values()), sum(reposts.values()))


def without_edits(posts: Iterable[Post]) -> list[Post]:
    """A post that was edited is there once, in its last version."""
    return list({_through_edits(post): post for post in posts}.values())


def tie_to_originals(posts: Sequence[Post]) -> None:
    """Give each repost its `original_key`, and its `original` if that is among the posts."""
    retweets: dict[_Retweeted, list[Post]] = defaultdict(list)
    for post in posts:
        if post.is_repost:
            lead = RETWEET.match(post.text)
            handle, text = (lead[1], post.text[lead.end() :]) if lead else ("", post.text)
            retweets[_Retweeted(post.original_id, handle, _letters(text))].append(post)
    if not retweets:
        return

    originals = [post for post in posts if not post.is_repost]
    by_id = {post.id: post for post in originals}
    by_text = sorted((_letters(post.text), at) for at, post in enumerate(originals))
    for retweeted, its_retweets in retweets.items():
        if retweeted.id:
            original = by_id.get(retweeted.id)
        else:
            rivals = [originals[at] for at in _starting_with(retweeted.letters, by_text)]
            original = _likeliest(rivals, retweeted.handle, its_retweets[0].reposts)
        key = retweeted.id or (retweeted.handle.casefold(), retweeted.letters[:_OPENING])
        for post in its_retweets:
            post.original = original or post.original
            post.original_key = key
            if post.original and not original:  # the export told of it within the retweet
                post.original.original_key = retweeted.id


def original_within(retweet: Post, date: str | None = None) -> Post:
    """The original as a retweet from X's API tells of it."""
    id, text = str(retweet.original_id), RETWEET.sub("", retweet.text, 1)
    return Post(id, text, retweet.topic, date=date, url=f"https://x.com/i/status/{id}")


def _through_edits(post: Post) -> Hashable:
    """The same for a post before and after an edit."""
    return (post.id, post.url) if post.url else post


def _letters(text: str) -> str:
    """What a retweet keeps of a text: its links change, and its last word may be cut short."""
    return _CHANGED_BY_RETWEETING.sub("", text).casefold()


def _starting_with(letters: str, by_text: list[tuple[str, int]]) -> list[int]:
    """A short text can't have been cut, so it has to be the whole."""
    if not letters:
        return []
    beyond = letters + ("\U0010ffff" if len(letters) >= _OPENING else "\0")
    first, end = bisect_left(by_text, (letters,)), bisect_left(by_text, (beyond,))
    return [at for _, at in by_text[first:end]]


def _likeliest(rivals: list[Post], handle: str, reposts: int) -> Post | None:
    """Of the posts that start as a retweet of `handle` does, the one that it retweets."""

    def is_by_handle(post: Post) -> bool:
        spellings = (handle, handle.casefold(), f"@{handle}", f"@{handle.casefold()}")
        return any(post.author_checksum == checksum(name, post.text) for name in spellings)

    def is_possible(post: Post) -> bool:
        is_unsigned = not (handle and post.author_checksum)
        return is_unsigned or post.reposts == reposts > 0 or is_by_handle(post)

    def unlikeliness(post: Post) -> tuple[bool, int]:
        return not is_by_handle(post), abs(post.reposts - reposts)

    return min(filter(is_possible, rivals), key=unlikeliness, default=None)
