"""A large digest: spend the larger models only on the sentences that can reach the page.

`ready-tiny` draws up a shortlist, which is scored and grouped as a small file would be. Then each
leading claim calls back the discarded sentences that share its words, so that its count is whole,
and all is grouped again. That goes on for a few rounds, or until no claim asks for more.
"""

import numpy as np

from claimbert.digest.finding import LEAST_MERIT, Sentence, add_places, claims_among
from claimbert.digest.grouping import MOST_COMPARED, Claim, Grouper, Verdicts
from claimbert.digest.screening import Screen
from claimbert.models.comparer import ClaimComparer
from claimbert.models.text import chunks
from claimbert.output.terminal import bar
from claimbert.predicting.rows import Scorer

SHORTLIST, SHORTLIST_PER_ENTRY = 3000, 100  # sentences
SPARE_ENTRIES = 10  # they may rise onto the page once their posts are counted
CALLED_PER_ENTRY, CALLED_PER_WORDING = 30, 5  # sentences that a claim calls back
MOST_ROUNDS = 4


def cascade(
    screen: Screen, scorer: Scorer, comparer: ClaimComparer, posts: int, top: int
) -> tuple[list[Claim], int]:
    """The best entries, and an estimate of the number of claims."""
    distinct: dict[str, Sentence] = {}
    sentences: list[Sentence] = []
    verdicts: Verdicts = {}
    vectors, unread = comparer._embed([]), np.ones(len(screen.merits), bool)
    wanted = screen.shortlist(min(SHORTLIST + SHORTLIST_PER_ENTRY * top, MOST_COMPARED))
    for rounds_left in reversed(range(MOST_ROUNDS)):
        unread[wanted] = False
        new = claims_among(add_places(screen.places(wanted), distinct), scorer)
        sentences += new
        texts = bar([each.plain for each in new], "comparing", unit=" claims")
        vectors = np.concatenate([vectors, comparer._embed(texts)])
        grouper = Grouper(sentences, vectors, comparer, posts, verdicts)
        entries = grouper.entries(top + SPARE_ENTRIES)
        claims = [*entries, *(each for entry in entries[:top] for _, each in entry.related)]
        wanted = []
        headlines = chunks((each.wordings[0].text for each in claims if rounds_left), 256)
        neighbours = (near for some in headlines for near in screen.near(some))
        for claim, near in zip(claims, neighbours, strict=False):
            most = CALLED_PER_ENTRY * (claim in entries) + CALLED_PER_WORDING * len(claim.wordings)
            wanted += [number for number in near[:most] if unread[number]]
        if not wanted:
            break
    return entries[:top], grouper.count_claims() + int((screen.merits[unread] >= LEAST_MERIT).sum())
