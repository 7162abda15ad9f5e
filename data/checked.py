"""Read claims that have been checked already: any table, or ClaimReview JSON."""

from collections.abc import Iterator
from typing import Any

from data.errors import InputError
from data.formats.json_stream import file_values
from data.platforms import as_object, objects
from data.reader import read_records
from data.records import Columns, Row
from data.sources import walk


def read_checked(path: str, text_column: str | None = None) -> list[Row]:
    """A row for each claim: its `id`, its `text`, and the file's other columns."""
    rows = [] if text_column else list(_claim_reviews(path))
    try:
        records = [] if rows else list(read_records([path], Columns(text=text_column)))
    except InputError as error:
        raise InputError(str(error).replace("--text-column", "--checked-text-column")) from None
    for record in records:
        used = (record.layout.chosen["text"], record.layout.chosen.get("id", "column_1"))
        own = {
            k if k not in ("id", "text") else f"input_{k}": v
            for k, v in record.fields.items()
            if k not in used
        }
        rows.append({"id": record.id or record.fields.get(used[1]), "text": record.text, **own})
    rows = [row | {"id": str(row["id"] or number)} for number, row in enumerate(rows, start=1)]
    if not (rows := [row for row in rows if row["text"].strip()]):
        raise InputError(f"{path} holds no checked claims")
    return rows


def _claim_reviews(path: str) -> Iterator[Row]:
    for source in walk(path):
        if source.path.suffix.lower() in (".json", ".jsonld", ".jsonl", ".ndjson"):
            with source.open() as stream:
                content = stream.read()
            if b'"claimReview' in content.replace(b"\0", b""):
                for _, value in file_values(source):
                    yield from _reviews_in(value)


def _reviews_in(value: Any) -> Iterator[Row]:
    """schema.org's ClaimReview, wherever a feed nests it, or Google's Fact Check API's claims."""
    if isinstance(value, dict) and isinstance(value.get("claimReviewed"), str):
        rating, publisher = (
            next(iter(objects(value.get(k))), {}) for k in ("reviewRating", "author")
        )
        yield {
            "id": None,
            "text": value["claimReviewed"],
            "title": value.get("name"),
            "verdict": rating.get("alternateName") or rating.get("name"),
            "url": value.get("url"),
            "publisher": publisher.get("name"),
            "date": value.get("datePublished"),
        }
    elif isinstance(value, dict) and isinstance(value.get("text"), str) and "claimReview" in value:
        for review in objects(value["claimReview"]):
            yield {
                "id": None,
                "text": value["text"],
                "title": review.get("title"),
                "verdict": review.get("textualRating"),
                "url": review.get("url"),
                "publisher": as_object(review.get("publisher")).get("name"),
                "date": review.get("reviewDate"),
            }
    elif isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _reviews_in(part)
