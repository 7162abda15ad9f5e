"""Read schema.org's ClaimReview, wherever a feed or a page nests it, and Google's form of it."""

import html
import io
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from data.formats.json_stream import file_values
from data.platforms import as_object, objects
from data.records import Row
from data.sources import Source

_OUTSIDE_SCRIPTS = re.compile(rb"(?is)(?:\A|</script>).*?(?:<script[^<>]*ld\+json[^<>]*>|\Z)")
_ENTITY = re.compile(r"&#?\w{1,10};")


def claim_reviews(source: Source) -> list[Row] | None:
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
    parts = [part for _, value in values for part in _objects_in(value)]
    # In JSON-LD, an object may be given once, and named by its "@id" elsewhere.
    by_id = {str(part["@id"]): part for part in parts if "@id" in part and len(part) > 1}
    return [{"id": None} | row for part in parts for row in _reviews(part, by_id)]


def _objects_in(value: Any) -> Iterator[Row]:
    if isinstance(value, dict):
        yield value
    if isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _objects_in(part)


def _linked(value: Any, by_id: Mapping[str, Row]) -> Row:
    """The first object in `value`, with what is said of it elsewhere."""
    first = next(iter(objects(value)), {})
    return by_id.get(str(first.get("@id")), {}) | first


def _unescaped(value: Any) -> Any:
    """Sites write "&#8217;" and "&amp;" into their JSON, as they do into their pages."""
    if not isinstance(value, str):
        return value
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), value)


def _reviews(value: Row, by_id: Mapping[str, Row]) -> Iterator[Row]:
    """The one review that `value` is, or those of a claim from Google's Fact Check API."""
    if isinstance(value.get("claimReviewed"), str):
        rating = _linked(value.get("reviewRating"), by_id)
        publisher = _linked(value.get("author") or value.get("publisher"), by_id)
        stars = f"{rating.get('ratingValue')} of {rating.get('bestRating') or 5}"  # -1 is no rating
        verdicts = (rating.get("alternateName"), rating.get("name"), stars * stars[0].isdigit())
        verdict = next((str(each) for each in verdicts if each not in (None, "")), None)
        yield {
            "text": _unescaped(value["claimReviewed"]),
            "title": _unescaped(value.get("name")),
            "verdict": _unescaped(verdict),
            "url": value.get("url"),
            "publisher": _unescaped(publisher.get("name")),
            "date": value.get("datePublished"),
        }
    elif isinstance(value.get("text"), str):
        for review in objects(value.get("claimReview")):
            yield {
                "text": value["text"],
                "title": review.get("title"),
                "verdict": review.get("textualRating"),
                "url": review.get("url"),
                "publisher": as_object(review.get("publisher")).get("name"),
                "date": review.get("reviewDate"),
            }
