"""A large digest: spend the larger models only on the sentences that can reach the page.

`ready-tiny` draws up a shortlist, which is scored and grouped as a small file would be. Then each
leading claim calls back the discarded sentences that share its words, so that its count is whole,
and all is grouped again. That goes on until no claim asks for more.
"""

from collections import Counter

import numpy as np

from claimbert.digest.finding import LEAST_MERIT, Sentence, add_places, claims_among
from claimbert.digest.grouping import Claim, Grouper
from claimbert.digest.screening import Screen, ngrams
from claimbert.models.comparer import ClaimComparer
from claimbert.output.terminal import bar
from claimbert.predicting.rows import Scorer

SHORTLIST, SHORTLIST_PER_ENTRY = 3000, 100  # sentences
SPARE_ENTRIES = 20  # they may rise onto the page once their posts are counted
CALLED_BACK, CALLED_BACK_PER_WORDING = 30, 3
CAMPAIGN = 100  # wordings
MOST_ROUNDS = 8


def cascade(
    screen: Screen, scorer: Scorer, comparer: ClaimComparer, posts: int, top: int
) -> tuple[list[Claim], int]:
    """The best entries, and an estimate of the number of claims."""
    distinct: dict[str, Sentence] = {}
    sentences: list[Sentence] = []
    vectors, unread = comparer._embed([]), np.ones(len(screen.merits), bool)
    wanted = screen.shortlist(SHORTLIST + SHORTLIST_PER_ENTRY * top)
    for rounds_left in reversed(range(MOST_ROUNDS)):
        unread[wanted] = False
        new = claims_among(add_places(screen.places(wanted), distinct), scorer)
        sentences += new
        texts = bar([each.plain for each in new], "comparing", unit=" claims")
        vectors = np.concatenate([vectors, comparer._embed(texts)])
        grouper = Grouper(sentences, vectors, comparer, posts)
        entries = grouper.entries(top + SPARE_ENTRIES)
        claims = [*entries, *(each for entry in entries[:top] for _, each in entry.related)]
        before, wanted = unread.sum(), []
        neighbours = screen.near([each.wordings[0].text for each in claims]) if rounds_left else []
        for claim, near in zip(claims, neighbours, strict=False):
            if copies := _near_copies(claim, [n for n in near if unread[n]], screen):
                claim.wordings[0].places += screen.places(copies)
                unread[copies] = False
            most = CALLED_BACK + CALLED_BACK_PER_WORDING * len(claim.wordings)
            wanted += near[:most]
        wanted = [number for number in wanted if unread[number]]
        if not wanted and unread.sum() == before:
            break
    return entries[:top], grouper.count_claims() + int((screen.merits[unread] >= LEAST_MERIT).sum())


def _near_copies(claim: Claim, near: list[int], screen: Screen) -> list[int]:
    """Of a campaign, the sentences that hold nothing which the comparer has not already accepted.

    They have the phrases that its wordings share, and no token that all of those lack. So a copy
    that adds "not", or swaps two figures, is still read.
    """
    if len(claim.wordings) < CAMPAIGN:
        return []
    read = screen.encode(each.text for each in claim.wordings)
    phrases = Counter(phrase for ids in read for phrase in ngrams(ids, 2))
    shared = {phrase for phrase, count in phrases.items() if count >= 0.9 * len(read)}
    if 2 * len(shared) < len(read[0]):  # it is news that people put in words of their own
        return []
    tokens, ids = set().union(*read), screen.ids
    return [n for n in near if tokens.issuperset(ids(n)) and shared <= ngrams(ids(n), 2)]
