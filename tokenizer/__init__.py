"""Text to ids: the post normaliser, the sentence splitter, WordPiece and Unigram."""

from collections.abc import Sequence
from pathlib import Path

from tokenizer.base import Encoding, Tokenizer
from tokenizer.by_name import find_vocabulary
from tokenizer.files import read_json, read_placeholders
from tokenizer.normalizer import normalize_aligned, normalize_tweet
from tokenizer.sentences import split_sentences
from tokenizer.trainer import train_vocabulary
from tokenizer.unigram import UnigramTokenizer
from tokenizer.wordpiece import WordPieceTokenizer

__all__ = [
    "Encoding",
    "WordPieceTokenizer",
    "load_tokenizer",
    "normalize_aligned",
    "normalize_tweet",
    "split_sentences",
    "train_vocabulary",
]


def load_tokenizer(model: str | Path, placeholders: Sequence[str] | None = None) -> Tokenizer:
    """The tokenizer of a model, given its folder, its hub name or a short name.

    `placeholders` are for a folder that names none, such as Google's.
    """
    folder = model if isinstance(model, Path) else find_vocabulary(model)
    path = folder / "tokenizer.json"
    match {} if (folder / "vocab.txt").exists() else read_json(path):
        case {"model": {"vocab": list()}} as stored:  # WordPiece's is a dict, without scores
            named = read_placeholders(folder) or placeholders
            return UnigramTokenizer.from_json(stored, path, named)
    return WordPieceTokenizer.from_pretrained(folder, placeholders)
