"""What WordPiece and Unigram share. The rest of claimbert knows a tokenizer only by this class.

Both depart from the reference in two ways. A control token typed in a text is ordinary text, so
that a post can't steer the model. And the placeholders are always tokens of their own.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from tokenizer.vocabulary import place_placeholders, placeholders_for

_CACHE_ENTRIES = 2**17
_CACHED_LENGTH = 40  # longer chunks seldom come twice, and would leave the cache's size unbounded

T = TypeVar("T")
Token = tuple[int, tuple[int, int]]  # an id, and the start and end of the text that it spells


@dataclass(frozen=True)
class Encoding:
    """A text, or a pair of texts, as the model reads it. The lists have one entry a token."""

    ids: list[int]
    tokens: list[str]
    type_ids: list[int]  # 0 in the first text, 1 in the second
    offsets: list[tuple[int, int]]  # into the token's own text; (0, 0) for [CLS] and [SEP]
    truncated: bool


class Tokenizer(ABC):
    """Turns text into ids and back. A piece's id is its position in `pieces`.

    Placeholders that `pieces` lacks take [unusedN] rows, or new rows at the end; `added` lists
    them, because their vectors have yet to be trained.
    """

    def __init__(
        self, pieces: Sequence[str], controls: tuple[str, ...], placeholders: Sequence[str] | None
    ) -> None:
        self.pieces = list(pieces)
        self.placeholders = placeholders_for(pieces, placeholders)
        self.added = place_placeholders(self.pieces, self.placeholders)
        self.ids = {piece: row for row, piece in enumerate(self.pieces)}
        control_ids = [self.ids[token] for token in controls]
        self.pad_id, self.unk_id, self.cls_id, self.sep_id, self.mask_id = control_ids
        self.special_ids = frozenset(self.ids[token] for token in controls + self.placeholders)
        self._cache: dict[str, tuple[int, ...]] = {}

    @abstractmethod
    def join(self, first: Sequence[int], second: Sequence[int] | None) -> tuple[list[int], int]:
        """One or two texts' ids among the control tokens, and how many of all are in segment 0."""

    @abstractmethod
    def continues_word(self, row: int) -> bool: ...

    @abstractmethod
    def save_pretrained(self, folder: str | Path, max_length: int | None = None) -> None: ...

    @abstractmethod
    def _tokens_with_offsets(self, text: str, allow_mask: bool) -> list[Token]: ...

    @abstractmethod
    def _ids_of_chunk(self, chunk: str) -> list[int]: ...

    @abstractmethod
    def _text_of(self, pieces: list[str]) -> str: ...

    def __len__(self) -> int:
        return len(self.pieces)

    def control_count(self, pair: bool) -> int:
        return len(self.join([], [] if pair else None)[0])

    def encode(
        self,
        text: str,
        pair: str | None = None,
        max_length: int | None = None,
        *,
        allow_mask: bool = False,
    ) -> Encoding:
        """Encode a text or a pair, with its control tokens, in `max_length` ids at most.

        With `allow_mask`, a typed [MASK] is the control token, for filling in blanks.
        """
        first = self._tokens_with_offsets(text, allow_mask)
        second = self._tokens_with_offsets(pair or "", allow_mask)
        full_length = len(first) + len(second)
        if max_length is not None:
            if max_length < (controls := self.control_count(pair is not None)):
                cause = f"a length of {max_length} can't hold even [CLS] and [SEP]"
                raise ValueError(f"{cause}; allow more than {controls} tokens")
            first, second = truncate_pair(first, second, max_length - controls)

        second_ids = None if pair is None else [row for row, _ in second]
        ids, first_length = self.join([row for row, _ in first], second_ids)
        spans = (span for _, span in first + second)
        return Encoding(
            ids=ids,
            tokens=[self.pieces[row] for row in ids],
            type_ids=[0] * first_length + [1] * (len(ids) - first_length),
            offsets=[(0, 0) if row in (self.cls_id, self.sep_id) else next(spans) for row in ids],
            truncated=len(first) + len(second) < full_length,
        )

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
        ids = tuple(self._ids_of_chunk(chunk))
        if len(chunk) <= _CACHED_LENGTH:
            if len(self._cache) >= _CACHE_ENTRIES:
                self._cache.clear()  # common chunks are back at once; tracking use would cost more
            self._cache[chunk] = ids
        return ids

    def decode(self, ids: Iterable[int]) -> str:
        """The words that `ids` spell, a space between each two, without [CLS], [SEP] and [PAD]."""
        pieces = []
        for row in map(int, ids):
            if not 0 <= row < len(self):
                raise ValueError(f"id {row} is outside this vocabulary of {len(self):,} pieces")
            if row not in (self.cls_id, self.sep_id, self.pad_id):
                pieces.append(self.pieces[row])
        return self._text_of(pieces)


def truncate_pair(first: list[T], second: list[T], room: int) -> tuple[list[T], list[T]]:
    """Shorten two lists to `room` items in all, taking from the end of whichever is longer.

    When both must be cut and `room` is odd, the spare place goes to the one that began longer,
    or to the second if they began equal, as in the reference.
    """
    if len(first) > len(second):
        second, first = truncate_pair(second, first, room)
        return first, second
    first = first[: room // 2]
    return first, second[: room - len(first)]
