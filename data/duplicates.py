"""When two posts count as the same. Cleaning, labelling and every split go by this."""

import hashlib
import re
from collections.abc import Callable

Normalizer = Callable[[str, bool], str]  # `tokenizer.normalize_tweet`, which `data` can't import

_RETWEET_PREFIX = re.compile(r"\[RT\] ?:? ?\[MEN\] ?:? ?")


def duplicate_key(text: str, normalize: Normalizer) -> str:
    """What duplicates have in common: the normalised text, less case and a retweet's prefix.

    A hashtag's words count, since models read them. Links and mentions don't.
    """
    normalized = normalize(text, True)
    prefix = _RETWEET_PREFIX.match(normalized)
    return (normalized[prefix.end() if prefix else 0 :] or normalized).casefold()


def fingerprint(text: str | None) -> int:
    """A 64-bit hash that is the same in every run, or 0 for no text."""
    if not text:
        return 0
    digest = hashlib.blake2b(text.encode("utf-8", "surrogatepass"), digest_size=8).digest()
    return int.from_bytes(digest)
