"""Which of a database's rumours are new, and how each is growing."""

import functools
import itertools
import sqlite3
from collections import Counter
from datetime import date, timedelta

from claimbert.analyst.digest.growth import Growth, Period, Periods, periods_of
from claimbert.analyst.digest.settings import Settings
from claimbert.analyst.store.database import Database

_NO_END = "9999"


def end_of(day: date | str) -> str:
    """Moments are compared as text, so "2026-03-01 24" comes after every moment of that day."""
    return f"{day} 24"


class Movement:
    """As of the latest additions, or else of a `day`.

    If it is asked `of_few` rumours, it counts the posts of each, and not all those of a period.
    """

    def __init__(self, database: Database, day: date | None = None, of_few: bool = False) -> None:
        self._database, self._day, self._of_few = database, day, of_few
        query = "SELECT * FROM additions WHERE last_moment IS NOT NULL ORDER BY number DESC"
        self._additions = database.rows(query)  # of files that brought posts, the latest first
        self._periods = self._periods_of_day(day) if day else self._latest_periods()
        self._posts_in = functools.cache(self._count_posts)

    @property
    def now(self) -> Counter[int]:
        """Each rumour's posts in the latest period."""
        return self._posts_in(self._periods.latest, None)

    def growth_of(self, rumour: int) -> Growth:
        periods = self._periods
        only = rumour if self._of_few else None
        before = self._posts_in(periods.previous, only)[rumour] if periods.previous else None
        return Growth(periods.hours, self._posts_in(periods.latest, only)[rumour], before)

    def is_new(self, first_post: int, first_moment: str) -> bool:
        """For a rumour's first post to be added, and its earliest moment."""
        if self._day:
            return first_moment > self._periods.latest.start
        return first_post > self.last_old_post

    @functools.cached_property
    def last_old_post(self) -> int:
        """Those after it are the latest addition's. Exports of the same hours count as one."""
        for later, earlier in itertools.pairwise(self._additions):
            if not self._are_of_same_hours(later, earlier):
                return int(later["after_post"])
        return int(self._additions[-1]["after_post"]) if self._additions else 0

    def _are_of_same_hours(self, later: sqlite3.Row, earlier: sqlite3.Row) -> bool:
        """They end on one day, and the later does not just carry on where the earlier ended."""
        end = earlier["last_moment"]
        if not (later["is_dated"] and earlier["is_dated"]) or later["last_moment"][:10] != end[:10]:
            return False
        query = "SELECT total(moment > ?) < ? * count(*) FROM posts WHERE addition = ?"
        return bool(self._database.cell(query, end, Settings.carrying_on, later["number"]))

    def _latest_periods(self) -> Periods:
        if self._additions and self._additions[0]["is_dated"]:
            last = max(each["last_moment"] for each in self._additions if each["is_dated"])
            first = self._database.cell("SELECT min(moment) FROM posts") or last
            query = "SELECT max(moment) FROM posts WHERE moment <= ?"
            return periods_of(first, last, functools.partial(self._database.cell, query))
        # Without dates, each of the last two additions is a period.
        earlier_ends = sorted(each["last_moment"] for each in self._additions[1:])
        start, end = ["", "", *earlier_ends][-2:]
        return Periods(None, Period(end, _NO_END), Period(start, end) if end else None)

    def _periods_of_day(self, day: date) -> Periods:
        ends = [end_of(day - timedelta(days)) for days in (2, 1, 0)]
        return Periods(24, latest=Period(*ends[1:]), previous=Period(*ends[:2]))

    def _count_posts(self, period: Period, only: int | None) -> Counter[int]:
        """By rumour, or of `only` one. An edited post keeps its id and link, and counts once."""
        from_its_posts = """posts CROSS JOIN places ON post = posts.number
            CROSS JOIN passages ON passages.number = passage"""
        from_the_rumour = f"""passages CROSS JOIN places ON passage = passages.number
            CROSS JOIN posts ON posts.number = post AND rumour = {only}"""
        query = f"""SELECT rumour, sum(copies) FROM (
            SELECT DISTINCT rumour, coalesce(id || ' ' || url, post), copies
            FROM {from_the_rumour if only else from_its_posts} WHERE moment > ? AND moment <= ?
        ) GROUP BY rumour"""
        return Counter(dict(map(tuple, self._database.rows(query, *period))))
