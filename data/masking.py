"""Take phone numbers, e-mail addresses and mentions out of a message, and leave its figures alone.

Digits are a phone number if they are written as one, or if the words before them say so. Links,
dates and sums are looked for first, so that no part of one is taken for a number to call.
"""

import unicodedata

import regex

PHONE, EMAIL, MENTION = "[phone]", "[email]", "@user"

_OTHER_DIGIT = regex.compile(r"[^\D0-9]")  # such as Arabic's, which are read as 0 to 9
_DASH = r"[\-\u2010-\u2013]"
_GAP = rf"(?:\h?{_DASH}\h?|\h?\(|\)\h?{_DASH}?|[\h.])"  # between the groups of a number
_START, _END = r"(?<![\p{Latin}\d_]|\d[.,:\-]|\b\d\d?/)", r"(?!\d|[.,:]\d)"

_LINK = r"(?i:https?://|www\.)\S+"
_NUMBER_IN_LINK = regex.compile(r"(?i)(?<=wa\.me/|[?&]phone=|t\.me/(?=\+))(?:\+|%2B)?\d{7,15}\b")
_EMAIL = r"(?<![\w.+\-])[\w.+\-]{1,64}@[\w\-]+(?:\.[\w\-]+)*\.\p{L}{2,}"
_MENTION = r"@(?:\u2068[^\u2068\u2069]*\u2069|\+?\d{7,})|<@!?\d+>"
_DATE = (
    r"(?:19|20)\d\d[./\-][01]?\d[./\-][0-3]?\d"
    r"|[0-3]?\d(?:[./\-]|\.?\h)[0-3]?\d(?:[./\-]|\.?\h)(?:19|20)\d\d"
    r"|[0-3]?\d(?P<mark>[./\-])[0-3]?\d(?P=mark)\d\d(?!(?P=mark)\d)"
    rf"|(?:19|20)\d\d(?:{_GAP}(?:19|20)\d\d)+"  # years
)
_LONG_SUM = r"\+?[1-9]\d{0,2}(?:[\h.]\d{3}){4,}"
# A number ends with the group that makes it long enough, so that a figure after it stays.
_NEXT_DIGIT, _LAST_GROUP = rf"(?:{_GAP}?\d)", rf"(?:{_DASH}?\d){{0,4}}"
_NOT_IN_A_SUM = r"(?<!\d\h(?=\d{3}\h\d{3}\b))"
_SPELLINGS = {
    "+44 7700 900123": rf"\(?(?:\+|00)\h?[1-9]{_NEXT_DIGIT}{{7,10}}{_LAST_GROUP}",
    "030/1234567": rf"0[1-9]\d{{1,3}}\h?/\h?\d{{3}}{_NEXT_DIGIT}{{3,5}}{_LAST_GROUP}",
    "07700 900123": rf"{_NOT_IN_A_SUM}\(?0[1-9]{_NEXT_DIGIT}{{7,8}}{_LAST_GROUP}",
    "(415) 555-0134": rf"(?:\d\h?)?\(\d{{2,4}}\)\h?\d{_NEXT_DIGIT}{{6,8}}",
    "415-555-0199": rf"(?:\d{_GAP})?[2-9]\d\d{_GAP}\d{{3}}{_GAP}\d{{4}}",
    "612 34 56 78": rf"(?:\d{_GAP})?\d{{3}}{_GAP}\d{{2,3}}{_GAP}\d\d{_GAP}\d\d(?!\h\d\d\b)",
    "138 0013 8001": rf"1[3-9]\d{_GAP}\d{{4}}{_GAP}\d{{4}}",
    "98765 43210": r"(?<!\d\h)[6-9]\d{4}\h\d{5}(?!\h\d{5})",
    # People group the digits of so long a sum. Ten digits never start with 1, and 978 is an ISBN.
    "9876543210": r"(?!97[89]\d{10})(?:[2-9]\d{8,12}|1\d{10})",
}
_ANY_DIGITS = rf"\d{_NEXT_DIGIT}{{6,9}}{_LAST_GROUP}"
_FOUND = regex.compile(
    rf"(?P<link>{_LINK}|\b(?:wa|t)\.me/\S+)|(?P<email>{_EMAIL})|(?P<mention>{_MENTION})"
    rf"|{_START}(?:(?P<kept>{_DATE}|{_LONG_SUM})(?!\d)"
    rf"|(?P<phone>{'|'.join(_SPELLINGS.values())}){_END}|(?P<digits>{_ANY_DIGITS}){_END})"
)

