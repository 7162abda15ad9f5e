"""Unlabelled text for pre-training: tokenised into a temporary file, and memory-mapped.

The ids stay on disk. Memory holds a few numbers for each sentence.
"""

import hashlib
import json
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
from claimbert.training.dataset import no_training_rows, read_data, source_of, text_key
from claimbert.training.launch import TrainingRun
from claimbert.training.settings import COPIES_LEFT_OUT, Settings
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
    """The rows of `--data` and `--val`. Test rows and their copies are never pre-trained on."""
    records = _counted(read_data(run.settings), run)
    if run.settings.version >= COPIES_LEFT_OUT:
        records = _without_copies(records, run.settings)
    return (record for record in records if record.split != "test")


def _counted(records: Iterable[Record], run: TrainingRun) -> Iterator[Record]:
    counts: Counter[str | None] = Counter()
    for record in records:
        counts[record.split] += 1
        yield record
    if counts and counts.keys() <= {"val", "test"}:
        raise no_training_rows(run.settings, record, "training")
    run.output.note_splits(counts.elements())
    if counts["test"]:
        log.info("left out %s rows that are set aside for testing", f"{counts['test']:,}")


def _without_copies(records: Iterable[Record], settings: Settings) -> Iterator[Record]:
    """A text that is in several splits stays only in the last of train, val and test.

    The row that marks a text may come after its copies, and a pipe can be read only once. So the
    rows wait in a temporary file.
    """
    held_out: dict[int, str] = {}  # the split of each such text
    copies = 0
    with tempfile.TemporaryFile("w+", encoding="ascii", dir=settings.out) as file:
        for record in progress_bar(records, "finding held-out texts", unit=" rows"):
            print(json.dumps([record.text, record.split, record.id, record.parent_id]), file=file)
            if record.split == "test":
                held_out[fingerprint(text_key(record))] = "test"
            elif record.split == "val":
                held_out.setdefault(fingerprint(text_key(record)), "val")
        file.seek(0)
        for text, split, own_id, parent_id in map(json.loads, file):
            record = Record(text, split=split, id=own_id, parent_id=parent_id)
            if held_out and held_out.get(fingerprint(text_key(record)), split) != split:
                copies += 1
            else:
                yield record
    if copies:
        log.info("left out %s copies of validation or test texts", f"{copies:,}")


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
