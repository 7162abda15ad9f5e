"""A corpus that is tokenised once, to disk, and read back through a memory map.

The ids stay on disk. Memory holds a few numbers for each sentence.
"""

import contextlib
import hashlib
import logging
import zlib
from array import array
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from claimbert.models.batching import chunks
from claimbert.output.files import replacing
from claimbert.training.run import Run, content_hash
from data import Columns, Record, read_records
from data.conversations import plain_id
from data.errors import InputError

Splitter = Callable[[str], list[tuple[int, int]]]
HELD_OUT_SHARE, MOST_HELD_OUT = 0.05, 1000

_SENTENCE = np.dtype([("start", "i8"), ("end", "i8"), ("document", "i8"), ("hash", "i8")])
_DOCUMENT = np.dtype([("id", "i8"), ("parent", "i8"), ("hash", "i8"), ("is_val", "i8")])

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Corpus:
    ids: NDArray[Any]  # every token of every sentence, end to end
    sentences: NDArray[Any]  # where each lies in `ids`, its document, and a hash of its tokens
    documents: NDArray[Any]  # hashes of each one's id, parent's id (0 for none) and tokens
    held_out: NDArray[np.bool_]  # for each sentence

    def tokens(self, start: int, end: int) -> list[int]:
        return self.ids[start:end].tolist()


def pretraining_records(run: Run) -> Iterator[Record]:
    """The rows of `--data` and `--val`. Test rows are never pre-trained on."""
    columns, skipped = Columns(**run.settings.columns), 0
    for record in read_records(run.paths, columns):
        if record.split == "test" or (record.split == "val" and run.settings.val):
            skipped += 1
        else:
            yield record
    if run.settings.val:
        yield from (replace(r, split="val") for r in read_records([run.settings.val], columns))
    if skipped:
        log.info("left out %s rows that are set aside for testing", f"{skipped:,}")


def open_corpus(run: Run, split: Splitter | None) -> Corpus:
    """Tokenise the run's data, unless the run that this one resumes did, and begin the run."""
    digest = hashlib.sha256(ascii(run.maker.tokenizer.pieces).encode())

    def hashed() -> Iterator[Record]:
        rows = tqdm(pretraining_records(run), "reading", unit=" rows", disable=None, leave=False)
        for record in rows:
            digest.update(ascii((record.text, record.split, record.id, record.parent_id)).encode())
            yield record

    unnamed, tables = run.scratch / "tokenising", {}
    if run.world.is_first and not run.earlier:
        with unnamed.open("wb") as file:
            tables = _tokenise(run, hashed(), split, file)
    else:
        for _ in hashed():
            pass
    # The files are named by their content, so a stopped run's are whole until this one begins.
    name = content_hash([digest.hexdigest(), run.maker.rules, split and split.__name__])[:16]
    ids, index = run.scratch / f"{name}.ids", run.scratch / f"{name}.npz"
    if tables:
        with replacing(ids) as scratch:
            unnamed.replace(scratch)
        with replacing(index) as scratch, scratch.open("wb") as file:
            np.savez(file, **tables)
    run.begin(digest.hexdigest(), keep=(ids, index))
    run.world.wait()
    return _load(ids, index, ", ".join(run.paths))


def _tokenise(
    run: Run, records: Iterator[Record], split: Splitter | None, file: IO[bytes]
) -> dict[str, Any]:
    special = run.maker.tokenizer.special_ids
    sentences, documents, position = array("q"), array("q"), 0
    for chunk in chunks(records, 1024):
        tokens = array("i")
        for record in chunk:
            spans = split(record.text) if split else [(0, len(record.text))]
            parts = run.maker.pieces(record.text[start:end] for start, end in spans)
            whole = 0
            for part in (array("i", part) for part in parts if not special.issuperset(part)):
                number = len(documents) * documents.itemsize // _DOCUMENT.itemsize
                sentences.extend((position, position + len(part), number, zlib.crc32(part)))
                position, whole = position + len(part), zlib.crc32(part, whole)
                tokens += part
            is_val = record.split == "val"
            documents.extend((_hash(record.id), _hash(record.parent_id), whole, is_val))
        file.write(tokens)
    return {
        "sentences": np.frombuffer(sentences, _SENTENCE),
        "documents": np.frombuffer(documents, _DOCUMENT),
    }


def _hash(name: str | None) -> int:
    if not name:
        return 0
    digest = hashlib.blake2b(ascii(plain_id(name)).encode(), digest_size=7).digest()
    return int.from_bytes(digest)


def _load(ids: Path, index: Path, source: str) -> Corpus:
    sentences = None
    with contextlib.suppress(Exception), np.load(index) as tables:  # damage shows in many ways
        sentences, documents = tables["sentences"], tables["documents"]
    if sentences is not None and not len(sentences):
        raise InputError(f"{source} has no words to learn from")
    if sentences is None or ids.stat().st_size != 4 * sentences["end"][-1]:
        raise InputError(f"{ids.parent} is damaged; start the run again with --overwrite")

    held_out = documents["is_val"][sentences["document"]].astype(bool)
    if held_out.all():
        raise InputError(f"{source} has no training rows, only validation or test rows")
    if not held_out.any():
        # Choosing by a hash of the text keeps all the copies of a post on one side.
        hashes = documents["hash"][sentences["document"]]
        distinct = np.unique(hashes)
        count = min(MOST_HELD_OUT, max(1, round(HELD_OUT_SHARE * len(distinct))))
        held_out = hashes < distinct[count] if len(distinct) > 1 else held_out
    return Corpus(np.memmap(ids, np.int32, "r"), sentences, documents, held_out)
