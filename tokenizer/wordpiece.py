"""BERT's tokenizer: cut text into words, then spell each word with the longest pieces that fit.

"Unmasking [URL]!"  ->  [CLS] un ##mas ##king [URL] ! [SEP]
"""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

from tokenizer import files, vocabulary
from tokenizer.base import Token, Tokenizer
from tokenizer.by_name import find_vocabulary
from tokenizer.vocabulary import CONTINUATION, CONTROLS
from tokenizer.words import WordSplitter

MAX_WORD_LENGTH = 100  # as in BERT, a longer word is [UNK]


class WordPieceTokenizer(Tokenizer):
    """The tokenizer of English BERTs. `strip_accents` follows `lowercase` unless it is given."""

    def __init__(
        self,
        pieces: Sequence[str],
        lowercase: bool = True,
        *,
        strip_accents: bool | None = None,
        split_chinese: bool = True,
        placeholders: Sequence[str] | None = None,
    ) -> None:
        vocabulary.check_pieces(pieces)
        super().__init__(pieces, CONTROLS, placeholders)
        self.lowercase = lowercase
        self.splitter = WordSplitter(lowercase, strip_accents, split_chinese, self.placeholders)
        self._continuations = {
            piece.removeprefix(CONTINUATION): row
            for piece, row in self.ids.items()
            if piece.startswith(CONTINUATION)
        }
        self._longest_piece = max(map(len, self.pieces))

    @classmethod
    def from_pretrained(cls, folder: str | Path, placeholders: Sequence[str] | None = None) -> Self:
        """Load a model's vocab.txt, or else its tokenizer.json, with its settings.

        `folder` may also be a hub name or a short name, as for the model. `placeholders` are for a
        folder that names none.
        """
        found = folder if isinstance(folder, Path) else find_vocabulary(os.fspath(folder))
        pieces, settings = files.read_folder(found)
        settings["placeholders"] = settings["placeholders"] or placeholders
        return cls(pieces, **settings)

    @classmethod
    def from_file(cls, path: str | Path) -> Self:
        """Load a bare vocab.txt. It lower-cases if no piece has a capital."""
        pieces = files.read_pieces(Path(path))
        return cls(pieces, vocabulary.is_lowercase(pieces))

    def save_pretrained(self, folder: str | Path, max_length: int | None = None) -> None:
        """Write the files that `from_pretrained` and transformers' AutoTokenizer read."""
        files.write_folder(Path(folder), self.pieces, self.settings, max_length)

    @property
    def settings(self) -> dict[str, Any]:
        """The keyword arguments that make another vocabulary's tokenizer split words alike."""
        return {
            "lowercase": self.lowercase,
            "strip_accents": self.splitter.strip_accents,
            "split_chinese": self.splitter.split_chinese,
            "placeholders": self.placeholders,
        }

    def spell(self, word: str, continuation: bool = False) -> list[int]:
        """WordPiece itself: take the longest piece that fits, then go on from where it ends.

        A word that can't be spelt to its end is one [UNK]. With `continuation`, `word` is the
        tail of a word, so even its first piece is a ## piece.
        """
        if len(word) > MAX_WORD_LENGTH:
            return [self.unk_id]
        ids = []
        table = self._continuations if continuation else self.ids
        while word:
            piece = word[: self._longest_piece]
            while piece not in table:
                piece = piece[:-1]
                if not piece:
                    return [self.unk_id]
            ids.append(table[piece])
            word, table = word[len(piece) :], self._continuations
        return ids

    def _tokens_with_offsets(self, text: str, allow_mask: bool) -> list[Token]:
        tokens = []
        for word, origins in self.splitter.split_aligned(text, allow_mask):
            start = 0
            for row in self.spell(word):
                piece = word if row == self.unk_id else self.pieces[row].removeprefix(CONTINUATION)
                end = start + len(piece)
                tokens.append((row, (origins[start], origins[end - 1] + 1)))
                start = end
        return tokens

    def _ids_of_chunk(self, chunk: str) -> list[int]:
        return [row for word in self.splitter.split(chunk) for row in self.spell(word)]

    def _text_of(self, pieces: list[str]) -> str:
        return " ".join(pieces).replace(f" {CONTINUATION}", "")

    def continues_word(self, row: int) -> bool:
        return self.pieces[row].startswith(CONTINUATION)

    def join(self, first: Sequence[int], second: Sequence[int] | None) -> tuple[list[int], int]:
        """`[CLS] first [SEP]`, then `second [SEP]` as segment 1."""
        ids = [self.cls_id, *first, self.sep_id]
        return ids if second is None else [*ids, *second, self.sep_id], len(ids)
