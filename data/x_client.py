"""A read-only client for X's API, version 2: one call gives one page, or a reason why not.

It waits out rate limits and retries passing faults. What a retry can't mend (a bad token, no
credit, a bad query) is raised at once. Paging and saving are left to the caller.
"""

import functools
import itertools
import json
import logging
import os
import re
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import requests

from data.errors import InputError
from data.platforms import as_object, objects

Page = dict[str, Any]  # a reply as X sent it: any of data, includes, meta and errors
Query = Mapping[str, str | None]
Time = str | None  # such as 2026-03-01T09:00:00Z

IDS_PER_LOOKUP = 100
# X has an older "tweet" vocabulary and a newer "post" one, which can't be mixed. This is the older.
POST_FIELDS = (
    "id,text,note_tweet,lang,created_at,author_id,conversation_id,in_reply_to_user_id,"
    "referenced_tweets,public_metrics,entities,attachments,possibly_sensitive,reply_settings,withheld"
)
USER_FIELDS = "id,name,username,created_at,description,location,protected,public_metrics,verified"

_TIMEOUT = (10, 60)  # seconds to connect, and of silence after that
_FAULT_PAUSES = (1, 2, 4, 8, 16)
_RATE_LIMIT_MARGINS = (1, 2, 5, 15, 60, 300)  # these grow in case our clock runs ahead of X's
_RATE_LIMIT_WINDOW = 15 * 60
_FIRST_DAY = "2006-03-21T00:00:00Z"
_GONE = {
    "resource-not-found": "deleted or unknown",
    "not-authorized-for-resource": "protected or suspended",
    "resource-unavailable": "unavailable",
}

log = logging.getLogger(__name__)


class Listing(NamedTuple):
    """A list of posts that X serves in pages, newest first."""

    path: str
    parameters: Query
    cursor_name: str
    smallest_page: int
    largest_page: int
    seconds_apart: float = 0


def timeline(user_id: str, since: Time, until: Time, exclude: Sequence[str]) -> Listing:
    """A user's posts. `exclude` may hold "replies" and "retweets"."""
    parameters = {"start_time": since, "end_time": until, "exclude": ",".join(exclude) or None}
    return Listing(f"/users/{user_id}/tweets", parameters, "pagination_token", 5, 100)


def search(query: str, since: Time = None, until: Time = None, archive: bool = False) -> Listing:
    """The posts that match a query, from the last seven days or from the whole archive."""
    parameters = {"query": query, "start_time": since, "end_time": until}
    if not archive:
        return Listing("/tweets/search/recent", parameters, "next_token", 10, 100)
    parameters["start_time"] = since or _FIRST_DAY  # X's own default is only 30 days back
    return Listing("/tweets/search/all", parameters, "next_token", 10, 500, seconds_apart=1)


def versions(post: Page) -> list[str]:
    """The post's id, then those of its earlier edits, which X may answer with this one."""
    history = post.get("edit_history_tweet_ids") or post.get("edit_history_post_ids") or []
    return [post["id"], *itertools.takewhile(lambda each: each != post["id"], history)]


def is_whole(page: Page) -> bool:
    """Whether a listing's page can be trusted to say where the listing goes on, or that it ends."""
    failed = any(_kind(error) not in _GONE for error in page.get("errors", []))
    return bool(page.get("meta")) and ("data" in page or not failed)


def missing_posts(page: Page, ids: Sequence[str]) -> dict[str, str]:
    """The ids that X says it can't serve, each with the reason."""
    # Errors also come for quoted posts and the like, which may have been served in their own right.
    absent = set(ids).difference(*map(versions, page.get("data", [])))
    gone = (error for error in page.get("errors", []) if _kind(error) in _GONE)
    reasons = {str(e.get("resource_id") or e.get("value")): _GONE[_kind(e)] for e in gone}
    return {post_id: reason for post_id, reason in reasons.items() if post_id in absent}


