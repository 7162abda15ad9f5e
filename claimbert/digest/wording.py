"""What two texts' words say that their vectors don't.

"Crime rose" and "crime fell" have nearly the same vector, as do two texts that differ in a figure.
"""

import re
from typing import NamedTuple

from tokenizer import normalize_tweet

_PLACEHOLDER = re.compile(r"^\[RT\] ?:? ?\[MEN\] ?:?|\[(?:RT|MEN|TAG|URL)\]")
_WORD = re.compile(r"\d+(?:[.,]\d+)*|[^\W\d_]+(?:['’]t\b)?")
_NEGATION = re.compile(
    r"not|no|never|none|nobody|nothing|neither|nor|cannot|without|\w+n['’]t|(?:do|does|did|is|are|"
    r"was|were|wo|ca|has|have)nt|false|untrue|myth|fake|hoax|debunk\w*|den(?:y|ies|ied)|fail(?:s|ed)?"
)
_FIGURES = {
    **{
        word: str(n)
        for n, word in enumerate(
            [
                "two",
                "three",
                "four",
                "five",
                "six",
                "seven",
                "eight",
                "nine",
                "ten",
                "eleven",
                "twelve",
            ],
            2,
        )
    },
    **{
        word: f"{n}0"
        for n, word in enumerate(
            ["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"], 2
        )
    },
    **{
        word: word
        for word in [
            "hundred",
            "thousand",
            "million",
            "billion",
            "trillion",
            "half",
            "third",
            "quarter",
        ]
    },
    "halved": "half",
    "bn": "billion",
    "twice": "double",
    "doubled": "double",
    "tripled": "triple",
    "double": "double",
    "triple": "triple",
    "quadrupled": "quadruple",
}
_OPPOSITES = [
    [re.compile(side) for side in pair.split(" / ")]
    for pair in (
        r"up|ris(?:e[sn]?|ing)|rose|rais\w+|increas\w+|gr[oe]w(?:s|n|ing)?|(?:soar|climb|jump)\w*|"
        r"surg(?:e[sd]?|ing)|more|most|high\w*|above|(?:bigg|larg)e(?:r|st)|gain\w* / "
        r"down|fall\w*|fell|(?:drop|plung|lower|reduc|decreas|declin)\w*|shr[iau]nk\w*|cuts?|less|"
        r"least|fewe\w+|low(?:est)?|below|smalle\w+",
        r"better|best|improv\w+ / worse\w*|worst",
        r"w[io]ns? / los(?:t|es?)",
        r"safe\w* / dangerous|harmful|deadly",
        r"caus(?:e[sd]?|ing)|spreads? / prevent\w*|cur(?:e[sd]?|ing)|stops?|protects?",
        r"(?:re)?open\w* / clos(?:e[sd]?|ing)|shut\w*",
        r"(?:support|approv|allow|accept|legali[sz])\w*|passe[ds]|for / "
        r"(?:oppos|reject|block|veto)\w*|bans?|banned|against",
        r"guilty|convicted / innocent|acquitted|cleared",
        r"before|earlier / after|later",
        r"positive / negative",
        r"alive|survived / dead|died",
    )
]


def plain(text: str) -> str:
    """A text's own words: normalised, and without links, mentions or a retweet's prefix."""
    return " ".join(_PLACEHOLDER.sub(" ", normalize_tweet(text, hashtag_words=True)).split())


def words_of(text: str) -> list[str]:
    return _WORD.findall(text.casefold())


class Wording(NamedTuple):
    words: frozenset[str]
    figures: frozenset[str]
    names: frozenset[str]
    negated: bool
    directions: tuple[int, ...]  # for each of `_OPPOSITES`: 1 or -1 for one side alone, else 0

    @classmethod
    def of(cls, text: str) -> "Wording":
        words = frozenset(words_of(text))
        numbers = {re.sub(r",(?=\d{3})|\.0+$", "", word) for word in words if word[0].isdigit()}
        return cls(
            words,
            frozenset(numbers | {_FIGURES[word] for word in words & _FIGURES.keys()}),
            frozenset(word.casefold() for word in _WORD.findall(text)[1:] if word.istitle()),
            any(map(_NEGATION.fullmatch, words)),
            tuple(
                any(map(a.fullmatch, words)) - any(map(b.fullmatch, words)) for a, b in _OPPOSITES
            ),
        )

    def conflicts_with(self, other: "Wording") -> bool:
        """Whether they may say different things, however close their vectors are."""
        only_mine, only_theirs = self.words - other.words, other.words - self.words
        nearly_the_same = len(self.words & other.words) >= max(len(only_mine), len(only_theirs))
        return (
            self.negated != other.negated
            or not (self.figures <= other.figures or other.figures <= self.figures)
            or any(a * b < 0 for a, b in zip(self.directions, other.directions, strict=True))
            or bool(_un(only_mine) & only_theirs or _un(only_theirs) & only_mine)
            or bool(nearly_the_same and self.names & only_mine and other.names & only_theirs)
        )


def _un(words: frozenset[str]) -> set[str]:
    """Each word with a negative prefix: safe gives unsafe, and legal gives illegal."""
    return {
        prefix + word
        for word in words
        if len(word) > 3
        for prefix in ("un", "in", "il", "im", "dis", "non")
    }
