"""Text to ids: the post normaliser, the sentence splitter, WordPiece and Unigram."""

from tokenizer.loading import load_tokenizer
from tokenizer.normalizer import normalize_aligned, normalize_tweet
from tokenizer.sentences import split_sentences
from tokenizer.trainer import train_vocabulary
from tokenizer.wordpiece import Encoding, WordPieceTokenizer

__all__ = [
    "Encoding",
    "WordPieceTokenizer",
    "load_tokenizer",
    "normalize_aligned",
    "normalize_tweet",
    "split_sentences",
    "train_vocabulary",
]
