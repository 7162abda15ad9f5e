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
_STOP_WORD = re.compile(
    r"the|an?|and|or|but|of|to|in|on|at|by|for|with|from|as|is|are|was|were|be|been|has|have|had|"
    r"do|does|did|will|it|its|this|that|i|you|he|she|we|they|his|her|their|s"
)
_SCOPE = 2  # words after a negation that it is taken to deny
_SHORT = 20  # distinct words; in a longer text, a "not" is often beside the point
_FIGURES = {
    word: figure
    for pair in re.split(
        ", ",
        "two 2, three 3, four 4, five 5, six 6, seven 7, eight 8, nine 9, ten 10, eleven 11, "
        "twelve 12, twenty 20, thirty 30, forty 40, fifty 50, sixty 60, seventy 70, eighty 80, "
        "ninety 90, hundred, thousand, million, bn billion, trillion, halved half, third, quarter, "
        "twice doubled double, tripled triple, quadrupled quadruple",
    )
    for figure in pair.split()[-1:]
    for word in pair.split()
    if word.isalpha()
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


def terms_of(text: str) -> list[str]:
    """The words that carry meaning, cut to five letters as a rough stem."""
    return [word[:5] for word in words_of(text) if not _STOP_WORD.fullmatch(word)]


def is_figure(term: str) -> bool:
    return term[0].isdigit() or term in ("milli", "billi", "trill", "thous", "perce")


class Wording(NamedTuple):
    words: frozenset[str]
    terms: tuple[str, ...]
    figures: frozenset[str]
    names: frozenset[str]
    denied: frozenset[str]  # its negations, and the terms that follow them
    affirmed: frozenset[str]
    directions: tuple[int, ...]  # for each of `_OPPOSITES`: 1 or -1 for one side alone, else 0

    @classmethod
    def of(cls, text: str) -> "Wording":
        words = frozenset(words_of(text))
        numbers = {re.sub(r",(?=\d{3})|\.0+$", "", word) for word in words if word[0].isdigit()}
        denied = set()
        for clause in map(words_of, re.split(r"[.!?;:]\s", text)):
            for at in (at for at, word in enumerate(clause) if _NEGATION.fullmatch(word)):
                denied |= {"not", *terms_of(" ".join(clause[at + 1 : at + 1 + _SCOPE]))}
        return cls(
            words,
            tuple(terms_of(text)),
            frozenset(numbers | {_FIGURES[word] for word in words & _FIGURES.keys()}),
            frozenset(word.casefold() for word in _WORD.findall(text)[1:] if word.istitle()),
            frozenset(denied),
            frozenset(terms_of(text)) - denied,
            tuple(
                any(map(a.fullmatch, words)) - any(map(b.fullmatch, words)) for a, b in _OPPOSITES
            ),
        )

    def conflicts_with(self, other: "Wording") -> bool:
        """Whether they may say different things, however close their vectors are."""
        only_mine, only_theirs = self.words - other.words, other.words - self.words
        nearly_the_same = len(self.words & other.words) >= max(len(only_mine), len(only_theirs))
        opposed = any(a * b < 0 for a, b in zip(self.directions, other.directions, strict=True))
        if nearly_the_same or max(len(self.words), len(other.words)) <= _SHORT:
            opposed |= bool(self.denied) != bool(other.denied)
        return (
            opposed
            or bool(self.denied & other.affirmed or other.denied & self.affirmed)
            or not (self.figures <= other.figures or other.figures <= self.figures)
            or bool(_un(only_mine) & only_theirs or _un(only_theirs) & only_mine)
            or bool(nearly_the_same and self.names & only_mine and other.names & only_theirs)
            or self._has_another_subject(other)
        )

    def _has_another_subject(self, other: "Wording") -> bool:
        """As in "garlic kills the virus" and "sunlight kills the virus"."""
        mine, theirs = set(self.terms), set(other.terms)
        if not (mine and theirs) or self.terms[0] in theirs or other.terms[0] in mine:
            return False
        said_of_it = mine - {self.terms[0]} <= theirs or theirs - {other.terms[0]} <= mine
        return said_of_it and not (self.terms[0].isdigit() or other.terms[0].isdigit())


def _un(words: frozenset[str]) -> set[str]:
    """Each word with a negative prefix: safe gives unsafe, and legal gives illegal."""
    return {
        prefix + word
        for word in words
        if len(word) > 3
        for prefix in ("un", "in", "il", "im", "dis", "non")
    }
