"""The cascade's first stage: `ready-tiny` reads every sentence, and little more than ids is kept.

A million posts have two million sentences. As objects they would fill a laptop's memory, so here
a distinct sentence is a number, its token ids are bytes, and its places are rows of one array.
"""

import functools
import hashlib
import itertools
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from claimbert.digest.campaigns import Campaigns
from claimbert.digest.finding import LEAST_WORDS, ROUTINE_WORTH, Place
from claimbert.digest.grouping import spread_factor
from claimbert.digest.posts import Post
from claimbert.models.classifier import Classifier, softmax, text_logits
from claimbert.models.text import chunks
from claimbert.output.terminal import bar
from claimbert.predicting.partial import Partial

MOST_ALIKE = 20  # near copies of one sentence in the shortlist
LEAST_OVERLAP = 0.25  # the cosine of two sentences' tokens, weighted by inverse document frequency
_CHUNK = 4096


class Screen:
    def __init__(self, posts: list[Post], tiny: Classifier, partial: Partial | None) -> None:
        self._posts, self._tiny = posts, tiny
        self._ids, self._places = self._split()
        copies = np.fromiter(((p.copies, p.reposts) for p in posts), "2f")[self._places[:, 1]]
        counts, reposts = (np.bincount(self._places[:, 0], each) for each in copies.T)
        self.merits = self._score(partial)
        self._promises = self.merits * np.fromiter(map(spread_factor, counts, reposts), float)
        seen = np.zeros(len(tiny.preprocessor.tokenizer))
        for chunk in chunks(self._ids, _CHUNK):
            seen += np.bincount(np.frombuffer(b"".join(chunk), np.uint16), minlength=len(seen))
        self._weights = np.log1p(len(self._ids) / (seen + 1)) ** 2
        self._weights[list(tiny.preprocessor.tokenizer.special_ids)] = 0

    def places(self, numbers: Iterable[int]) -> list[Place]:
        rows = self._places[np.isin(self._places[:, 0], list(numbers))].tolist()
        return [Place(self._posts[post], start, end) for _, post, start, end in rows]

    def shortlist(self, size: int) -> list[int]:
        """The most promising sentences. Variants of one template can't crowd the others out."""
        chosen, taken = [], Counter[tuple[int, ...]]()
        for number in map(int, np.argsort(-self._promises, kind="stable")):
            ids = array("H", self._ids[number])
            runs = set(zip(ids, ids[1:], ids[2:], ids[3:], strict=False))
            if 2 * sum(taken[run] >= MOST_ALIKE for run in runs) <= len(runs):
                chosen.append(number)
                taken.update(runs)
            if len(chosen) == size:
                break
        return chosen

    def near(self, texts: list[str]) -> Iterator[list[int]]:
        """For each text, the sentences that share its rarer words, nearest first."""
        table = torch.zeros(len(self._weights), len(texts) + 1)  # a column for each, and the norms'
        table[:, -1] = torch.from_numpy(self._weights)
        for column, ids in enumerate(self._tiny.preprocessor.pieces(texts)):
            table[ids, column] = table[ids, -1] / table[ids, -1].sum().sqrt()
        found = []
        for start in range(0, len(self._ids), _CHUNK):
            chunk = self._ids[start : start + _CHUNK]
            tokens = torch.from_numpy(np.frombuffer(b"".join(chunk), np.uint16).astype(np.int64))
            offsets = torch.tensor([0, *itertools.accumulate(map(len, chunk[:-1]))]) // 2
            sums = torch.nn.functional.embedding_bag(tokens, table, offsets, mode="sum")
            cosines = (sums[:, :-1] / sums[:, -1:].sqrt()).numpy()
            rows, columns = np.nonzero(cosines >= LEAST_OVERLAP)
            found.append(np.stack([rows + start, columns, cosines[rows, columns]]))
        hits = np.concatenate(found, axis=1)
        numbers, columns, _ = hits[:, np.argsort(-hits[2], kind="stable")].astype(int)
        return (numbers[columns == column].tolist() for column in range(len(texts)))

    def _split(self) -> tuple[list[bytes], NDArray[Any]]:
        """Each distinct sentence's ids, and a row for each place: sentence, post, start, end."""
        numbers: dict[bytes, int] = {}
        places, campaigns = array("I"), Campaigns(self._posts)

        @functools.lru_cache(2**15)
        def sentences(text: str) -> list[tuple[int, int, int]]:
            spans = list(campaigns.spans(text))
            encoded = self._tiny.preprocessor.pieces(text[start:end] for start, end in spans)
            return [
                (numbers.setdefault(array("H", ids).tobytes(), len(numbers)), *span)
                for ids, span in zip(encoded, spans, strict=True)
                if len(ids) >= LEAST_WORDS
            ]

        for at, post in enumerate(bar(self._posts, "splitting")):
            for number, start, end in sentences(post.text):
                places.extend((number, at, start, end))
        return list(numbers), np.asarray(places).reshape(-1, 4)

    def _score(self, partial: Partial | None) -> NDArray[Any]:
        merits, model = array("f"), ascii(self._tiny.saved.checksums).encode()
        for chunk in chunks(bar(self._ids, "screening"), _CHUNK):
            work = functools.partial(self._merits, chunk)
            key = hashlib.sha256(b"\0\0".join([model, *chunk])).hexdigest()
            merits.extend(partial.recall_or_do(key, work) if partial else work())
        return np.asarray(merits)

    def _merits(self, sentences: list[bytes]) -> list[float]:
        tiny, labels = self._tiny, self._tiny.info.labels
        inputs = [tiny.preprocessor.windows(array("H", ids)) for ids in sentences]
        logits = np.stack(text_logits(tiny.model, inputs, labels))
        chances = dict(zip(labels, softmax(logits).T, strict=True))
        return (chances["check_worthy"] + ROUTINE_WORTH * chances["routine"]).round(4).tolist()
