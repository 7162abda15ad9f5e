"""Unlabelled text for pre-training: tokenised into a temporary file, and memory-mapped.

The ids stay on disk. Memory holds a few numbers for each sentence.
"""

import hashlib
import logging
import tempfile
import zlib
from array import array
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from claimbert.models.text import Preprocessor
from claimbert.output.terminal import progress_bar
from claimbert.training.dataset import no_training_rows, read_data, source_of
from claimbert.training.launch import TrainingRun
from data import Record
from data.conversations import plain_id
from data.duplicates import duplicate_key, fingerprint
from data.errors import InputError
from tokenizer import normalize_tweet

Splitter = Callable[[str], list[tuple[int, int]]]
HELD_OUT_SHARE, MOST_HELD_OUT = 0.05, 1000

_SENTENCE = np.dtype([("start", "i8"), ("end", "i8"), ("document", "i8"), ("hash", "i8")])
_DOCUMENT = np.dtype([(name, "u8") for name in ("id", "parent", "hash", "key", "is_val")])

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Corpus:
    preprocessor: Preprocessor  # that tokenised it
    ids: NDArray[Any]  # every token of every sentence, end to end
    sentences: NDArray[Any]  # where each lies in `ids`, its document, and a hash of its tokens
    documents: NDArray[Any]  # hashes of each one's id, parent's id (0 for none), tokens and text
    held_out: NDArray[np.bool_]  # for each sentence
    hash: str  # of the vocabulary and the rows, for `--resume` to check

    def tokens(self, start: int, end: int) -> list[int]:
        return self.ids[start:end].tolist()

    def commonest(self) -> list[int]:
        """The ids of the pieces that can be masked, from the most frequent down."""
        tokenizer = self.preprocessor.tokenizer
        parts = np.array_split(self.ids, len(self.ids) // 2**20 + 1)  # so as to need little memory
        counts = np.sum([np.bincount(part, minlength=len(tokenizer)) for part in parts], axis=0)
        ranked = np.argsort(-counts, kind="stable").tolist()
        return [piece for piece in ranked if piece not in tokenizer.special_ids]


def pretraining_records(run: TrainingRun) -> Iterator[Record]:
    """The rows of `--data` and `--val`. Test rows are never pre-trained on."""
    counts: Counter[str | None] = Counter()
    for record in read_data(run.settings):
        counts[record.split] += 1
        if record.split != "test":
            yield record
    if counts and counts.keys() <= {"val", "test"}:
        raise no_training_rows(run.settings, record, "training")
    run.output.note_splits(counts.elements())
    if counts["test"]:
        log.info("left out %s rows that are set aside for testing", f"{counts['test']:,}")


def read_corpus(run: TrainingRun, split: Splitter | None = None) -> Corpus:
    records, source = pretraining_records(run), source_of(run.settings)
    corpus = tokenise(records, run.start.preprocessor, split, source, run.settings.out)
    if corpus.held_out.all():
        raise InputError(f"{source} has no words to learn from in its training rows")
    return corpus


def tokenise(
    records: Iterable[Record],
    preprocessor: Preprocessor,
    split: Splitter | None,
    source: str,
    folder: str | None = None,
) -> Corpus:
    """Tokenise into a temporary file in `folder`. Without `split`, a text is one sentence."""
    digest = hashlib.sha256(ascii(preprocessor.tokenizer.pieces).encode())
    sentences, documents, position = array("q"), array("Q"), 0
    records = progress_bar(records, "reading", unit=" rows")
    with tempfile.TemporaryFile(dir=folder) as file:
        for number, record in enumerate(records):
            digest.update(ascii((record.text, record.split, record.id, record.parent_id)).encode())
            spans, whole = split(record.text) if split else [(0, len(record.text))], 0
            for ids in preprocessor.pieces(record.text[start:end] for start, end in spans):
                if not preprocessor.tokenizer.special_ids.issuperset(ids):
                    file.write(tokens := array("i", ids))
                    sentences.extend((position, position + len(ids), number, zlib.crc32(tokens)))
                    position, whole = position + len(ids), zlib.crc32(tokens, whole)
            names = (fingerprint(plain_id(name)) for name in (record.id, record.parent_id))
            key = whole  # what version 1 took for a duplicate
            if preprocessor.rules.version > 1:
                key = fingerprint(duplicate_key(record.text, normalize_tweet))
            documents.extend((*names, whole, key, record.split == "val"))
        if not position:
            raise InputError(f"{source} has no words to learn from")
        file.flush()
        mapped = np.memmap(file, np.int32, "r")  # the file lasts for as long as this does

    tables = np.frombuffer(sentences, _SENTENCE), np.frombuffer(documents, _DOCUMENT)
    held_out = _held_out(tables[1][tables[0]["document"]])
    return Corpus(preprocessor, mapped, *tables, held_out, digest.hexdigest())


def _held_out(documents: NDArray[Any]) -> NDArray[np.bool_]:
    """The validation rows, or else those with the lowest hashes. Duplicates go by their first."""
    _, first, copy_of = np.unique(documents["key"], return_index=True, return_inverse=True)
    is_val, hashes = documents["is_val"].astype(bool), documents["hash"][first][copy_of]
    if is_val.any() or len(distinct := np.unique(hashes)) == 1:
        return is_val
    return hashes < distinct[min(MOST_HELD_OUT, max(1, round(HELD_OUT_SHARE * len(distinct))))]
