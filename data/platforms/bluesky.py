"""Bluesky's posts: views, feeds and threads from the API, repository records and Jetstream."""

import re
from collections import Counter

from data.platforms import as_object, flat_row, objects
from data.records import Row

_POST, _EVENTS = "app.bsky.feed.post", r"\.jetstream\.|^(commit|identity|account)$"


def posts(value: Row, unread: Counter[str]) -> list[Row] | None:
    if "thread" in value and (thread := posts(as_object(value["thread"]), unread)) is not None:
        return thread
    if str(as_object(value.get("post")).get("uri")).startswith("at://"):  # a feed's or a thread's
        unread["parents that a feed shows beside its posts"] += "reply" in value
        post = {key: value[key] for key in value.keys() & {"label"}} | value["post"]
        parts = [*objects(value.get("parent")), post, *objects(value.get("replies"))]
        return [row for part in parts for row in posts(part, unread) or []]
    uri, record = str(value.get("uri")), as_object(value.get("record") or value.get("value"))
    event = as_object(value.get("payload")) or value
    if value.get("$type") == _POST:
        record = value
    elif "did" in event and re.search(_EVENTS, str(event.get("$type") or event.get("kind"))):
        commit = event | as_object(event.get("commit"))
        uri = f"at://{commit.get('did')}/{commit.get('collection')}/{commit.get('rkey')}"
        record = as_object(commit.get("record"))
    elif not uri.startswith("at://") or "text" in value:
        return None
    if "text" not in record or (uri.startswith("at://") and f"/{_POST}/" not in uri):
        unread["deleted or blocked posts, likes and other records"] += 1
        return []
    did, _, key = uri.removeprefix("at://").partition(f"/{_POST}/")
    reply, languages = as_object(record.get("reply")), record.get("langs")
    row = flat_row(
        value,
        ("$type", "uri", "kind"),
        id=uri if key else None,
        text=_with_whole_links(record),
        created_at=record.get("createdAt") or record.get("created_at"),
        author=as_object(value.get("author")).get("handle") or (did if key else None),
        lang=languages[0] if isinstance(languages, list) and languages else None,
        conversation_id=as_object(reply.get("root")).get("uri") or (uri if key else None),
        parent_id=as_object(reply.get("parent")).get("uri"),
        reposts=value.get("repostCount", value.get("repost_count")),
        url=f"https://bsky.app/profile/{did}/post/{key}" if key else None,
    )
    return [row]


def _with_whole_links(record: Row) -> str:
    """The app shortens a link in the text, and keeps its address in a facet, by byte offsets."""
    text = str(record["text"] or "")
    content = text.encode(errors="surrogatepass")
    for facet in objects(record.get("facets")):
        start, end = (as_object(facet.get("index")).get(key) for key in ("byteStart", "byteEnd"))
        if isinstance(start, int) and isinstance(end, int):
            shown = content[start:end].decode(errors="ignore")
            for feature in objects(facet.get("features")):
                if shown.endswith("...") and shown[:-3] in str(feature.get("uri", "")):
                    text = text.replace(shown, str(feature.get("uri", shown)), 1)
    return text
