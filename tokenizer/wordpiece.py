"""BERT's tokenizer: cut text into words, then spell each word with the longest pieces that fit.

    "Unmasking [URL]!"  ->  [CLS] un ##mas ##king [URL] ! [SEP]

It departs from the reference in two ways. A control token typed in a text is ordinary text, so
that a post can't steer the model. And the four placeholders are always tokens of their own.
"""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self, TypeVar

from tokenizer import files, vocabulary
from tokenizer.vocabulary import CONTINUATION, CONTROLS, PLACEHOLDERS
from tokenizer.words import WordSplitter

MAX_WORD_LENGTH = 100  # as in BERT, a longer word is [UNK]
_CACHE_ENTRIES = 2**17
_CACHED_LENGTH = 40  # longer chunks seldom come twice, and would leave the cache's size unbounded

Item = TypeVar("Item")


@dataclass(frozen=True)
class Encoding:
    """A text, or a pair of texts, as the model reads it. The lists have one entry a token."""

    ids: list[int]
    tokens: list[str]
    type_ids: list[int]  # 0 in the first text, 1 in the second
    offsets: list[tuple[int, int]]  # into the token's own text; (0, 0) for [CLS] and [SEP]
    truncated: bool


class WordPieceTokenizer:
    """Turns text into ids and back. A piece's id is its position in `pieces`.

    Placeholders that `pieces` lacks take [unusedN] rows, or new rows at the end; `added` lists
    them, because their vectors have yet to be trained. `strip_accents` follows `lowercase`
    unless it is given.
    """

    def __init__(
        self,
        pieces: Sequence[str],
        lowercase: bool = True,
        *,
        strip_accents: bool | None = None,
        split_chinese: bool = True,
    ) -> None:
        self.pieces = list(pieces)
        vocabulary.check_pieces(self.pieces)
        self.added = vocabulary.place_placeholders(self.pieces)
        self.ids = {piece: row for row, piece in enumerate(self.pieces)}
        self.pad_id, self.unk_id, self.cls_id, self.sep_id, self.mask_id = (
            self.ids[token] for token in CONTROLS
        )
        self.special_ids = frozenset(self.ids[token] for token in CONTROLS + PLACEHOLDERS)
        self.lowercase = lowercase
        self.splitter = WordSplitter(lowercase, strip_accents, split_chinese)
        self._continuations = {
            piece.removeprefix(CONTINUATION): row
            for piece, row in self.ids.items()
            if piece.startswith(CONTINUATION)
        }
        self._longest_piece = max(map(len, self.pieces))
        self._cache: dict[str, tuple[int, ...]] = {}

    @classmethod
    def from_pretrained(cls, folder: str | Path) -> Self:
        """Load a model's vocab.txt, or else its tokenizer.json, with its settings.

        `folder` may also be a hub name or a short name, as for the model.
        """
        from tokenizer.by_name import find_vocabulary  # `requests` is slow to import

        found = folder if isinstance(folder, Path) else find_vocabulary(os.fspath(folder))
        pieces, settings = files.read_folder(found)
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
    def settings(self) -> dict[str, bool]:
        """The keyword arguments that make another vocabulary's tokenizer split words alike."""
        return {
            "lowercase": self.lowercase,
            "strip_accents": self.splitter.strip_accents,
            "split_chinese": self.splitter.split_chinese,
        }

    def __len__(self) -> int:
        return len(self.pieces)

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

    def encode(
        self,
        text: str,
        pair: str | None = None,
        max_length: int | None = None,
        *,
        allow_mask: bool = False,
    ) -> Encoding:
        """Encode `[CLS] text [SEP]` or `[CLS] text [SEP] pair [SEP]`, in `max_length` ids at most.

        With `allow_mask`, a typed [MASK] is the control token, for filling in blanks.
        """
        first = self._tokens_with_offsets(text, allow_mask)
        second = self._tokens_with_offsets(pair or "", allow_mask)
        full_length = len(first) + len(second)
        if max_length is not None:
            controls = 2 if pair is None else 3
            if max_length < controls:
                raise ValueError(
                    f"a length of {max_length} can't hold even [CLS] and [SEP]; "
                    f"allow more than {controls} tokens"
                )
            first, second = truncate_pair(first, second, max_length - controls)
        truncated = len(first) + len(second) < full_length

        first = [(self.cls_id, (0, 0)), *first, (self.sep_id, (0, 0))]
        if pair is not None:
            second.append((self.sep_id, (0, 0)))
        ids = [row for row, _ in first + second]
        return Encoding(
            ids=ids,
            tokens=[self.pieces[row] for row in ids],
            type_ids=[0] * len(first) + [1] * len(second),
            offsets=[span for _, span in first + second],
            truncated=truncated,
        )

    def _tokens_with_offsets(
        self, text: str, allow_mask: bool
    ) -> list[tuple[int, tuple[int, int]]]:
        """Each token's id, with the start and end of the part of `text` that it spells."""
        tokens = []
        for word, origins in self.splitter.split_aligned(text, allow_mask):
            start = 0
            for row in self.spell(word):
                piece = word if row == self.unk_id else self.pieces[row].removeprefix(CONTINUATION)
                end = start + len(piece)
                tokens.append((row, (origins[start], origins[end - 1] + 1)))
                start = end
        return tokens

    def encode_ids(self, texts: Iterable[str]) -> list[list[int]]:
        """The ids that `encode` gives for each text, uncut, and nothing else.

        No token spans a space, and most of what lies between two spaces has been seen before,
        so the usual cost of a word is one look-up.
        """
        if isinstance(texts, str):
            raise TypeError("encode_ids takes a list of texts; for one text, use encode")
        cached = self._cache.get
        encoded = []
        for text in texts:
            ids = [self.cls_id]
            for chunk in text.split(" "):  # bare split() cuts at \x1c too, which BERT drops
                ids += cached(chunk) or self._encode_chunk(chunk)
            ids.append(self.sep_id)
            encoded.append(ids)
        return encoded

    def _encode_chunk(self, chunk: str) -> tuple[int, ...]:
        ids = tuple([row for word in self.splitter.split(chunk) for row in self.spell(word)])
        if len(chunk) <= _CACHED_LENGTH:
            if len(self._cache) >= _CACHE_ENTRIES:
                self._cache.clear()  # common chunks are back at once; tracking use would cost more
            self._cache[chunk] = ids
        return ids

    def decode(self, ids: Iterable[int]) -> str:
        """The words that `ids` spell, a space between each two, without [CLS], [SEP] and [PAD]."""
        tokens = []
        for row in map(int, ids):
            if not 0 <= row < len(self):
                raise ValueError(f"id {row} is outside this vocabulary of {len(self):,} pieces")
            if row not in (self.cls_id, self.sep_id, self.pad_id):
                tokens.append(self.pieces[row])
        return " ".join(tokens).replace(f" {CONTINUATION}", "")


def truncate_pair(
    first: list[Item], second: list[Item], room: int
) -> tuple[list[Item], list[Item]]:
    """Shorten two lists to `room` items in all, taking from the end of whichever is longer.

    When both must be cut and `room` is odd, the spare place goes to the one that began longer,
    or to the second if they began equal, as in the reference.
    """
    if len(first) > len(second):
        second, first = truncate_pair(second, first, room)
        return first, second
    first = first[: room // 2]
    return first, second[: room - len(first)]