class XClient:
    """Calls X with the token in X_BEARER_TOKEN, at X_API_URL if that is set.

    `authors=True` adds the authors' profiles to each page, which X may charge for.
    """

    def __init__(self, authors: bool = False) -> None:
        self._token = os.environ.get("X_BEARER_TOKEN", "").strip().removeprefix("Bearer ")
        if not self._token:
            raise InputError("set X_BEARER_TOKEN to your app's bearer token, from console.x.com")
        if not re.fullmatch(r"[!-~]+", self._token):  # requests would quote it in its complaint
            raise InputError("X_BEARER_TOKEN has a space or an odd character in it; copy it again")
        self._url = (os.environ.get("X_API_URL") or "https://api.x.com/2").rstrip("/")
        if not re.match(r"https?://[^/]", self._url):
            raise InputError("X_API_URL must be an address such as https://api.x.com/2")
        # A retweet's own text is cut short, and only this expansion brings the whole of it.
        self._fields = {"tweet.fields": POST_FIELDS, "expansions": "referenced_tweets.id"}
        if authors:
            self._fields["expansions"] += ",author_id"
            self._fields["user.fields"] = USER_FIELDS
        self._session = requests.Session()
        self._session.auth = self._sign  # a plain header would lose to an entry in ~/.netrc
        self._next_page_at = 0.0

    def user(self, username: str) -> dict[str, Any]:
        page = self._get(f"/users/by/username/{username}", {"user.fields": USER_FIELDS})
        if not isinstance(page.get("data"), dict) or "id" not in page["data"]:
            raise InputError(f"X can't show @{username} ({_reason(page)}); check the name")
        return page["data"]

    def posts(self, ids: Sequence[str]) -> Page:
        """Up to `IDS_PER_LOOKUP` posts. See `missing_posts` for those that don't come."""
        return self._get_posts("/tweets", {"ids": ",".join(ids)}, bool)

    def page(self, listing: Listing, wanted: int, cursor: str | None = None) -> Page:
        """The page at `cursor`, as near to `wanted` posts as X allows.

        The next cursor is `meta.next_token`. Only its absence ends a listing; even a page
        with no posts may have one.
        """
        size = max(listing.smallest_page, min(wanted, listing.largest_page))
        paging = {"max_results": str(size), listing.cursor_name: cursor}
        if listing.seconds_apart:
            time.sleep(max(0, self._next_page_at - time.monotonic()))

        def is_final(page: Page) -> bool:
            kinds = {_kind(error) for error in page.get("errors", [])}
            if page.keys() == {"errors"} and (kinds & _GONE.keys() or not (cursor or any(kinds))):
                raise InputError(f"X won't list these posts: {_reason(page)}")  # protected, say
            return is_whole(_with_posts(page))

        page = self._get_posts(listing.path, {**listing.parameters, **paging}, is_final)
        self._next_page_at = time.monotonic() + listing.seconds_apart
        return page

    def _get_posts(self, path: str, parameters: Query, accept: Callable[[Page], bool]) -> Page:
        """A page of posts, asked for twice if X fails to give the whole text of a long one."""
        for is_last_try in (False, True):
            page = _with_posts(self._get(path, {**parameters, **self._fields}, accept))
            failed = [e for e in page.get("errors", []) if _kind(e) == "field-hydration-failure"]
            if not (cut := [e for e in failed if "note_" in str(e.get("field", "note_"))]):
                return page
            if not is_last_try:
                time.sleep(1)
        message = "X twice failed to send %d long posts whole, so they stay cut short (%s)"
        log.warning(message, len(cut), _reason({"errors": cut}))
        return page

    def _sign(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        request.headers["Authorization"] = f"Bearer {self._token}"
        return request

    def _get(self, path: str, parameters: Query, accept: Callable[[Page], bool] = bool) -> Page:
        pauses, margins = list(_FAULT_PAUSES), list(_RATE_LIMIT_MARGINS)
        get = functools.partial(self._session.get, timeout=_TIMEOUT, allow_redirects=False)
        while True:
            try:
                reply = get(self._url + path, params=parameters)
            except requests.RequestException as error:
                fault = f"the connection to X failed ({type(error).__name__})"
            else:
                status, body = reply.status_code, self._parse(reply.content)
                if status == 404 and (body.get("errors") or _kind(body) == "resource-not-found"):
                    status, body = 200, {"errors": body.get("errors") or [body]}  # X sends either
                is_page = status == 200 and any(map(body.get, ("data", "meta", "errors")))
                if is_page and accept(body):
                    return body
                _raise_if_final(status, body)
                if status == 429:
                    _wait_for_reset(reply.headers, margins)
                    continue
                fault = f"X sent no whole page (status {status}: {_reason(body)})"
            if not pauses:
                raise ConnectionError(f"{fault}, {len(_FAULT_PAUSES) + 1} tries in all; try later")
            log.warning("%s; trying again in %g s", fault, pauses[0])
            time.sleep(pauses.pop(0))

    def _parse(self, content: bytes) -> Page:
        """The reply's JSON, or nothing if it isn't a page. An echo of the token goes no further."""
        if len(self._token) >= 8:  # a shorter one is no secret, and would match ordinary words
            content = content.replace(self._token.encode(), b"[token]")
        try:
            body = as_object(json.loads(content))
        except (ValueError, RecursionError):
            return {}
        parts, errors = [body.get("meta", {}), body.get("includes", {})], body.get("errors", [])
        return body if parts == objects(parts) and errors == objects(errors) else {}


def _with_posts(page: Page) -> Page:
    posts = page.get("data", [])
    if posts != objects(posts) or not all(isinstance(post.get("id"), str) for post in posts):
        raise ConnectionError("X sent a page that isn't a list of posts; check X_API_URL")
    return page


def _kind(problem: Page) -> str:
    """The end of a problem's `type`. The address before it differs from one reply to the next."""
    return str(problem.get("type", "")).rpartition("/")[2]


def _reason(body: Page) -> str:
    problems = body.get("errors") or [body]
    reasons = (each.get("message") or each.get("detail") or each.get("title") for each in problems)
    return "; ".join(str(reason) for reason in reasons if reason)[:500] or "no reason given"


def _raise_if_final(status: int, body: Page) -> None:
    """Raise unless asking again could help."""
    names = {_kind(body), str(body.get("title"))}
    if status == 401:
        raise PermissionError("X refused the token; set X_BEARER_TOKEN to a valid bearer token")
    if status == 402:
        raise PermissionError("your X account is out of credit; add some at console.x.com")
    if status == 403 and names & {"credits", "SpendCapReached"}:
        until = f" until {body['reset_date']}" if "reset_date" in body else ""
        remedy = "raise the limit at console.x.com"
        raise PermissionError(f"your X account is at its spending limit{until}; {remedy}")
    if status == 429 and names & {"usage-capped", "UsageCapExceeded"}:
        cap = f"{str(body.get('period', '')).lower()} usage cap".strip()
        raise PermissionError(f"your X account is at its {cap}; see console.x.com for its reset")
    if status == 403:
        remedy = "check its plan at console.x.com"
        raise PermissionError(f"X denies this app access ({_reason(body)}); {remedy}")
    if status == 404 or 300 <= status < 400:
        raise InputError(f"X's API is not there (status {status}); X_API_URL should end in /2")
    if 400 <= status < 500 and status not in (408, 429):
        raise InputError(f"X refused the request (status {status}): {_reason(body)}")


def _wait_for_reset(headers: Mapping[str, str], margins: list[int]) -> None:
    if not margins:
        raise ConnectionError("X's rate limit did not lift; is another program using this token?")
    reset, remaining = (headers.get(f"x-rate-limit-{name}", "") for name in ("reset", "remaining"))
    wait = min(max(float(reset) - time.time(), 0), _RATE_LIMIT_WINDOW) if reset.isdecimal() else 60
    if remaining.isdecimal() and int(remaining) > 0:  # so it is the limit of one call a second
        wait = 0
    wait += margins.pop(0)
    log.info("X's rate limit is reached; waiting %.0f s", wait)
    time.sleep(wait)
