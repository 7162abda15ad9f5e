"""From the rows of a list of published fact-checks to what is public of each."""

from collections.abc import Iterable

from claimbert.analyst.digest.records import Check
from data.checked import CheckRow


def as_check(row: CheckRow) -> Check:
    parts = row.public
    return Check(
        id=row["id"],
        text=row["text"],
        verdict=parts.get("verdict"),
        title=parts.get("title"),
        publisher=parts.get("publisher"),
        date=parts.get("date"),
        url=parts.get("link"),
    )


def without_repeats(checks: Iterable[Check]) -> list[Check]:
    """Of those with the same words and source, as in two editions of a list, the last counts."""
    return list({(check.text, check.url, check.publisher): check for check in checks}.values())
