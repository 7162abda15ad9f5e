"""Step 5, rank: by how worth checking a rumour is, and by how far it has spread."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from claimbert.analyst.digest.growth import Periods, growth_of
from claimbert.analyst.digest.records import Passage, Rumour
from claimbert.analyst.digest.reposts import Spread, spread_of
from claimbert.analyst.digest.sentences import is_cut_off
from claimbert.analyst.digest.settings import Settings

Sort = Literal["score", "spread", "growth"]


@dataclass(frozen=True)
class Rank:
    worthiness: float  # the chance that it is check-worthy
    worth: float  # the same, and a part of the chance that it is ordinary news
    worth_of_its_claims: float  # leaving out the wordings that make none, such as questions
    spread: Spread

    @property
    def spread_factor(self) -> float:
        """It grows slowly, so that a hoax seen once can outrank news that many repeat."""
        reach = self.spread.posts + Settings.repost_weight * math.sqrt(self.spread.reposts)
        return max(reach, 1) ** Settings.spread_exponent

    @property
    def score(self) -> float:
        return self.worth * self.spread_factor

    @property
    def is_listed(self) -> bool:
        """No spread makes up for there being nothing to check."""
        return self.worth_of_its_claims >= Settings.least_worth


def rank_of(rumour: Rumour) -> Rank:
    judged = _best_known(rumour.passages)
    claims = _best_known([each for each in rumour.passages if each.is_claim]) or judged
    wholeness = Settings.cut_off if all(is_cut_off(each.plain) for each in claims) else 1
    return Rank(
        worthiness=sum(each.worthiness for each in judged) / len(judged),
        worth=sum(each.merit for each in judged) / len(judged),
        worth_of_its_claims=wholeness * sum(each.merit for each in claims) / len(claims),
        spread=spread_of(rumour.posts),
    )


def ranked(
    rumours: Iterable[Rumour], sort: Sort = "score", periods: Periods | None = None
) -> list[Rumour]:
    """Those that are worth listing, best first. Growth is that between the `periods`."""
    ranks = {rumour: rank_of(rumour) for rumour in rumours}
    listed = [rumour for rumour, rank in ranks.items() if rank.is_listed]
    listed.sort(key=lambda rumour: -ranks[rumour].score)
    if sort == "spread":
        listed.sort(key=lambda rumour: -ranks[rumour].spread.posts)
    elif sort == "growth" and periods:
        listed.sort(key=lambda rumour: -growth_of(rumour.posts, periods).gain)
    return listed


def _best_known(passages: list[Passage]) -> list[Passage]:
    """Those that were read closely, if there are any."""
    return [each for each in passages if each.is_read_closely] or passages
