"""Read cells as dates or counts. One that could mean two things is None, and not a guess."""

import re
import unicodedata
from collections.abc import Collection
from datetime import UTC, datetime, timedelta
from decimal import Decimal

from dateutil import parser

from data.errors import InputError

BLANKS = {"", "na", "n/a", "#n/a", "nan", "null", "<na>", "\\n"}
BLANKS |= {"#div/0!", "#name?", "#null!", "#num!", "#ref!", "#value!"}  # a failed formula
WEB_ADDRESS = re.compile(r"https?://[^\s/\\]\S*", re.IGNORECASE)
CLOCK = re.compile(r"(?i)\d+:\d\d(:\d\d)?(\.\d+)?(\s?[ap]m)?|(\d+h ?)?(\d+m ?)?\d+s")
DATE_ORDERS = ("dmy", "mdy", "ymd")
_SERIAL = re.compile(r"[3-5]\d{4}(?:[.,]\d+)?")  # a spreadsheet's days, from 1982 on
_SERIAL_ZERO = datetime(1899, 12, 30)
_UNIX_TIME = re.compile(r"(1\d{9})(?:\d{3}){0,3}(?:[.,]\d+)?")  # in seconds, down to nanoseconds
_IN_FIGURES = re.compile(
    r"(?<![\d:])(\d{4}|\d\d?)([./-]|\. | (?=\d+ \d{4}))(\d\d?)\2(\d{4}|\d\d?)(?![\d:])\.?"
)
# Hours from UTC. CST, IST and BST each name several zones, so they are not here.
_ZONES = {"EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
_ZONES |= {"WET": 0, "WEST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "MSK": 3, "SAST": 2}
_ZONES |= {"JST": 9, "KST": 9, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13, "UT": 0}
_ZONES |= {"WAT": 1, "CAT": 2, "EAT": 3, "PKT": 5, "WIB": 7, "SGT": 8, "HKT": 8, "BRT": -3}
# What dateutil would refuse or misread, and how it wants it.
_RESPELT = {
    # It takes GMT+2 and CET+1 as POSIX does, for hours behind.
    r"(?:GMT|UTC) ?(?=[+-]\d)|(?<=[\d ])[A-Z]{2,4}T(?=[+-]\d\d?(?::?\d\d)?$)": " ",
    r"(:\d\d(?:\.\d+)? ?[+-]\d\d:?\d\d) [A-Z]{3,5}$": r"\1",  # +0000 UTC
    r"(?<=\d) \([A-Z][a-z]+ [A-Za-z ]+\)$|[·،]| (?:klo|kl\.|um|à|às|Uhr)(?= |$)": " ",
    r"(?i:\b(?<!\.)p\. ?m\.)|下午|晚上|午後|오후|\bم\b|ÖS|nachm\.|abends|da tarde": " PM ",
    r"(?i:\b(?<!\.)a\. ?m\.)|上午|凌晨|午前|오전|\bص\b|ÖÖ|vorm\.|morgens|da manhã": " AM ",
    r"(?<= )(\d\d?)\.(\d\d)\.(\d\d)(?= *(?:[AaPp][Mm] *)?$)": r"\1:\2:\3",
    r"(?<= )(\d\d?)(?:\.| h )(\d\d)(?= *(?:[AaPp][Mm] *)?$)": r"\1:\2",
    r"\b([AP]M) +(\d\d?:[\d:]+)": r"\2 \1",
}
_GROUPED = re.compile(r"([1-9]\d{0,2}([,. '’])(?:\d\d,)*\d{3}(?:\2\d{3})*)(?:(?!\2)[.,]0+)?")
_SCALED = re.compile(r"\+?(\d{1,15}(?:[.,](?:\d\d?|0+|\d+(?=e)))?)(e\+?\d\d?)? ?([km]?)")


def read_dates(cells: Collection[str], order: str | None = None) -> dict[str, str | None]:
    """Each cell in UTC, to the minute. `order`, such as "dmy", is for dates like 01/02/2026."""
    if order not in (None, *DATE_ORDERS):
        raise InputError(f"--date-order is dmy, mdy or ymd, not {order!r}")
    plain = {cell: _plain(cell) for cell in cells}
    orders = [order] if order else _possible_orders(plain.values())
    return {cell: _date(text, orders) for cell, text in plain.items()}


def read_counts(cells: Collection[str]) -> dict[str, int | None]:
    """Each cell as a whole number. It may be grouped, as in 1.200, or shortened, as in 1.2K."""
    # Where no cell shows otherwise, 5.000 may be five with three decimals.
    padded = all(cell.endswith(".000") for cell in cells)
    padded |= any(re.fullmatch(r"(0|\d{4,})[.,]000", cell) for cell in cells)
    doubtful = {cell for cell in cells if padded and _GROUPED.fullmatch(cell)}
    return {cell: None if cell in doubtful else _count(_plain(cell).lower()) for cell in cells}


def is_date(cell: str) -> bool:
    """Whether `cell` is a date that is written out, even if its order or its zone is in doubt."""
    if len(cell) > 70 or len(re.findall(r"\d+", cell)) < 2 or WEB_ADDRESS.match(cell):
        return False
    text = re.sub(r" [A-Z]{3,4}$", "", _plain(cell))
    return not is_date_as_number(text) and any(_date(text, [order]) for order in ("dmy", "mdy"))


def is_date_as_number(cell: str) -> bool:
    """Whether `cell` could be a Unix time, a spreadsheet's serial day, or such as 20260325."""
    return bool(re.fullmatch(r"\d+([.,]\d+)?", cell) and _date(cell, []))


def is_count(cell: str) -> bool:
    return len(cell) < 25 and _count(_plain(cell).lower()) is not None


def _plain(cell: str) -> str:
    """With ASCII's digits and spaces, and without direction marks or JSON's quotes."""
    if not cell.isascii():
        shown = (c for c in unicodedata.normalize("NFKC", cell) if unicodedata.category(c) != "Cf")
        cell = "".join(str(unicodedata.decimal(c, c)) for c in shown).replace("\u2212", "-")
        cell = re.sub(r"(\d{4}) ?[年년] ?(\d\d?) ?[月월] ?(\d\d?) ?[日일]", r"\1-\2-\3 ", cell)
    return " ".join(cell.removeprefix("'").strip('"').split())


def _possible_orders(cells: Collection[str]) -> list[str]:
    """One date such as 25/03/2026 settles the order for its column, unless another disagrees."""
    found = [each for each in map(_IN_FIGURES.search, cells) if each and len(each[1]) < 4]
    firsts, middles, lasts = ({int(each[at]) for each in found} for at in (1, 3, 4))
    day_first, month_first = (max(each, default=0) > 12 for each in (firsts, middles))
    if len(firsts) < len(lasts) and min(firsts) > 12 and max(lasts) <= 31:
        return ["dmy", "ymd"]  # 26/03/14, 26/03/15
    return ["dmy", "mdy"] if day_first == month_first else ["dmy" if day_first else "mdy"]


def _date(text: str, orders: list[str]) -> str | None:
    if seconds := _UNIX_TIME.fullmatch(text):
        return f"{datetime.fromtimestamp(int(seconds[1]), UTC):%Y-%m-%d %H:%M}"
    if _SERIAL.fullmatch(text):
        seconds_since = round(float(text.replace(",", ".")) * 86_400)
        return _shown(_SERIAL_ZERO + timedelta(seconds=seconds_since))
    if day_and_time := re.fullmatch(r"([3-5]\d{4})(?:[.,]0+)? (\d\d?:.*)", text):
        text = f"{_SERIAL_ZERO + timedelta(int(day_and_time[1])):%Y-%m-%d} {day_and_time[2]}"
    if len(text) > 100 or re.fullmatch(r"(?!(\d{8}|\d{14})$)[+-]?\d*[.,]?\d*([eE].*)?", text):
        return None
    readings = {text}
    if figures := _IN_FIGURES.search(text):
        rest, parts = text.replace(figures[0], " ", 1), figures.group(1, 3, 4)
        named = (dict(zip(each, parts, strict=True)) for each in orders)
        days = [parts] if len(parts[0]) == 4 else [(n["y"], n["m"], n["d"]) for n in named]
        readings = {
            f"{'20' if len(y) == 2 else ''}{y}-{m:0>2}-{d:0>2} {rest}"
            for y, m, d in days
            if len(y) > 1 and int(m) <= 12
        }
    elif not re.search(r"[^\W\d_]{3}|\d{8}", text):  # such as 3/25 10:00, which lacks a part
        return None
    moments = set(map(_parsed, readings)) - {None}
    return moments.pop() if len(moments) == 1 else None


def _parsed(text: str) -> str | None:
    for pattern, respelt in _RESPELT.items():
        text = re.sub(pattern, respelt, text)
    try:
        moment = parser.parse(text, default=datetime(4, 1, 1), tzinfos=_offset)
        # dateutil fills in what a date lacks, so a part that follows the default was not there.
        may_lack, other = 1 in (moment.day, moment.month), datetime(4, 3, 3)
        if may_lack and moment != parser.parse(text, default=other, tzinfos=_offset):
            return None
        moment = moment.astimezone(UTC)
    except (ValueError, ArithmeticError, KeyError):
        return None
    return _shown(moment)


def _shown(moment: datetime) -> str | None:
    """Beyond these years, it is a placeholder or belongs to another calendar."""
    return f"{moment:%Y-%m-%d %H:%M}" if 1900 < moment.year < datetime.now().year + 10 else None


def _offset(zone: str | None, seconds: int | None) -> int:
    """Seconds from UTC. A time that names no zone is taken as it stands."""
    return seconds if seconds is not None else _ZONES[zone] * 3600 if zone else 0


def _count(text: str) -> int | None:
    if grouped := _GROUPED.fullmatch(text):
        return int(re.sub(r"\D", "", grouped[1])) if len(text) < 25 else None
    if not (scaled := _SCALED.fullmatch(text)):
        return None
    number = Decimal(scaled[1].replace(",", ".") + (scaled[2] or ""))
    number *= {"": 1, "k": 1000, "m": 1_000_000}[scaled[3]]
    return int(number) if number == int(number) < 10**15 else None
