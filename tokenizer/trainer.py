"""Learn a WordPiece vocabulary from a corpus, extend an existing one, and measure how one fits.

Each function reads its texts once, already normalised, and keeps only a count of each word.
"""

import heapq
import logging
import string
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple, get_args

from tokenizer.merges import Score, characters_of, merged_pieces
from tokenizer.vocabulary import CONTROLS, PLACEHOLDERS, VocabularyError
from tokenizer.wordpiece import MAX_WORD_LENGTH, WordPieceTokenizer
from tokenizer.words import WordSplitter

_PENDING_CHUNKS = 500_000

log = logging.getLogger(__name__)


def train_vocabulary(
    texts: Iterable[str], size: int = 30522, *, score: Score = "frequency", lowercase: bool = True
) -> list[str]:
    """`size` pieces: the special tokens, single characters, then merges in the order made.

    There are fewer if every word of the corpus becomes a piece before then.
    """
    specials = [*CONTROLS, *PLACEHOLDERS]
    if score not in get_args(Score):
        raise VocabularyError(f"{score!r} is no score; choose {' or '.join(get_args(Score))}")
    if size < len(specials) + 2:
        cause = f"a vocabulary of {size} has no room beside its {len(specials)} special tokens"
        raise VocabularyError(f"{cause}; ask for some thousands of pieces")
    splitter = WordSplitter(lowercase)
    word_counts = _count_words(texts, splitter)
    word_counts = {word: n for word, n in word_counts.items() if len(word) <= MAX_WORD_LENGTH}
    if not word_counts:
        raise VocabularyError("the corpus has no words to learn a vocabulary from; check its texts")

    alphabet = _alphabet(word_counts, splitter)
    room = (size - len(specials)) // 2  # or a long tail of rare characters leaves none for words
    if len(alphabet) > room:
        log.info("only the %d commonest characters fit; words with others become [UNK]", room)
        kept = set(alphabet[:room])
        word_counts = {w: n for w, n in word_counts.items() if kept.issuperset(characters_of(w))}

    pieces = dict.fromkeys(specials + sorted(alphabet[:room]))  # a set that keeps its order
    for piece in merged_pieces(word_counts, score):
        pieces[piece] = None
        if len(pieces) == size:
            break
    else:
        log.info("only %d pieces were needed to make every word whole", len(pieces))
    return list(pieces)


def extend_vocabulary(tokenizer: WordPieceTokenizer, texts: Iterable[str], count: int) -> list[str]:
    """The tokenizer's pieces in their rows, then up to `count` words that save the most pieces.

    A word saves all but one of its pieces each time it occurs. One that is now [UNK] is counted
    as a piece a character. A word seen once is never added: its vector could not be learnt.
    """
    if count < 0:
        raise VocabularyError(f"can't add {count} pieces to a vocabulary; ask for 0 or more")
    savings = {}
    for word, occurrences in _count_words(texts, tokenizer.splitter).items():
        if occurrences > 1 and word not in tokenizer.ids and len(word) <= MAX_WORD_LENGTH:
            ids = tokenizer.spell(word)
            savings[word] = occurrences * (len(word) if ids == [tokenizer.unk_id] else len(ids) - 1)
    if len(savings) < count:
        log.info("the corpus has only %d words worth adding, not %d", len(savings), count)
    return tokenizer.pieces + heapq.nsmallest(count, savings, key=lambda w: (-savings[w], w))


class Coverage(NamedTuple):
    """How well a vocabulary fits a corpus. Punctuation marks are words; placeholders are not."""

    words: int
    pieces_per_word: float
    unknown_rate: float  # the share of words that become [UNK]


def coverage(tokenizer: WordPieceTokenizer, texts: Iterable[str]) -> Coverage:
    """Measure the tokenizer on `texts`, which should be ones that it was not trained on."""
    words = pieces = unknown = 0
    for word, occurrences in _count_words(texts, tokenizer.splitter).items():
        ids = tokenizer.spell(word)
        words += occurrences
        pieces += occurrences * len(ids)
        unknown += occurrences * (ids == [tokenizer.unk_id])
    if not words:
        raise VocabularyError("there are no words to measure the vocabulary on; check the texts")
    return Coverage(words, pieces / words, unknown / words)


def _count_words(texts: Iterable[str], splitter: WordSplitter) -> dict[str, int]:
    """Count what lies between spaces first, so that a chunk which repeats is split only once."""
    words: Counter[str] = Counter()
    chunks: Counter[str] = Counter()

    def split_chunks() -> None:
        for chunk, occurrences in chunks.items():
            for word in splitter.split(chunk):
                words[word] += occurrences
        chunks.clear()

    for text in texts:
        chunks.update(text.split(" "))
        if len(chunks) > _PENDING_CHUNKS:
            split_chunks()
    split_chunks()
    return {word: n for word, n in words.items() if word not in splitter.placeholders}


def _alphabet(word_counts: dict[str, int], splitter: WordSplitter) -> list[str]:
    """The one-character pieces, commonest first.

    Those that the corpus lacks come last: the rest of ASCII, and the other form (x or ##x) of
    each character seen. Without them, one unlucky letter would turn a whole word into [UNK].
    """
    counts: Counter[str] = Counter()
    for word, occurrences in word_counts.items():
        for piece in characters_of(word):
            counts[piece] += occurrences
    spares = {
        piece
        for character in {*string.printable, *(piece[-1] for piece in counts)}
        for word in splitter.split(character * 2)  # punctuation stays apart, so gets no ## form
        for piece in characters_of(word)
    }
    return sorted(spares | set(counts), key=lambda piece: (-counts[piece], piece))
