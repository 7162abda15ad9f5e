"""Read claims that have been checked already: any table, or ClaimReview JSON."""

import io
import json
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from data.errors import InputError
from data.formats.json_stream import file_values
from data.formats.parquet import spelt
from data.platforms import as_object, objects
from data.reader import records_of, sources_in
from data.records import Columns, Row
from data.sources import Source

_OUTSIDE_SCRIPTS = re.compile(rb"(?is)(?:\A|</script>).*?(?:<script[^<>]*ld\+json[^<>]*>|\Z)")


def read_checked(path: str, text_column: str | None = None) -> list[Row]:
    """A row for each claim: its `id`, its `text`, and the file's other columns."""
    rows: list[Row] = []
    try:
        for source in sources_in(path):
            reviews = None if text_column else _claim_reviews(source)
            rows += _table(source, text_column) if reviews is None else reviews
    except InputError as error:
        raise InputError(str(error).replace("--text-column", "--checked-text-column")) from None
    rows = [row | {"id": str(row["id"] or number)} for number, row in enumerate(rows, start=1)]
    if not (rows := [row for row in rows if row["text"].strip()]):
        raise InputError(f"{path} holds no checked claims")
    return rows


def _table(source: Source, text_column: str | None) -> Iterator[Row]:
    for record in records_of(source, Columns(text=text_column), set()):
        used = (record.layout.chosen["text"], record.layout.chosen.get("id", "column_1"))
        kept = ((name, cell) for name, cell in record.fields.items() if name not in used)
        own = {f"input_{name}" if name in ("id", "text") else name: cell for name, cell in kept}
        row = {"id": record.id or record.fields.get(used[1]), "text": record.text, **own}
        yield json.loads(json.dumps(row, default=spelt), parse_constant=lambda _: None)


def _claim_reviews(source: Source) -> list[Row] | None:
    """None, unless the file is JSON with reviews in it, or has such JSON in script tags."""
    if not source.path.suffix:  # a pipe can be read only once
        return None
    with source.open() as stream:
        content = stream.read()
    if not re.search(rb'"claimReview(ed)?"\s*:', content.replace(b"\0", b"")):
        return None
    if re.match(rb"[^\w\[{]*<", content):  # its lines keep their numbers
        content = _OUTSIDE_SCRIPTS.sub(lambda match: b"\n" * match[0].count(b"\n"), content)
    values = file_values(replace(source, open_raw=lambda: io.BytesIO(content)))
    return [{"id": None} | row for _, value in values for row in _reviews_in(value)]


def _reviews_in(value: Any) -> Iterator[Row]:
    """schema.org's ClaimReview, wherever a feed nests it, or Google's Fact Check API's claims."""
    if isinstance(value, dict) and isinstance(value.get("claimReviewed"), str):
        rating = next(iter(objects(value.get("reviewRating"))), {})
        publisher = next(iter(objects(value.get("author"))), {})
        stars = f"{rating.get('ratingValue')} of {rating.get('bestRating') or 5}"  # -1 is no rating
        verdicts = (rating.get("alternateName"), rating.get("name"), stars * stars[0].isdigit())
        yield {
            "text": value["claimReviewed"],
            "title": value.get("name"),
            "verdict": next((str(each) for each in verdicts if each not in (None, "")), None),
            "url": value.get("url"),
            "publisher": publisher.get("name"),
            "date": value.get("datePublished"),
        }
    elif isinstance(value, dict) and isinstance(value.get("text"), str) and "claimReview" in value:
        for review in objects(value["claimReview"]):
            yield {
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
