"""The sites whose posts are only nested fields, as one table of dotted paths.

`a | b` is the first that a post has, and `a + b` is both. `a=PATTERN` is a value that matches, or
the pattern's group. `{a}` puts a value into a text. `outer` is the object that holds the post.
"""

import re
from collections import Counter
from typing import Any

from data.masking import masked
from data.names import bare
from data.platforms import (
    as_object,
    at,
    flat_row,
    from_html,
    iso_time,
    messenger,
    paragraphs,
    slack,
)
from data.records import Row


def _from_meta(text: str) -> str:
    return masked(messenger.decoded(text))


_HOLDERS = {  # the marks of an object that holds posts, and where they are
    "reblog.content": "reblog",  # a boost on Mastodon, which has no text of its own
    "ancestors + descendants": "ancestors + descendants",
    "orderedItems": "orderedItems",  # a Mastodon archive
    "actor + object + type": "object",
    "inbox + type": "inbox",  # its profile, which gives only an address
    "snippet.topLevelComment": "snippet.topLevelComment + replies.comments",
    "webpage_url | extractor + comments": "comments",
    "guild.id + channel.id + messages": "messages",
    "participants + messages.sender_name | messages.senderName": "messages",
    "item_id + source_platform=.*(?:instagram|threads|tiktok|twitter|x.com).*": "data",
}
_STATUS = "in_reply_to_id | reblog | reblogs_count | spoiler_text | account.acct + content"
_SITES = (  # the marks of a site's post, where its text is, and what mends that
    (_STATUS, "spoiler_text + content", from_html),  # Mastodon's API
    ("type=Note|Question + content", "summary + content", from_html),  # and its archive
    ("snippet.textOriginal", "snippet.textOriginal", str),  # YouTube's API
    ("snippet.textDisplay", "snippet.textDisplay", from_html),
    ("author_is_uploader | id=Ug.* + parent + text", "text", str),  # yt-dlp
    ("outer.webpage_url | outer.extractor", "text", str),
    ("outer.guild", "content + forwardedMessage.content", masked),  # DiscordChatExporter
    ("type=message + ts + text", "text | attachments.text", slack.plain),  # Slack
    ("sender_name | senderName + timestamp_ms | outer.participants", "content | text", _from_meta),
    ("timestamp + data.post", "data.post", _from_meta),  # Messenger above, and Facebook's export
    ("outer.item_id + desc | cid", "desc | text", str),  # Zeeschuimer: TikTok
    ("outer.item_id", "caption.text | edge_media_to_caption.edges.node.text | caption", str),
    # CrowdTangle's API and CSV. On Instagram `description` is the post, and elsewhere a blurb.
    ("platformId + postUrl + platform=Instagram", "description + imageText", str),
    ("platformId + postUrl", "message + imageText + title", str),
    ("postcreated + message", "message + imagetext + linktext", str),
    ("postcreated + account + description", "description + imagetext", str),
)
_KEYS = set(re.findall(r"\w+", str([*_HOLDERS, *(s[0] for s in _SITES)]))) - {"id", "text", "type"}
_COLUMNS = {  # where these sites keep the rest
    "id": "outer.item_id | platformId | id | ts",
    "created_at": "created_at | published | snippet.publishedAt | timestamp | timestamp_ms | date"
    " | postcreated | taken_at | taken_at_timestamp | createTime | create_time"
    " | ts",
    "author": "account.acct | account.name | attributedTo=.*/(.+) | snippet.authorDisplayName"
    " | author.uniqueId | author.name | author | user.username | sender_name | senderName"
    r" | user=[UW][A-Z\d]+",
    "lang": "language | lang | languageCode",
    "conversation_id": "conversation | snippet.parentId | id=(Ug[^.]+).* | thread_ts",
    "parent_id": "in_reply_to_id | inReplyTo | snippet.parentId | parent=(?!root$).+"
    " | reference.messageId | thread_ts",
    "reposts": "reblogs_count | shares.totalItems | shares | statistics.actual.shareCount"
    " | stats.shareCount | text_post_app_info.repost_count",
    "url": r"{outer.webpage_url=.*youtube\.com/watch\?.*}&lc={id} | postUrl | url | uri | id=http.*"
    " | https://www.youtube.com/watch?v={outer.snippet.videoId}&lc={id}"
    " | https://discord.com/channels/{outer.guild.id}/{outer.channel.id}/{id}"
    " | https://www.{outer.source_platform=instagram.com}/p/{code}"
    " | https://www.tiktok.com/@{author.uniqueId}/video/{id}",
}
_NOTICES = (
    "outer.guild + type=(?!Default$|Reply$).*",  # Discord's
    "ts + subtype=(?!(?:bot|me)_message|file_share|file_comment|.*_broadcast).*",  # Slack's
)


