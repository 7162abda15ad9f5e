"""Text to ids: the post normaliser, the sentence splitter, and WordPiece with its trainer."""

from tokenizer.normalizer import normalize_aligned, normalize_tweet
from tokenizer.vocabulary import PLACEHOLDERS
from tokenizer.wordpiece import Encoding, WordPieceTokenizer, truncate_pair

__all__ = [
    "PLACEHOLDERS",
    "Encoding",
    "WordPieceTokenizer",
    "normalize_aligned",
    "normalize_tweet",
    "truncate_pair",
]
