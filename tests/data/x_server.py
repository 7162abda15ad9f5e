"""A loopback stand-in for X's API, with invented posts. It is as strict as X's documents say."""

import contextlib
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlsplit

import pytest

from data import x_client

TOKEN = "AAAA%2Finvented%3Dbearer-token"
PROBLEMS = "https://api.x.com/2/problems/"
ALWAYS_SENT = {"id", "text", "edit_history_tweet_ids"}
POST_FIELDS = ALWAYS_SENT | {
    *("attachments", "author_id", "context_annotations", "conversation_id", "created_at"),
    *("entities", "geo", "in_reply_to_user_id", "lang", "note_tweet", "possibly_sensitive"),
    *("public_metrics", "referenced_tweets", "reply_settings", "withheld"),
}
USER = {"id": "77", "name": "Ada Demo", "username": "ada_demo"}
LISTINGS = {  # smallest page, largest page and the cursor's name
    "/users/77/tweets": (5, 100, "pagination_token"),
    "/tweets/search/recent": (10, 100, "next_token"),
    "/tweets/search/all": (10, 500, "next_token"),
}


def invalid(message):
    problem = {"title": "Invalid Request", "type": PROBLEMS + "invalid-request"}
    return 400, problem | {"errors": [{"message": message}]}


class FakeX:
    """The posts, the requests seen, and `faults`: what to do instead of the next answers.

    A fault is None (answer as usual), "drop", "cut", a function to call before answering,
    or (status, body) with optional headers.
    """

    def __init__(self):
        self.posts, self.protected, self.old = {}, set(), set()
        self.requests, self.faults, self.waits = [], [], []
        self.page_sizes = []  # caps on the next pages, since X may send short or empty ones
        self.served = 0
        self._last_id = int(time.time() * 1000 - 1288834974657) << 22

    def post(self, text, reply_to=None, **fields):
        self._last_id += 1
        post_id = fields.pop("id", str(self._last_id))
        post = {"id": post_id, "text": text, "author_id": "77", "lang": "en"}
        post["conversation_id"] = self.posts[reply_to]["conversation_id"] if reply_to else post_id
        if reply_to:
            post["referenced_tweets"] = [{"type": "replied_to", "id": reply_to}]
        self.posts[post_id] = post | fields
        return post_id

    def add(self, count, text="tea", reply_to=None):
        """Add posts, and return their ids newest first."""
        return [self.post(f"{text} {number}", reply_to) for number in range(count)][::-1]

    def answer(self, path, query):
        if not set(query.get("tweet.fields", "id").split(",")) <= POST_FIELDS:
            return invalid("unknown field")
        if path.startswith("/users/by/username/"):
            if path.lower().endswith("/ada_demo"):
                return 200, {"data": USER}
            return 200, {"errors": [{"title": "Not Found Error", "detail": "Could not find user"}]}
        if path == "/tweets":
            return self._lookup(query["ids"].split(","), query)
        return self._listing(path, query) if path in LISTINGS else (404, b"")

    def _lookup(self, ids, query):
        if len(ids) > 100 or not all(each.isdigit() and len(each) < 20 for each in ids):
            return invalid("bad ids")
        found = [each for each in ids if each in self.posts and each not in self.protected]
        page = self._page([self.posts[each] for each in sorted(found)], query)
        for each in set(ids) - set(found):
            kind = "not-authorized-for-resource" if each in self.posts else "resource-not-found"
            problem = {"type": PROBLEMS + kind, "parameter": "ids", "value": each}
            page.setdefault("errors", []).append(problem)
        return 200, page

    def _listing(self, path, query):
        smallest, largest, cursor_name = LISTINGS[path]
        size = int(query.get("max_results", 10))
        if not smallest <= size <= largest:
            return invalid(f"max_results is not between {smallest} and {largest}")
        below = int(query.get(cursor_name, "f" * 20).partition("z")[0], 16)
        reaches_old = path != "/tweets/search/recent" and ("start_time" in query or "users" in path)
        matches = [
            post
            for post in sorted(self.posts.values(), key=lambda post: -int(post["id"]))
            if int(post["id"]) < below
            and self._matches(post, query.get("query", ""))
            and (reaches_old or post["id"] not in self.old)
        ]
        posts = matches[: min(size, self.page_sizes.pop(0)) if self.page_sizes else size]
        meta = {"result_count": len(posts)}
        if len(matches) > len(posts):
            last = int(posts[-1]["id"]) if posts else below
            meta["next_token"] = f"{last:x}z{len(self.requests)}"  # new even after an empty page
        return 200, self._page(posts, query) | {"meta": meta}

    def _matches(self, post, query):
        if query.startswith("conversation_id:"):
            return post["id"] != post["conversation_id"] == query.partition(":")[2]
        return query in post["text"]

    def _page(self, posts, query):
        if not posts:
            return {}
        self.served += len(posts)
        fields = ALWAYS_SENT | set(query.get("tweet.fields", "").split(","))

        def shown(posts):
            return [{name: post[name] for name in post if name in fields} for post in posts]

        includes = {}
        named = {each["id"] for post in posts for each in post.get("referenced_tweets", [])}
        if "referenced_tweets.id" in query.get("expansions", "") and named:
            includes["tweets"] = shown(self.posts[each] for each in named if each in self.posts)
        if "author_id" in query.get("expansions", ""):
            includes["users"] = [USER]
        return {"data": shown(posts)} | ({"includes": includes} if includes else {})


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        x, address = self.server.x, urlsplit(self.path)
        query = dict(parse_qsl(address.query))
        x.requests.append(SimpleNamespace(path=address.path, query=query))
        fault = x.faults.pop(0) if x.faults else None
        if callable(fault):
            fault()
        if fault == "drop":
            return
        if isinstance(fault, tuple):
            status, body, *headers = fault
        elif self.headers["Authorization"] != f"Bearer {TOKEN}":
            status, body, *headers = 401, {"title": "Unauthorized", "type": "about:blank"}
        elif not address.path.startswith("/2/"):
            status, body, *headers = 404, b""
        else:
            status, body, *headers = x.answer(address.path[2:], query)
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        with contextlib.suppress(ConnectionError):  # some tests kill the client
            self.send_response(status)
            for name, value in {"Content-Length": len(body), **dict(*headers)}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(body[: len(body) // 2] if fault == "cut" else body)

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def x(monkeypatch):
    """A running FakeX that the client is pointed at. Its waits are recorded, not slept."""
    fake = FakeX()
    clock = SimpleNamespace(time=time.time, monotonic=time.monotonic, sleep=fake.waits.append)
    monkeypatch.setattr(x_client, "time", clock)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.x, fake.url = fake, f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.005], daemon=True).start()
        monkeypatch.setenv("X_API_URL", f"{fake.url}/2")
        monkeypatch.setenv("X_BEARER_TOKEN", TOKEN)
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        yield fake
        server.shutdown()