def posts(value: Row, unread: Counter[str], outer: Row | None = None) -> list[Row] | None:
    if not outer and _KEYS.isdisjoint(value):
        return None
    view = value | {"outer": outer} if outer else value
    if paths := next((paths for marks, paths in _HOLDERS.items() if _has(value, marks)), None):
        label = {key: value[key] for key in value.keys() & {"label"}}
        held = (as_object(post) for path in paths.split(" + ") for post in at(value, path))
        found = [posts(post | label, unread, value) for post in held]
        unread["direct messages, notices, and entries with no post"] += found.count(None)
        return [row for rows in found for row in rows or []]
    if not (site := next((site for site in _SITES if _has(view, site[0])), None)):
        return None
    is_public = re.search("Public|/followers", f"{view.get('to', 'Public')} {view.get('cc')}")
    is_notice = any(_has(view, marks) for marks in _NOTICES) or messenger.is_notice(value)
    if not is_public or _has(view, "visibility=direct") or is_notice:
        unread["direct messages, notices, and entries with no post"] += 1
        return []
    marks, paths, tidy = site
    text = paragraphs(*dict.fromkeys(tidy(str(_value(view, p) or "")) for p in paths.split(" + ")))
    for name in at(view, "mentions.nickname") + at(view, "outer.participants.name"):
        text = text.replace(f"@{tidy(str(name))}", "@user")
    row = {name: _value(view, choices) for name, choices in _COLUMNS.items()} | {"text": text}
    row["created_at"] = iso_time(row["created_at"])
    if row["parent_id"] == row["id"]:  # as Slack writes the first message of a thread
        row["parent_id"] = None
    row["lang"] = row["lang"] or next(iter(as_object(value.get("contentMap"))), None)
    restated = re.findall(r"\w+", f"{marks} {paths} parent inReplyTo conversation language")
    return [flat_row(value, restated, **row)]


def from_table(row: Row) -> Row:
    """A table's columns are matched whatever their case and spaces. The others keep their names."""
    names = {bare(name): name for name in row}
    [flat] = posts({key: row[name] for key, name in names.items()}, Counter()) or [{}]
    return {k if k in (*_COLUMNS, "text") else names[k]: v for k, v in flat.items()} or row


def _has(value: Row, marks: str) -> bool:
    wanted = (mark.split(" | ") for mark in marks.split(" + "))
    return all(any(path in value or _found(value, path) for path in paths) for paths in wanted)


def _found(post: Row, choice: str) -> list[Any]:
    path, _, pattern = choice.partition("=")
    values = at(post, path) if path.partition(".")[0] in post else []
    if not pattern:
        return values
    return [m[m.lastindex or 0] for each in values if (m := re.fullmatch(pattern, str(each)))]


def _value(post: Row, choices: str) -> Any:
    for choice in choices.split(" | "):
        parts = [_value(post, path) for path in re.findall(r"\{(.*?)\}", choice)]
        if parts and all(parts):
            return re.sub(r"\{.*?\}", "{}", choice).format(*parts)
        if found := [v for v in _found(post, choice) if v != "" and not isinstance(v, dict | list)]:
            return found[0]
    return None
