"""Collect posts from X up to a limit: by id, from a timeline, from a conversation or by search.

No operation has a separate path for resuming. Each asks the page file what it still lacks, and
fetches only that, so running one again carries on, and running a finished one costs nothing.
"""

import logging
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from claimbert.analyst.collecting.page_file import PageFile, Place
from data import x_client
from data.errors import InputError
from data.x_client import IDS_PER_LOOKUP, Listing, Page, XClient

_RECENT_SECONDS = 7 * 24 * 3600
_ID_EPOCH_MILLISECONDS = 1288834974657  # an id's top bits count milliseconds from this moment

log = logging.getLogger(__name__)


@dataclass
class Collector:
    """Fills `pages` until it holds `limit` posts, each of them once."""

    client: XClient
    pages: PageFile
    limit: int
    on_saved: Callable[[int], object]
    stopped_at_limit: bool = False
    _warned_of_age: bool = False

    @property
    def room(self) -> int:
        return max(0, self.limit - len(self.pages.posts))

    def by_id(self, wanted: Mapping[str, Mapping[str, str]]) -> None:
        """Fetch posts by id, and add to each the fields, such as a label, given with its id."""
        ids = [each for each in wanted if self._lacks(each)]
        start = 0
        while start < len(ids) and self._has_room():
            batch = ids[start : start + min(self.room, IDS_PER_LOOKUP)]
            start += len(batch)
            page = self.client.posts(batch)
            posts = self._new_posts(page)
            for post in posts:  # X may answer an id with a later edit of its post
                post |= next(filter(None, map(wanted.get, x_client.versions(post))), {})
            self._save(page, posts, missing=x_client.missing_posts(page, batch))
            if unexplained := [each for each in batch if self._lacks(each)]:
                message = "X gave neither post nor lasting reason for %d ids, such as %s; %s"
                log.warning(message, len(unexplained), unexplained[0], "a rerun will ask again")

    def timeline(self, user: str, since: str | None, until: str | None, exclude: list[str]) -> None:
        """Fetch the posts of a user, who is given by name or as `id:NUMBER`."""
        # The listing is named by the user's id, so a rerun survives a change of name.
        name = next(iter(self.pages.places), user)
        if not name.startswith("id:"):
            name = f"id:{self.client.user(user)['id']}"
        self._read_all(name, x_client.timeline(name.removeprefix("id:"), since, until, exclude))

    def replies(self, post_id: str, archive: bool) -> None:
        """Fetch the whole conversation that a post opens or is part of."""
        self.by_id({post_id: {}})
        post = self.pages.answered.get(post_id)  # a deleted post's replies may still be there
        self._conversation(post.conversation_id if post else post_id, archive)

    def search(
        self, query: str, since: str | None, until: str | None, archive: bool, conversations: bool
    ) -> None:
        """Fetch the posts that match a query and, on request, the conversation around each."""
        listing = x_client.search(query, since, until, archive)
        if not conversations:
            self._read_all("search", listing)
            return
        for post in list(self.pages.posts.values()):  # an earlier run may have left some unfinished
            self._conversation(post.conversation_id, archive)
        # A few hits at a time, or they would use up the limit before any conversation was read.
        for hits in self._read("search", listing._replace(largest_page=listing.smallest_page)):
            for hit in hits:
                self._conversation(self.pages.posts[hit["id"]].conversation_id, archive)

    def _conversation(self, root_id: str, archive: bool) -> None:
        age = time.time() - ((int(root_id) >> 22) + _ID_EPOCH_MILLISECONDS) / 1000
        if age > _RECENT_SECONDS and not archive and not self._warned_of_age:
            self._warned_of_age = True
            message = "conversation %s began over 7 days ago, and X leaves out replies that old; %s"
            log.warning(message, root_id, "--archive gets them all")
        self.by_id({root_id: {}})  # a search may not return the opening post
        query = f"conversation_id:{root_id}"
        self._read_all(query, x_client.search(query, archive=archive))

    def _read_all(self, name: str, listing: Listing) -> None:
        for _ in self._read(name, listing):
            pass

    def _read(self, name: str, listing: Listing) -> Iterator[list[dict[str, Any]]]:
        """Save a listing page by page from where it was left, and yield each page's new posts."""
        cursors_used = set()
        while self.pages.places.get(name) != Place(None, None) and self._has_room():
            cursor, page = self.pages.places.get(name, Place(None, None))
            if not page:
                if cursor in cursors_used:  # following it would spend money without end
                    raise ConnectionError("X sent the same page cursor twice; try later")
                cursors_used.add(cursor)
                page = self._fetch(listing, cursor)
            posts = self._new_posts(page)
            posts, held = posts[: self.room], posts[self.room :]
            self._save(page, posts, listing=name, held=held)
            yield posts

    def _fetch(self, listing: Listing, cursor: str | None) -> Page:
        try:
            return self.client.page(listing, self.room, cursor)
        except ValueError as error:
            if cursor is None:
                raise
            raise InputError(
                f"{error}\nIf the saved place has expired, collect the rest into a new file, "
                "with --until set to the time of the oldest post here."
            ) from None

    def _lacks(self, post_id: str) -> bool:
        return post_id not in self.pages.answered and post_id not in self.pages.missing

    def _has_room(self) -> bool:
        """Asked only when there is more to fetch, so that a no means the limit cut it short."""
        self.stopped_at_limit = not self.room
        return not self.stopped_at_limit

    def _new_posts(self, page: Page) -> list[dict[str, Any]]:
        posts = {post["id"]: post for post in page.get("data", [])}
        return [post for post_id, post in posts.items() if post_id not in self.pages.posts]

    def _save(self, page: Page, posts: list[dict[str, Any]], **progress: object) -> None:
        self.pages.append({**page, "data": posts} if "data" in page else page, **progress)
        self.on_saved(len(posts))
