"""The public corpora that are known by their columns, and what each means by "claim"."""

from collections.abc import Iterable

# After Baker (2022), who gave doubtful posts, such as rhetorical questions, to "no claim".
DEFINITION = (
    "A claim is a statement put forward as true, which others might not believe. "
    "A post that only hints at one, or could be read either way, is not a claim."
)

_MEANINGS = {
    "checkthat": "a factual claim that can be verified (CheckThat! 2022, task 1B)",
    "ukp": "an argument for or against the topic (UKP Sentential Argument Mining)",
    "lesa": "an assertion, with or without evidence (LESA)",
    "claimbuster": "a factual statement, whether or not it is worth checking (ClaimBuster)",
}
_SOME_COLUMNS = {
    "checkthat": {"topic", "tweet_id", "tweet_url", "tweet_text", "class_label"},
    "ukp": {"topic", "sentenceHash", "sentence", "annotation"},
    "claimbuster": {"Sentence_id", "Text", "Speaker", "Verdict"},
}
# These names are so common that only the exact header tells the corpus.
_EXACT_COLUMNS = {
    "lesa": ["tweet_text", "claim"],
    "rumoureval": ["id", "conversation_id", "parent_id", "text", "label"],
}
NAMES = frozenset(_SOME_COLUMNS | _EXACT_COLUMNS)


def meaning_of_claim(corpus: str | None) -> str | None:
    """What the label "claim" stands for in `corpus`, if that is known."""
    return _MEANINGS.get(corpus or "")


def recognise(columns: Iterable[str]) -> str | None:
    """The corpus that has these columns, if any."""
    names = [column.lower() for column in columns]
    for corpus, some in _SOME_COLUMNS.items():
        if {column.lower() for column in some} <= set(names):
            return corpus
    return next((corpus for corpus, exact in _EXACT_COLUMNS.items() if names == exact), None)
