"""Text to ids: the post normaliser, the sentence splitter, and WordPiece with its trainer."""

from tokenizer.normalizer import normalize_aligned, normalize_tweet
from tokenizer.sentences import split_at_punctuation, split_sentences
from tokenizer.trainer import coverage, extend_vocabulary, train_vocabulary
from tokenizer.vocabulary import PLACEHOLDERS
from tokenizer.wordpiece import Encoding, WordPieceTokenizer, truncate_pair

__all__ = [
    "PLACEHOLDERS",
    "Encoding",
    "WordPieceTokenizer",
    "coverage",
    "extend_vocabulary",
    "normalize_aligned",
    "normalize_tweet",
    "split_at_punctuation",
    "split_sentences",
    "train_vocabulary",
    "truncate_pair",
]
