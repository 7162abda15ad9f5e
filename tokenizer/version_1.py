"""Patterns of version 1 of the text rules, on which older models were trained. Never edit them."""

import regex

_FLAGS = regex.VERBOSE | regex.VERSION1
_WORD = r"[\w--[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}]]"
_PICTURE_HOST = r"pic\.(?:twitter|x)\.com"

LINK_1 = regex.compile(
    rf"""
    __URL__
    | (?: https?://t\.co | {_PICTURE_HOST} ) / (?: (?!https?:|{_PICTURE_HOST}) [A-Za-z0-9] )++
    | (?: (?i: https? | ftp ) :// (?={_WORD})
        | (?: \G | (?<!{_WORD}|[@.\-]) )
          (?: (?i:www) \. (?={_WORD})
            | (?: [A-Za-z0-9\-]++ \. )++ (?:com|org|net|gov|edu|info|io|co|ly|be|me|gl|tv|uk|eu)
              (?<!{_PICTURE_HOST}) / (?={_WORD}) ) )
      (?: {_WORD} | [\-.~:/?\#@!$&'*+,;=%] | \( [^\s()]*+ \) )+
      (?<![.,:;!?'*])
    """,
    _FLAGS,
)
MENTION_OR_HASHTAG_1 = regex.compile(
    rf"""
    (?: \G | (?<!{_WORD}) | (?<=\bRT) )
    (?: @ (?!\d++(?!{_WORD})) {_WORD}++
      | \# (?=[\d_]*+\p{{L}}) (\w++) )
    """,
    _FLAGS,
)
