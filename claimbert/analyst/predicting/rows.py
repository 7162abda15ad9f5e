"""`claimbert predict`: stream records through a detector, into rows."""

import functools
import hashlib
import heapq
import itertools
import logging
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from tqdm import tqdm

from claimbert.analyst.predicting.partial import Partial, saved_work
from claimbert.models.classifier import NOTHING_FOUND, Classifier, claim_probability
from claimbert.models.detector import ClaimDetector, PairClassifier, Pairs, detector_for, topic_for
from claimbert.models.loader import TrainedModel
from claimbert.models.text import CHUNK, chunks
from claimbert.output.tables import with_columns, write_rows
from data.errors import InputError
from data.labels import glossed
from data.records import Record, Row
from tokenizer import split_sentences

Numbered = Iterable[tuple[int, Record]]  # with their row numbers, counted from 1 over all the input
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Job:
    model: str
    device: str
    precision: str
    topic: str | None
    threshold: float | None
    sentences: bool
    each_grade: bool = False  # also give `p_routine` and `p_fragment`, if the model has them


class Scorer:
    """A job's model. With a `partial`, it scores no chunk that a stopped run had already."""

    def __init__(self, job: Job, partial: Partial | None) -> None:
        classifier = Classifier(TrainedModel(job.model, "claim", "pair"), job.device, job.precision)
        self.detector = detector_for(classifier, job.each_grade)
        self._job, self._partial = job, partial
        self.detector.predict([], threshold=job.threshold)  # refuses a threshold that doesn't apply
        model = [classifier.info, classifier.saved.checksums if partial else None]
        self._identity = ascii([model, job.precision, job.topic, job.threshold, job.sentences])
        if job.topic and not self.detector.uses_topics:
            log.warning("this model was trained without topics, so --topic is ignored")
        if "not_factual" in self.detector.labels:
            log.info("labels: %s", ", ".join(map(glossed, self.detector.labels)))

    def require_claims(self) -> None:
        """Refuse a model whose labels are the user's own, which can't be ranked."""
        if isinstance(self.detector, PairClassifier):
            raise InputError(f"{self._job.model} compares pairs, and does not find claims")
        claim_probability(dict.fromkeys(self.detector.labels, 0.0))

    def score(self, inputs: Pairs) -> list[Row]:
        """`prediction` and the probabilities for each text and its topic."""
        work = functools.partial(_results, self.detector, inputs, self._job.threshold)
        key = hashlib.sha256((self._identity + ascii(inputs)).encode()).hexdigest()
        return self._partial.recall_or_do(key, work) if self._partial else work()

    def rank(self, row: Row) -> float:
        """A model of check-worthiness ranks by that, and any other by the chance of a claim."""
        if self.detector.grades_claims or "check_worthy" in self.detector.labels:
            return row["p_check_worthy"]
        return claim_probability({label: row[f"p_{label}"] for label in self.detector.labels})


def predict_rows(
    job: Job, records: Numbered, out: Path | None, only_claims: bool, top: int | None, resume: bool
) -> None:
    counts: Counter[str] = Counter()
    with saved_work(out, resume) as partial:
        scorer = Scorer(job, partial)
        if only_claims or top:
            scorer.require_claims()
        rows: Iterable[Row] = _rows(job, scorer, records, counts, progress=bool(partial))
        first = list(itertools.islice(rows, 1))  # gives the header, even if no row is kept
        rows = itertools.chain(first, rows)
        if only_claims:
            rows = (row for row in rows if row["prediction"] not in (None, *NOTHING_FOUND))
        if top:
            rows = heapq.nlargest(top, (row for row in rows if row["prediction"]), key=scorer.rank)
        written = write_rows(rows, out, header=first[0] if first else ["prediction"])
    if out:
        found = ", ".join(f"{count:,} {label}" for label, count in counts.items())
        share = f"{written:,}" + ("" if written == counts.total() else f" of {counts.total():,}")
        log.info("wrote %s rows to %s (%s)", share, out, found or "the input is empty")


def _rows(
    job: Job, scorer: Scorer, records: Numbered, counts: Counter[str], progress: bool
) -> Iterator[Row]:
    texts = (part for number, record in records for part in _parts(number, record, job.sentences))
    renamed: set[str] = set()
    with tqdm(unit=" rows", disable=None if progress else True, leave=False) as bar:
        for chunk in chunks(texts, CHUNK):
            inputs = [(text, topic_for(row, job.topic, scorer.detector)) for row, text, _ in chunk]
            for (record, _, place), result in zip(chunk, scorer.score(inputs), strict=True):
                counts[result["prediction"] or "empty"] += 1
                fields = record.fields
                if job.sentences:  # a document is not repeated beside each of its sentences
                    column = record.layout.chosen.get("text", "text")
                    fields = {name: value for name, value in fields.items() if name != column}
                yield with_columns(fields, {**place, **result}, renamed)
            bar.update(len(chunk))


def _parts(number: int, record: Record, sentences: bool) -> Iterator[tuple[Record, str, Row]]:
    """The texts to score in a record, each with the columns that say where it lies."""
    if not sentences:
        yield record, record.text, {}
        return
    for start, end in split_sentences(record.text) or [(0, 0)]:
        sentence = record.text[start:end]
        yield record, sentence, {"row": number, "start": start, "end": end, "text": sentence}


def _results(detector: ClaimDetector, inputs: Pairs, threshold: float | None) -> list[Row]:
    texts, topics = zip(*inputs, strict=True)
    return detector.predict_rows(texts, topics, threshold=threshold)
