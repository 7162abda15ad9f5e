"""Write a digest: as a self-contained page, a workbook, a table or JSON."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from claimbert.analyst.pages.page import as_json, as_page, choose_format, write_output
from claimbert.output.tables import check_format, write_rows
from data.formats.sheets import escape
from data.records import Row

_WIDTHS = {"claim": 60, "context": 70, "why": 32, "possibly_checked": 50, "disputed_by": 12}
_WIDTHS |= dict.fromkeys(("other_wordings", "conflicting_claims", "related_claims"), 60)
_WIDTHS |= dict.fromkeys(("first_seen", "last_seen", "speaker", "ids", "url", "note"), 22)
_MOST_IDS = 1000  # in one cell
_CELL = 32_000  # a spreadsheet's cell holds 32,767 characters, which leaves room for "and N more"
_CHECK_PARTS = ("text", "verdict", "title", "publisher", "date", "url")
_CHECK_HEADINGS = {
    "same": "Repeats a claim that was checked",
    "denial": "A fact-check about this rumour, worded as a denial of it",
    "conflict": "A fact-check of an opposite or other version, whose verdict may not carry over",
}


def check_digest_format(path: Path | None) -> str:
    """Refuse, before any work is done, a name that picks no format. Returns the extension."""
    extension = choose_format(path, (".html", ".xlsx", ".csv", ".json"))
    if path and extension == ".xlsx":
        check_format(path)
    return extension


def write_digest(document: dict[str, Any], path: Path | None) -> None:
    extension = check_digest_format(path)
    if extension == ".json":
        write_output(as_json(document, indent=2), path)
        return
    claims = [as_shown(claim) for claim in document["claims"]]
    if extension == ".html":
        made = f"{datetime.now(UTC):%Y-%m-%d %H:%M}"
        content = document | {"claims": claims, "made": made}
        content.pop("additions", None)  # they name typed claims that the page may not show
        write_output(as_page("digest", content, "claim", "brief"), path)
    else:
        rows = [_as_row(rank, claim) for rank, claim in enumerate(claims, start=1)]
        write_rows(rows, path, header=["rank", "claim"], widths=_WIDTHS)


def without_notes(document: Row) -> Row:
    """A page or a table is made to be passed on, and notes are private."""
    claims = [{k: v for k, v in claim.items() if k != "note"} for claim in document["claims"]]
    return document | {"claims": claims}


def as_shown(claim: Row) -> Row:
    """An entry with the number of posts that deny it, and a heading for its check."""
    conflicts = [each for each in claim["related"] if each["relation"] == "conflict"]
    shown = claim | {"disputed_by": sum(each["count"] for each in conflicts)}
    if check := claim.get("checked"):
        kind = "denial" if check["is_denial"] else check["relation"]
        shown["checked"] = check | {"kind": kind, "heading": _CHECK_HEADINGS[kind]}
    return shown


def _as_row(rank: int, claim: Row) -> Row:
    def counted(claims: list[Row]) -> str:
        return _joined([f"{each['text']} ({each['count']})" for each in claims], "\n")

    context = claim["before"] + claim["text"] + claim["after"]
    row = {"rank": rank, "claim": claim["text"], "context": context}
    row |= {k: claim[k] for k in ("score", "why", "count", "reposts", "first_seen", "last_seen")}
    row |= {name: claim["post"][name] for name in ("url", "speaker", "time")}
    row = {name: _cut(cell) if isinstance(cell, str) else cell for name, cell in row.items()}
    row["other_wordings"] = counted(claim["wordings"])
    if "checked" in claim:
        check = claim["checked"] or {}
        parts = [f"{part}: {check[part]}" for part in _CHECK_PARTS if check.get(part)]
        row["possibly_checked"] = _joined([check["heading"], *parts], "\n") if check else ""
    row["ids"] = _joined(claim["ids"], " ", _MOST_IDS)
    row["disputed_by"] = claim["disputed_by"]
    for name, relation in (("conflicting_claims", "conflict"), ("related_claims", "related")):
        row[name] = counted([each for each in claim["related"] if each["relation"] == relation])
    row["total"] = claim["total"]
    for name in ("key", "status", "mark", "note", "title"):
        if name in claim:
            row[name] = claim[name] and _cut(claim[name])
    return row


def _size(text: str) -> int:
    """The room that `text` takes in a cell, where an emoji counts as two characters."""
    return len(escape(text).encode("utf-16-le")) // 2


def _cut(text: str) -> str:
    end = min(len(text), _CELL)
    while _size(text[:end]) > _CELL:
        end = end * 9 // 10
    return text if end == len(text) else f"{text[:end]}… and {len(text) - end:,} more characters"


def _joined(parts: list[str], separator: str, most: int | None = None) -> str:
    """As many of `parts` as fit in a cell, and the number of the others."""
    kept = [_cut(part) for part in parts[:1]]
    room = _CELL - sum(map(_size, kept))
    for part in parts[1:most]:
        if (room := room - _size(separator + part)) < 0:
            break
        kept.append(part)
    left = len(parts) - len(kept)
    return separator.join(kept + [f"and {left:,} more"] * (left > 0))
