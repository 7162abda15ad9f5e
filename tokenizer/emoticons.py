"""Emoji and emoticons, and the plain words for them. Google's vocabulary has no piece for 😷."""

import functools

import regex

# One picture as the reader sees it: a keycap, a flag, or pictographs glued by zero-width joiners.
EMOJI = regex.compile(
    r"""
    [\#*0-9] \ufe0f? \u20e3
    | \p{Regional_Indicator}{1,2}
    | [\p{Extended_Pictographic}\p{Emoji_Modifier}]
      (?: [\ufe0e\ufe0f\p{Emoji_Modifier}\U000e0020-\U000e007f]
        | \u200d \p{Extended_Pictographic} )*+
    """,
    regex.VERBOSE,
)
_STYLING = regex.compile(r"[\ufe0e\ufe0f]|(?<=.)\p{Emoji_Modifier}")  # colour and skin tone
_FLAG = regex.compile(r"\p{Regional_Indicator}|.[\U000e0020-\U000e007f]")
_FIRST_FLAG_LETTER = ord("\N{REGIONAL INDICATOR SYMBOL LETTER A}")

_UNITS = "per|percent|year|month|week|day|hour|minute|second|mile|km|kg|million|billion|time|case"
# Only these faces are distinct enough to count when they touch the word before, as in "great:)".
_MAY_TOUCH = {
    "smile": r":-?\)++",
    "sad": r":-?\(++",
    "crying": r":['’]-?\(++",
    "happy tears": r":['’]-?\)++",
    "wink": r";-?\)++",
    # "<3" is also "less than three", and a claim's figures matter more than its hearts.
    "heart": r"(?<!\b[npx]\s?)<3++(?![.,]\d|%|\s(?:" + _UNITS + r")s?\b)",
    "broken heart": r"</3++",
}
_STAND_ALONE = {
    "smile": r"=\)++|:-\]|\^_*+\^",
    "sad": r"=\(++|:-\[",
    "crying": r"T_++T|;_++;",
    "laughing": r"[:=;]-?D++|xD++",
    "playful": r"[:;]-?[Pp]",
    "surprised": r":-?[Oo]|[Oo]_++[Oo]",
    "skeptical": r":-?[/\\](?![/\\])",
    "neutral": r":-?\|",
    "kiss": r":-?\*(?!\*)",
    "angry": r">:-?\(++",
    "annoyed": r"-_++-",
}
_MEANINGS = [*_MAY_TOUCH, *_STAND_ALONE]
# Each face is one group. \G lets a face start where the last one ended, as in ":D:D".
EMOTICON = regex.compile(
    r"(?:(?:\G|(?<!\d))(?:{})|(?:\G|(?<!\S))(?:{}))(?![\w@#])".format(
        "|".join(f"({face})" for face in _MAY_TOUCH.values()),
        "|".join(f"({face})" for face in _STAND_ALONE.values()),
    )
)


def describe_emoticon(match: regex.Match[str]) -> str:
    """The words for a match of `EMOTICON`, with a space on each side."""
    assert match.lastindex is not None
    return f" {_MEANINGS[match.lastindex - 1]} "


def describe_emoji(match: regex.Match[str]) -> str:
    """The words for a match of `EMOJI`, with a space on each side. A nameless symbol stays."""
    names = emoji_names()
    picture = _STYLING.sub("", match[0])
    parts = [picture] if picture in names else picture  # an unknown compound is read part by part
    return "".join(f" {names[part]} " if part in names else part for part in parts)


@functools.cache
def emoji_names() -> dict[str, str]:
    import emoji  # slow to load, and most posts never need it

    # Flag letters that pair up as no country are being used to write with.
    names = {chr(_FIRST_FLAG_LETTER + index): chr(ord("A") + index) for index in range(26)}
    for picture, entry in emoji.EMOJI_DATA.items():
        plain = picture.replace("\ufe0f", "")
        if len(plain) == 1 or "skin_tone" not in entry["en"]:
            name = entry["en"].replace("#", "hash").replace("*", "star").replace("&", "and")
            words = regex.findall(r"[\p{L}\d’]+", name.replace(".", ""))
            names[plain] = " ".join([*words, "flag"] if _FLAG.match(plain) else words)
    return names
