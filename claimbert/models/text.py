"""From raw text to a model's input. Training and predicting both come through here."""

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

from bert.packed import Tokens
from data import Record
from data.errors import InputError
from data.names import bare
from tokenizer import normalize_tweet, split_sentences
from tokenizer.base import Tokenizer, truncate_pair
from tokenizer.normalizer import VERSION, normalize_aligned

CHUNK = 512  # texts that are tokenised and sorted by length together
_PLACEHOLDER = re.compile(r"^\[RT\] ?:? ?\[MEN\] ?:?|\[(?:RT|MEN|TAG|URL)\]")

Item = TypeVar("Item")


@dataclass(frozen=True)
class TextRules:
    """How a model reads. Its folder stores these, so predicting can't drift from training."""

    max_length: int
    hashtag_words: bool  # keep a hashtag's words after [TAG]
    windows: bool = True  # read a long text whole, in windows, where Baker 2022 cuts it
    version: int = VERSION  # of the normaliser and the sentence splitter


@dataclass(frozen=True)
class Preprocessor:
    """A tokenizer with a model's rules: it normalises, tokenises and fits text to the model."""

    tokenizer: Tokenizer
    rules: TextRules

    def normalize(self, text: str) -> str:
        rules, own = self.rules, self.tokenizer.placeholders
        return normalize_tweet(text, rules.hashtag_words, version=rules.version, placeholders=own)

    def sentences(self, text: str) -> list[tuple[int, int]]:
        return split_sentences(text, version=self.rules.version)

    def pieces(self, texts: Iterable[str]) -> list[list[int]]:
        """The ids of each text, without [CLS] and [SEP]."""
        return [ids[1:-1] for ids in self.tokenizer.encode_ids([self.normalize(t) for t in texts])]

    def pieces_and_spans(self, text: str) -> tuple[list[int], list[tuple[int, int]]]:
        """The ids of one text, and the stretch of the raw text that each came from."""
        rules, own = self.rules, self.tokenizer.placeholders
        aligned = normalize_aligned(
            text, rules.hashtag_words, version=rules.version, placeholders=own
        )
        encoding = self.tokenizer.encode(aligned.text)
        return encoding.ids[1:-1], [aligned.original_span(*span) for span in encoding.offsets[1:-1]]

    def join(self, first: Sequence[int], second: Sequence[int] | None = None) -> Tokens:
        """One input, cut to `max_length`. A pair loses tokens from its longer text first."""
        room = self.room(pair=second is not None)
        if second is None:
            return Tokens(*self.tokenizer.join(first[:room], None))
        return Tokens(*self.tokenizer.join(*truncate_pair(list(first), list(second), room)))

    def room(self, pair: bool) -> int:
        """How many pieces an input holds beside its control tokens."""
        return self.rules.max_length - self.tokenizer.control_count(pair)

    def fits(self, text: Sequence[int], context: Sequence[int] | None = None) -> bool:
        return len(text) + len(context or ()) <= self.room(pair=context is not None)

    def windows(self, text: Sequence[int], context: Sequence[int] | None = None) -> list[Tokens]:
        """Inputs that together hold all of `text`, each after the `context`, such as a topic."""
        parts, room = [text], self.room(pair=context is not None)
        if self.rules.windows and not self.fits(text, context):
            if context is not None:
                context = context[: max(room // 2, room - len(text))]
                room -= len(context)
            parts = [text[start : start + room] for start in window_starts(len(text), room)]
        return [self.join(part) if context is None else self.join(context, part) for part in parts]


def pair_inputs(
    preprocessor: Preprocessor, pairs: Sequence[Sequence[str]], apart: bool
) -> list[list[Tokens]]:
    """For each pair of texts one input that holds both or, read `apart`, an input for each."""
    firsts, seconds = (preprocessor.pieces(pair[side] for pair in pairs) for side in (0, 1))
    join, both = preprocessor.join, zip(firsts, seconds, strict=True)
    return [[join(a), join(b)] if apart else [join(a, b)] for a, b in both]


def text_pair(record: Record) -> str:
    found = next((v for name, v in record.fields.items() if bare(name) == "textpair"), None)
    if found is None or isinstance(found, dict | list) or not str(found).strip():
        cause = "a pair needs its second text in a column named text_pair, and this row has none"
        raise InputError(f"{record.where}: {cause}")
    return str(found)


def plain(text: str) -> str:
    """A text's own words: normalised, and without links, mentions or a retweet's prefix."""
    return " ".join(_PLACEHOLDER.sub(" ", normalize_tweet(text, hashtag_words=True)).split())


def window_starts(length: int, room: int) -> list[int]:
    """Evenly spaced starts for windows of `room` tokens that overlap by a quarter or more."""
    if length <= room:
        return [0]
    steps = -(-(length - room) // max(1, room * 3 // 4))
    return [(length - room) * step // steps for step in range(steps + 1)]


def chunks(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    stream = iter(items)
    while chunk := list(itertools.islice(stream, size)):
        yield chunk
