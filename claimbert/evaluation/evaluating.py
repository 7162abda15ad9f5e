"""`claimbert evaluate`: choose the rows to score, predict them, and compare with their labels."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from tqdm import tqdm

from claimbert.evaluation import metrics
from claimbert.evaluation.graphs import score_graphs
from claimbert.inference.classifier import Classifier, choose_label, claim_probability
from claimbert.inference.detector import ClaimDetector, topic_for
from claimbert.inference.miner import ArgumentMiner
from claimbert.models.batching import CHUNK, chunks
from claimbert.models.folder import About, find_model
from claimbert.models.stance import in_context, stance_windows
from data import Columns, Record, read_records
from data.corpora import meaning_of_claim
from data.errors import InputError
from data.graphs import ArgumentGraph
from data.graphs.reader import read_arguments
from data.labels import TWO_CLASSES, labelled
from data.names import split_named
from data.starter import starter_file

Item = TypeVar("Item", Record, ArgumentGraph)
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Question:
    model: str
    data: list[str]
    columns: Columns = field(default_factory=Columns)
    split: str | None = None
    topic: str | None = None
    only_topic: str | None = None
    binary: bool = False
    device: str = "auto"
    precision: str = "auto"


@dataclass(frozen=True)
class Evaluation:
    question: Question
    folder: Path
    about: About
    scores: dict[str, Any]
    splits: set[str | None]  # of what was scored
    # A classifier's rows, and its probabilities for each, in the order of scores["labels"].
    records: Sequence[Record] = ()
    probabilities: metrics.Floats | None = None


def evaluate(question: Question) -> Evaluation:
    folder, about = find_model(question.model, "claim", "stance", "graph")
    paths = question.data or [starter_file(about.stage)]
    if not question.data:
        log.warning("no --data: scores on the model-written starter set say nothing of real text")
    if (question.binary or question.topic or question.only_topic) and about.stage != "claim":
        raise InputError("--binary, --topic and --only-topic are for claim models")
    if about.stage == "graph":
        gold = _chosen(read_arguments(paths), question, about)
        miner = ArgumentMiner.load(folder, device=question.device, precision=question.precision)
        splits = {graph.split for graph in gold}
        return Evaluation(question, folder, about, score_graphs(miner, gold), splits)

    classifier = Classifier(folder, about, question.device, question.precision)
    records = list(read_records(paths, question.columns))
    records = in_context(records) if about.stage == "stance" else records
    if question.only_topic:
        records = [record for record in records if record.topic == question.only_topic]
        if not records:
            raise InputError(f"no row has the topic {question.only_topic!r}")
    labels = list(TWO_CLASSES) if question.binary else about.labels
    records, _ = labelled(_chosen(records, question, about), classes=labels)
    theirs = meaning_of_claim(records[0].corpus)
    if theirs and theirs not in (about.claim_meaning or theirs):
        log.info("a claim is, to this data: %s; to the model: %s", theirs, about.claim_meaning)

    probabilities = _probabilities(classifier, records, question.topic)
    if labels != about.labels:
        claim = [claim_probability(dict(zip(about.labels, p, strict=True))) for p in probabilities]
        probabilities = np.stack([1 - np.array(claim), claim], axis=1)
    truth = [labels.index(str(record.label)) for record in records]
    rows = (dict(zip(labels, row, strict=True)) for row in probabilities)
    predicted = [labels.index(choose_label(row, about.thresholds.get("claim"))) for row in rows]
    scores = metrics.summarise(truth, predicted, labels)
    scores["calibration_error"] = metrics.calibration_error(probabilities, truth)
    splits = {record.split for record in records}
    return Evaluation(question, folder, about, scores, splits, records, probabilities)


def _chosen(items: list[Item], question: Question, about: About) -> list[Item]:
    """The items of the split that was asked for, or else of the one most fit for scoring."""
    present = {item.split for item in items}
    # Shared tasks often give out their test split without labels.
    marked = {item.split for item in items if isinstance(item, ArgumentGraph) or item.label}
    split = next((name for name in ("test", "val") if name in marked), None)
    if question.split:
        split = None if question.split == "all" else split_named(question.split) or "?"
    if split and split not in present:
        names = ", ".join(sorted(filter(None, present))) or "none"
        hint = "" if any(present) else ". `claimbert clean --split` adds lasting ones"
        raise InputError(f"the data has no split {question.split!r}; its splits are: {names}{hint}")
    log.info("scoring %s", f"the {split} split" if split else "every row")
    trained_on = {Path(path).resolve() for path in about.training["settings"]["data"]}
    if split in (None, "train") and trained_on & {Path(path).resolve() for path in question.data}:
        log.warning("the model was trained on these rows, so its scores will flatter it")
    return [item for item in items if split in (None, item.split)]


def _probabilities(
    classifier: Classifier, records: list[Record], topic: str | None
) -> metrics.Floats:
    about, detector, results = classifier.about, ClaimDetector(classifier), []
    topics = [topic_for(record, topic, detector) for record in records]
    with tqdm(total=len(records), unit=" rows", disable=None, leave=False) as bar:
        for chunk in chunks(records, CHUNK):
            if about.stage == "stance":
                results += classifier.probabilities(stance_windows(classifier.maker, chunk))
            else:
                texts, done = [record.text for record in chunk], len(results)
                found = detector.predict(texts, topics[done : done + len(chunk)])
                results += [prediction.probabilities for prediction in found]
            bar.update(len(chunk))
    # A text of nothing but invisible characters has no prediction, and counts as an even guess.
    return np.array(
        [[r.get(label, 1 / len(about.labels)) for label in about.labels] for r in results]
    )