_THOUSANDS = regex.compile(r"\+?[1-9]\d{0,2}(?:[\h.]\d{3})+")
_WITH_COUNTRY_CODE = regex.compile(r"\+[2-9]\d\d?(?:\h\d{3}){3}")  # +34 612 345 678
_DECIMAL = regex.compile(r"(?<![\d.])(?:\d+\.\d\d?|0\.\d+|\+\d{1,3}\.\d{1,8})(?![\d.])")  # or 9.30
_FIGURES = regex.compile(
    r"\+?[1-9]\d*000|[1-9]\d*00\h\d*00"  # round ones
    r"|\+?[1-9]\d{0,2}(?:[\h.]\d{3})*[\h.]000\b.*"  # 250 000 1400
    r"|[1-9]\d\d(?:\.\d{3}\h\d+|\h\d{3}\h(?:19|20)\d\d)"  # 333.800 1400, or 333 800 2019
)
_MONEY = r"\p{Sc}|(?:usd|eur|gbp|inr|rs|kr|zł|chf)\b"
# What stands before a number is matched backwards from it, with (?r).
_UNIT_BEFORE = regex.compile(rf"(?ri)\b(?:{_MONEY})\.?\h?|\p{{Sc}}\h?")
_UNIT_AFTER = regex.compile(
    rf"(?i)\h?(?:{_MONEY}|%|(?:euro|dollar|d[oó]lare|pound|rupee|peso|franc|ro?uble|naira|shilling"
    r"|yen|yuan|reais|people|person|vote|case|death|dose|ton|tonne|litre|liter|km|kg)s?\b)"
)
_CALL = regex.compile(  # a word for calling, and then a few small words or names
    r"(?ri)\b(?:call|ring|dial|(?:tele)?phone|tel|mobile|contact|text|sms|whatsapp|hotline|helpline"
    r"|(?:my|his|her|our|their|this)\hnumber|tel[eé]fon[oe]?|ll[aá]ma\w*|ligue|appelez|ruf|handy)"
    r"(?:\P{L}+(?:me|us|him|her|them|on|at|is|or|now|no|number|al|au|le|an|unter|para|phone"
    r"|(?-i:\p{Lu}\p{Ll}+))){0,4}[^\p{L}!?]+"
)
_SENDER = regex.compile(
    r"(?m)^[\h\p{Cf}~]*(?:\[[^\[\]\n]{5,30}\]\h)?\p{Cf}*"
    r"(?P<number>[+(]*\d[\d\h()./\-\u2010-\u2013]{6,22})\p{Cf}*:(?!\d)\h*"
)


def masked(text: str) -> str:
    """`text` with [phone], [email] and @user in place of what would identify a person."""
    plain = _OTHER_DIGIT.sub(lambda digit: str(unicodedata.decimal(digit[0], 0)), text)
    parts, done = [], 0
    for found in _FOUND.finditer(plain):
        if (replacement := _replacement(found)) != found[0]:
            parts += [text[done : found.start()], replacement]
            done = found.end()
    return "".join([*parts, text[done:]])


def without_sender(text: str) -> str:
    """Pasted messages without the phone number, and any time, that stands before each one."""
    return _SENDER.sub(lambda found: "" if masked(found["number"]) == PHONE else found[0], text)


def _replacement(found: regex.Match[str]) -> str:
    if found["link"]:
        return _NUMBER_IN_LINK.sub(PHONE, found[0])
    if found["email"]:
        return EMAIL
    if found["mention"]:
        return MENTION
    return PHONE if not found["kept"] and _is_phone(found) else found[0]


def _is_phone(found: regex.Match[str]) -> bool:
    number, text = found[0], found.string
    before = text[max(0, found.start() - 80) : found.start()]
    if _UNIT_BEFORE.match(before) or _UNIT_AFTER.match(text, found.end()):
        return False
    if _DECIMAL.search(number):
        return False
    is_announced = bool(_CALL.match(before))
    if _THOUSANDS.fullmatch(number):  # a sum, unless all else says otherwise
        may_be = len(number) >= len("612 345 678") and not _FIGURES.fullmatch(number)
        return may_be and (is_announced or bool(_WITH_COUNTRY_CODE.fullmatch(number)))
    return is_announced or bool(found["phone"] and not _FIGURES.fullmatch(number))
