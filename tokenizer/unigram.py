"""SentencePiece's Unigram tokenizer (Kudo 2018): spell each word with its likeliest pieces.

    "Buenos días [URL]!"  ->  <s> ▁Buenos ▁días [URL] ▁! </s>

Each piece has a log-probability, and a spelling scores their sum. ▁ marks the start of a word.
Case and accents are kept, and only spaces part words, so it needs no rules for any language.
"""

import json
import math
import re
import struct
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tokenizer.base import Token, Tokenizer
from tokenizer.character_map import CharacterMap
from tokenizer.vocabulary import MASK, REMEDY, VocabularyError
from tokenizer.words import split_at_placeholders

CONTROLS = {"pad": "<pad>", "unk": "<unk>", "cls": "<s>", "sep": "</s>", "mask": "<mask>"}
WORD_START = "▁"
UNKNOWN_PENALTY = 10.0  # a character that is no piece scores this much below the rarest piece
_WORD = re.compile(rf"[^\s{WORD_START}]+")


class UnigramTokenizer(Tokenizer):
    """The tokenizer of XLM-RoBERTa and of the multilingual MiniLM, from their tokenizer.json."""

    def __init__(self, stored: dict[str, Any], placeholders: Sequence[str] | None = None) -> None:
        """`stored` is what tokenizer.json holds."""
        listed = stored["model"]["vocab"]
        added = [token["content"] for token in stored["added_tokens"] if token["id"] >= len(listed)]
        pieces = [piece for piece, _ in listed] + added
        super().__init__(pieces, tuple(CONTROLS.values()), placeholders)
        self._scores = [float(score) for _, score in listed]
        self._unknown = min(self._scores) - UNKNOWN_PENALTY
        self._ordinary = dict(self.ids)  # the pieces that can spell a word
        for row in (*self.special_ids, *range(len(listed), len(self))):
            self._ordinary.pop(self.pieces[row], None)
        # The longest piece that begins with each three characters, so as to try no longer one.
        self._longest = {piece[:3]: len(piece) for piece in sorted(self._ordinary, key=len)}
        self._characters = CharacterMap(_character_map(stored["normalizer"]))
        self._stored = {**stored, "model": None, "truncation": None, "padding": None}

    @classmethod
    def from_json(
        cls, stored: dict[str, Any], path: Path, placeholders: Sequence[str] | None = None
    ) -> "UnigramTokenizer":
        try:
            return cls(stored, placeholders)
        except (LookupError, TypeError, AttributeError, ValueError, struct.error) as error:
            cause = f"{path} is corrupt, or is not a tokenizer like XLM-RoBERTa's ({error!r})"
            raise VocabularyError(f"{cause}; {REMEDY}") from None

    def spell(self, word: str) -> list[tuple[int, int]]:
        """Viterbi's algorithm: the best spelling of `word`, as each piece's id and its end.

        The best spelling of `word[:end]` is that of some `word[:start]`, and then one piece.
        """
        pieces, scores, length = self._ordinary, self._scores, len(word)
        best = [0.0] + [-math.inf] * length  # best[end] is the score of that spelling,
        last = [(0, 0)] * (length + 1)  # and last[end] is its last piece's id and start
        for start, character in enumerate(word):
            so_far, reach = best[start], start + self._longest.get(word[start : start + 3], 2)
            piece, end = "", start
            for following in word[start:reach]:
                piece, end = piece + following, end + 1
                if piece in pieces and (score := so_far + scores[pieces[piece]]) > best[end]:
                    best[end], last[end] = score, (pieces[piece], start)
            if character not in pieces and (score := so_far + self._unknown) > best[start + 1]:
                best[start + 1], last[start + 1] = score, (self.unk_id, start)

        backwards: list[tuple[int, int]] = []
        end = length
        while end:
            row, start = last[end]
            if not (backwards and row == backwards[-1][0] == self.unk_id):  # a run is one <unk>
                backwards.append((row, end))
            end = start
        return backwards[::-1]

    def _ids_of_chunk(self, chunk: str) -> list[int]:
        ids = []
        for part in split_at_placeholders(chunk, self.placeholders):
            if part in self.placeholders:
                ids.append(self.ids[part])
                continue
            for word in _WORD.findall(self._characters.normalize(part)):
                ids += [row for row, _ in self.spell(WORD_START + word)]
        return ids

    def _tokens_with_offsets(self, text: str, allow_mask: bool) -> list[Token]:
        tokens = []
        for chunk in re.finditer("[^ ]+", text):
            at = chunk.start()
            parts = split_at_placeholders(chunk[0], self.placeholders, allow_mask)
            for index, part in enumerate(parts):
                if index % 2:
                    row = self.mask_id if part == MASK else self.ids[part]
                    tokens.append((row, (at, at + len(part))))
                else:
                    tokens += self._tokens_of_words(part, at)
                at += len(part)
        return tokens

    def _tokens_of_words(self, text: str, at: int) -> list[Token]:
        tokens = []
        origins = list(self._characters.origins(text, at))
        for word in _WORD.finditer(self._characters.normalize(text)):
            spans = [origins[word.start()], *origins[word.start() : word.end()]]  # the first is ▁'s
            start = 0
            for row, end in self.spell(WORD_START + word[0]):
                tokens.append((row, (spans[start][0], spans[end - 1][1])))
                start = end
        return tokens

    def _text_of(self, pieces: list[str]) -> str:
        spaced = (f" {p}" if p not in self._ordinary and p != "<unk>" else p for p in pieces)
        return "".join(spaced).replace(WORD_START, " ").strip()

    def continues_word(self, row: int) -> bool:
        return not self.pieces[row].startswith(WORD_START)

    def join(self, first: Sequence[int], second: Sequence[int] | None) -> tuple[list[int], int]:
        """`<s> first </s>`, then `</s> second </s>`. These models know only segment 0."""
        ids = [self.cls_id, *first, self.sep_id]
        ids += [] if second is None else [self.sep_id, *second, self.sep_id]
        return ids, len(ids)

    def save_pretrained(self, folder: str | Path, max_length: int | None = None) -> None:
        """Write the files that `load_tokenizer` and transformers' AutoTokenizer read."""
        listed = list(zip(self.pieces, self._scores, strict=False))  # added tokens have no score
        model = {"type": "Unigram", "unk_id": self.unk_id, "vocab": listed}
        flags = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False)
        added = [
            {"id": row, "content": self.pieces[row], "special": True, **flags}
            for row in sorted({*self.special_ids, *range(len(listed), len(self))})
        ]
        config = {
            "tokenizer_class": "PreTrainedTokenizerFast",
            **{f"{role}_token": token for role, token in CONTROLS.items()},
            "placeholders": self.placeholders,
            **({"model_max_length": max_length} if max_length else {}),
        }
        stored = {**self._stored, "model": model, "added_tokens": added}
        Path(folder).mkdir(parents=True, exist_ok=True)
        for name, content in (("tokenizer.json", stored), ("tokenizer_config.json", config)):
            Path(folder, name).write_bytes(json.dumps(content, ensure_ascii=False).encode())


def _character_map(normalizer: dict[str, Any]) -> str:
    """Some files add steps that strip or squeeze spaces, which parting words does anyway."""
    steps = normalizer.get("normalizers", [normalizer])
    if others := {step["type"] for step in steps} - {"Precompiled", "Strip", "Replace"}:
        raise ValueError(f"it normalises by {min(others)}")
    return {step["type"]: step for step in steps}["Precompiled"]["precompiled_charsmap"]
