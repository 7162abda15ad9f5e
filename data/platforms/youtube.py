"""The comments that yt-dlp saves, in a video's .info.json or as a list of their own."""

from collections import Counter

from data.platforms import flat_row, iso_time, objects
from data.records import Row


def posts(value: Row, unread: Counter[str]) -> list[Row] | None:
    if isinstance(value.get("comments"), list) and value.keys() & {"webpage_url", "extractor"}:
        unread["videos' titles and descriptions"] += 1
        return [
            _comment(each, str(value.get("webpage_url"))) for each in objects(value["comments"])
        ]
    marked = "author_is_uploader" in value or str(value.get("id")).startswith("Ug")
    return [_comment(value, "")] if marked and value.keys() >= {"parent", "text"} else None


def _comment(comment: Row, video: str) -> Row:
    own, parent = str(comment.get("id")), comment.get("parent", "root")
    thread, dot, _ = own.partition(".")  # on YouTube, a reply's id starts with its thread's
    return flat_row(
        comment,
        ("parent", "timestamp", "html"),
        id=comment.get("id"),
        text=comment.get("text"),
        created_at=iso_time(comment.get("timestamp")),
        author=comment.get("author"),
        conversation_id=comment.get("id") if parent == "root" else thread if dot else None,
        parent_id=None if parent == "root" else parent,
        url=f"{video}&lc={own}" if "youtube.com/watch?" in video else None,
    )
