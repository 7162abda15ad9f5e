"""`--stage vocab`: learn a WordPiece vocabulary, or add pieces to that of `--init`."""

import hashlib
import logging
from collections.abc import Iterator
from typing import Any

from claimbert.models.text import Preprocessor
from claimbert.training.launch import TrainingRun
from claimbert.training.next_command import suggest_stage
from claimbert.training.pretraining_text import pretraining_records
from data.errors import InputError
from tokenizer import WordPieceTokenizer, train_vocabulary
from tokenizer.trainer import coverage, extend_vocabulary
from tokenizer.vocabulary import PLACEHOLDERS

HOLD_OUT_EVERY, MOST_HELD_OUT = 20, 5000

log = logging.getLogger(__name__)


def train(run: TrainingRun) -> None:
    settings, start, output, world = run
    if not world.is_first:
        return
    init, size, old = settings.init, settings.vocab_size, start.preprocessor.tokenizer
    if not isinstance(old, WordPieceTokenizer):
        cause = f"{init} has a Unigram tokenizer, and --stage vocab trains only WordPiece"
        raise InputError(f"{cause}; skip this stage, or start from a model such as --init small")
    reader = start.preprocessor
    if not settings.add_pieces:  # a new vocabulary has today's placeholders, whatever the old had
        with_all = WordPieceTokenizer(old.pieces, old.lowercase, placeholders=PLACEHOLDERS)
        reader = Preprocessor(with_all, reader.rules)
    held_out: list[str] = []
    digest = hashlib.sha256()

    def texts() -> Iterator[str]:
        for number, record in enumerate(pretraining_records(run), start=1):
            text = reader.normalize(record.text)
            digest.update(ascii(text).encode())
            has_room = len(held_out) < MOST_HELD_OUT
            if record.split != "val" and not (has_room and number % HOLD_OUT_EVERY == 0):
                yield text
            elif has_room:
                held_out.append(text)

    if settings.add_pieces:
        log.info("adding up to %d pieces to the vocabulary of %s", settings.add_pieces, init)
        pieces = extend_vocabulary(old, texts(), settings.add_pieces)
        new = WordPieceTokenizer(pieces, **old.settings)
    else:
        score: Any = settings.score
        log.info("learning a new vocabulary of up to %d pieces, by %s", size, score)
        pieces = train_vocabulary(texts(), size, score=score, lowercase=old.lowercase)
        new = WordPieceTokenizer(pieces, old.lowercase)
    output.begin(digest.hexdigest())

    if any(any(map(str.islower, text)) for text in held_out):  # there are words to measure on
        print(f"on {len(held_out):,} held-out texts:")
        for name, tokenizer in ((init, old), ("the new vocabulary", new)):
            fit = coverage(tokenizer, held_out)
            figures = f"{fit.pieces_per_word:.3f} pieces per word, {fit.unknown_rate:.2%} unknown"
            print(f"  {name}: {len(tokenizer):,} pieces, {figures}")
        measured = {"pieces_per_word": fit.pieces_per_word, "unknown": fit.unknown_rate}
        output.facts["validation"] = measured
    output.save(None, Preprocessor(new, start.preprocessor.rules))
    suggest_stage(settings, "mlm", "--init", init, "--vocab", output.folder / "vocab.txt")
