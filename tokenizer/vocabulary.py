"""A vocabulary is a list of pieces, and a piece's id is its row. These are its special tokens."""

import logging
import re
from collections.abc import Sequence

# BERT's own: filler, an unspellable word, the start of an input, the end of a text, a hidden piece.
CONTROLS = PAD, UNK, CLS, SEP, MASK = "[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"
# Ours, which the normaliser writes into posts.
STANDARD_PLACEHOLDERS = RETWEET, MENTION, HASHTAG, URL = "[RT]", "[MEN]", "[TAG]", "[URL]"
# Those that a new model gets, so add your own here. A saved model keeps the ones that it had.
PLACEHOLDERS = (RETWEET, MENTION, HASHTAG, URL)
CONTINUATION = "##"  # marks a piece that goes on with a word, as in play ##ing
_UNUSED = re.compile(r"\[unused\d+\]")
_IN_BRACKETS = re.compile(r"\[[^\s\[\]]+\]")

REMEDY = "download or save it again"  # ends each message about a damaged vocabulary

log = logging.getLogger(__name__)


class VocabularyError(ValueError):
    """A vocabulary can't be loaded or trained. The message names the cause and the remedy."""


def check_pieces(pieces: Sequence[str], source: object = "the vocabulary") -> None:
    """Refuse a list that BERT can't use, or that would not survive as one piece a line."""
    for line, piece in enumerate(pieces, 1):
        if "\n" in piece or "\r" in piece or "\0" in piece:
            cause = f"the piece {piece[:20]!r} holds a line break or a zero byte"
            outcome = f"so the vocabulary is corrupt; {REMEDY}"
            raise VocabularyError(f"{source}, line {line}: {cause}, {outcome}")
    present = set(pieces)
    if missing := [token for token in CONTROLS if token not in present]:
        cause = "it is cut off or isn't a BERT vocabulary, which has one piece a line"
        raise VocabularyError(f"{source} lacks {' '.join(missing)}: {cause}; {REMEDY}")
    if repeats := len(pieces) - len(present):  # some published vocabularies do
        log.warning("%s repeats pieces on %d lines; each takes its last row", source, repeats)


def placeholders_for(pieces: Sequence[str], stored: Sequence[str] | None) -> tuple[str, ...]:
    """A vocabulary's placeholders: those `stored` with it, or else those that it already holds.

    One that lacks even the standard four, such as Google's, is given all of `PLACEHOLDERS`.
    """
    if stored is None:
        held = [token for token in PLACEHOLDERS if token in pieces]
        stored = held if set(STANDARD_PLACEHOLDERS) <= set(held) else PLACEHOLDERS
    check_placeholders(stored, "PLACEHOLDERS")
    for token in stored:
        if token not in PLACEHOLDERS:
            message = "this model has the token %s, which PLACEHOLDERS lacks; no rule may write it"
            log.warning(message, token)
    return tuple(stored)


def check_placeholders(tokens: object, source: object) -> None:
    if not isinstance(tokens, list | tuple) or not tokens:
        raise VocabularyError(f"{source}: the placeholders must be a list, not {tokens!r:.40}")
    for token in tokens:
        if not (isinstance(token, str) and _IN_BRACKETS.fullmatch(token)) or token in CONTROLS:
            cause = f"{token!r} can't be a placeholder"
            raise VocabularyError(
                f"{source}: {cause}, which is a new name in brackets, as [NUM] is"
            )


def place_placeholders(pieces: list[str], placeholders: Sequence[str]) -> dict[str, int]:
    """Put the placeholders that `pieces` lacks into unused rows, or at its end. Say where."""
    unused = (row for row, piece in enumerate(pieces) if _UNUSED.fullmatch(piece))
    added = {}
    for placeholder in placeholders:
        if placeholder not in pieces:
            added[placeholder] = row = next(unused, len(pieces))
            pieces[row : row + 1] = [placeholder]
    return added


def is_lowercase(pieces: Sequence[str]) -> bool:
    """Whether a vocabulary was made from lower-cased text. Tokens such as [CLS] don't count."""
    return all(piece == piece.lower() for piece in pieces if not piece.startswith(("[", "<")))
