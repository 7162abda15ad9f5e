"""From the rows of a list of published fact-checks to what is public of each."""

from collections.abc import Iterable

from claimbert.digest.reading import web_address
from claimbert.digest.records import Check
from data.names import bare
from data.records import Row

# The columns that may hold each public part of a check, as `bare` gives them. An earlier one wins.
_COLUMNS = {
    "verdict": "verdict textualrating truthrating rating reviewrating ruling veracity label",
    "title": "title headline",
    "publisher": "publisher sourcename",
    "date": "date reviewdate datepublished reviewpublicationdate published",
}


def as_check(row: Row) -> Check:
    """From a row that `data.checked.read_checked` gave."""
    cells = {
        bare(name): str(value).strip()
        for name, value in reversed(row.items())  # of two like names, the first counts
        if isinstance(value, str | int | float)
    }
    parts = {
        part: next(filter(None, map(cells.get, names.split())), None)
        for part, names in _COLUMNS.items()
    }
    return Check(row["id"], row["text"], url=web_address(row), **parts)


def without_repeats(checks: Iterable[Check]) -> list[Check]:
    """Of those with the same words and source, as in two editions of a list, the last counts."""
    return list({(check.text, check.url, check.publisher): check for check in checks}.values())
