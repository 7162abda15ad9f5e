"""Our Unigram tokenizer against the tokenizers library, on every line of every corpus.

    CLAIMBERT_CORPORA=path/to/corpora python -m benchmarks.unigram

Both have one thread, and start each corpus with an empty cache. Times are of the processor.
"""

import json
import os
import time

import tokenizers

from benchmarks.common import MULTI, corpus
from bert.hub import find_checkpoint
from claimbert.models.text import chunks
from data import read_records
from tokenizer.unigram import UnigramTokenizer
from tokenizer.vocabulary import PLACEHOLDERS


def lines_of(name: str) -> list[str]:
    lines = []
    for path in sorted(corpus(name).rglob("*")):
        if path.suffix == ".xlsx":
            lines += [record.text for record in read_records([path])]
        elif path.suffix in (".csv", ".tsv", ".txt", ".jsonl"):
            lines += path.read_text("utf-8", "replace").split("\n")
    return lines


def main() -> None:
    os.environ["TOKENIZERS_PARALLELISM"] = "false"
    folder = find_checkpoint(MULTI["name"], weights=False, revision=MULTI["revision"])
    stored = (folder / "tokenizer.json").read_text("utf-8")
    ours, theirs = UnigramTokenizer(json.loads(stored)), tokenizers.Tokenizer.from_str(stored)
    theirs.add_special_tokens(list(PLACEHOLDERS))
    theirs.no_padding()
    theirs.no_truncation()
    print("| Corpus | Lines | With other ids | Our speed over theirs |\n|---|---|---|---|")
    for name in sorted(path.name for path in corpus("").iterdir() if path.is_dir()):
        ours._cache.clear()
        theirs.model._clear_cache()
        lines, different, our_time, their_time = lines_of(name), 0, 0.0, 0.0
        for chunk in chunks(lines, 1000):
            start = time.process_time()
            found = ours.encode_ids(chunk)
            middle = time.process_time()
            expected = theirs.encode_batch_fast(chunk)
            our_time += middle - start
            their_time += time.process_time() - middle
            different += sum(a != b.ids for a, b in zip(found, expected, strict=True))
        if lines:
            print(f"| {name} | {len(lines):,} | {different} | {their_time / our_time:.2f} |")


if __name__ == "__main__":
    main()
