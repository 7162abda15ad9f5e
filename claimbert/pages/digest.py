"""Write a digest: as a self-contained page, a workbook, a table or JSON."""

from pathlib import Path
from typing import Any

from claimbert.output.tables import check_format, write_rows
from claimbert.pages.page import as_json, as_page, choose_format, write_output

_WIDTHS = {"claim": 60, "context": 70, "why": 32, "other_wordings": 60, "possibly_checked": 50}
_WIDTHS |= dict.fromkeys(("first_seen", "last_seen", "speaker", "ids", "url"), 22)
_MOST_IDS = 1000  # in one cell, which a spreadsheet limits


def check_digest_format(path: Path | None) -> str:
    """Refuse, before any work is done, a name that picks no format. Returns the extension."""
    extension = choose_format(path, (".html", ".xlsx", ".csv", ".json"))
    if path and extension == ".xlsx":
        check_format(path)
    return extension


def write_digest(document: dict[str, Any], path: Path | None) -> None:
    extension = check_digest_format(path)
    if extension == ".html":
        write_output(as_page("digest", document), path)
    elif extension == ".json":
        write_output(as_json(document, indent=2), path)
    else:
        rows = [_as_row(rank, claim) for rank, claim in enumerate(document["claims"], start=1)]
        write_rows(rows, path, header=["rank", "claim"], widths=_WIDTHS)


def _as_row(rank: int, claim: dict[str, Any]) -> dict[str, Any]:
    ids = claim["ids"][:_MOST_IDS] + ["..."] * (len(claim["ids"]) > _MOST_IDS)
    row = {
        "rank": rank,
        "claim": claim["text"],
        "context": claim["before"] + claim["text"] + claim["after"],
    }
    row |= {
        name: claim[name]
        for name in ("score", "why", "count", "reposts", "first_seen", "last_seen")
    }
    row |= {name: claim["post"][name] for name in ("url", "speaker", "time")}
    row["other_wordings"] = "\n".join(
        f"{each['text']} ({each['count']})" for each in claim["wordings"]
    )
    if "checked" in claim:
        facts = (claim["checked"] or {}).items()
        row["possibly_checked"] = "\n".join(f"{name}: {value}" for name, value in facts if value)
    return row | {"ids": " ".join(ids)}
