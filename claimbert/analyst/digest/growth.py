"""Whether a rumour is growing: its posts in the story's latest hours, against those before."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple

from claimbert.analyst.digest.records import Post
from claimbert.analyst.digest.reposts import without_edits
from claimbert.analyst.digest.settings import Settings

_LENGTHS = (24, 12, 6, 3, 1)  # of a period, in hours
_PERIODS_IN_A_STORY = 1.7  # at least, so that the earlier period is nearly whole


class Period(NamedTuple):
    """It holds the moments after `start`, up to and with `end`. Moments are compared as text."""

    start: str
    end: str


@dataclass(frozen=True)
class Periods:
    hours: int | None  # the length of each. None for undated posts, which go by their additions.
    latest: Period
    previous: Period | None  # None if the story has no earlier post


@dataclass(frozen=True)
class Growth:
    hours: int | None
    now: int  # posts in the latest period
    before: int | None

    @property
    def gain(self) -> int:
        return self.now - (self.before or 0)

    @property
    def is_growing(self) -> bool:
        return self.before is not None and self.now >= max(2, Settings.growing * self.before)


def periods_of(first: str, last: str, last_until: Callable[[str], str | None]) -> Periods:
    """For a story's first and last moments. `last_until` gives its last one up to some moment.

    The earlier period ends at a post, so that a gap between two exports is not taken for a lull.
    """
    age = (datetime.fromisoformat(last) - datetime.fromisoformat(first)) / timedelta(hours=1)
    hours = next((each for each in _LENGTHS if each * _PERIODS_IN_A_STORY <= age), _LENGTHS[-1])

    def ending(end: str) -> Period:
        start = datetime.fromisoformat(end) - timedelta(hours=hours)
        return Period(start.isoformat(" ", "microseconds"), end)

    latest = ending(last)
    end_of_previous = last_until(latest.start)
    return Periods(hours, latest, ending(end_of_previous) if end_of_previous else None)


def periods_among(posts: Iterable[Post]) -> Periods | None:
    """None if no post has a date."""
    dates = {post.date for post in posts if post.date}
    if not dates:
        return None

    def last_until(moment: str) -> str | None:
        return max((date for date in dates if date <= moment), default=None)

    return periods_of(min(dates), max(dates), last_until)


def growth_of(posts: list[Post], periods: Periods) -> Growth:
    def within(period: Period) -> int:
        dated = (post for post in posts if period.start < (post.date or "") <= period.end)
        return sum(post.copies for post in without_edits(dated))

    before = within(periods.previous) if periods.previous else None
    return Growth(periods.hours, within(periods.latest), before)
