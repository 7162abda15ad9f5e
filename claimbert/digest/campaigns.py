"""A spam campaign repeats one sentence with a few random words at its ends. Cut those off.

Its posts are then exact copies, which the models read once, and which count as one claim.
"""

import itertools
import re
from collections import Counter
from collections.abc import Iterator, Sequence

from claimbert.digest.posts import Post
from claimbert.digest.sentences import Span, sentence_spans

LEAST_VARIANTS, SAMPLE = 100, 20_000  # sentences
LEAST_CORE, MOST_ADDED = 8, 4  # words
_DOUBT = re.compile(
    r"(?i)\?|n['’]t|\b(?:no|not|nope|never|l(?:ies?|ying)|untrue|wrong|myths?)\b"
    r"|false|fake|hoax|debunk|den[iy]|rumou?r"
)


class Campaigns:
    def __init__(self, posts: Sequence[Post]) -> None:
        sample = (post.text for post in posts[:: len(posts) // SAMPLE + 1])
        texts = (text[start:end] for text in sample for start, end in sentence_spans(text))
        counts = Counter(
            tuple(words[lead : len(words) - added + lead])
            for words in map(str.split, set(itertools.islice(texts, 2 * SAMPLE)))
            for added in range(min(MOST_ADDED, len(words) - LEAST_CORE) + 1)
            for lead in range(added + 1)
        )
        cores = {run for run, count in counts.items() if count >= LEAST_VARIANTS}
        for run, count in counts.items():  # a word that often comes next belongs to the claim
            cores -= {part for part in (run[1:], run[:-1]) if 5 * count > counts[part]}
        found = sorted(map(" ".join, cores))
        shortest = (core for core in found if sum(other in core for other in found) == 1)
        self._cores = [re.compile(rf"(?<!\w){re.escape(core)}(?!\w)") for core in shortest]

    def spans(self, text: str) -> Iterator[Span]:
        """The text's sentences. A campaign's is cut to its core, unless the rest doubts it."""
        for start, end in sentence_spans(text):
            if match := next(filter(None, (c.search(text, start, end) for c in self._cores)), None):
                rest = text[start : match.start()] + text[match.end() : end]
                if len(rest.split()) <= MOST_ADDED and not _DOUBT.search(rest):
                    start, end = match.span()
            yield start, end
