"""`claimbert evaluate`: choose the rows to score, predict them, and compare with their labels."""

import contextlib
import logging
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from claimbert.arguments.miner import ArgumentMiner
from claimbert.evaluation import metrics
from claimbert.evaluation.graphs import score_graphs
from claimbert.evaluation.metrics import Floats
from claimbert.models.classifier import Classifier, choose_label, claim_probability
from claimbert.models.detector import Prediction, detector_for, topic_for
from claimbert.models.folder import ModelInfo
from claimbert.models.languages import choose_model, foreign_share
from claimbert.models.loader import TrainedModel
from claimbert.models.stance import in_context, stance_windows
from claimbert.models.text import CHUNK, chunks
from claimbert.output.terminal import progress_bar
from data import Columns, Record, read_records
from data.corpora import meaning_of_claim
from data.download import locate
from data.duplicates import duplicate_key
from data.errors import InputError
from data.graphs import ArgumentGraph
from data.graphs.reader import read_arguments
from data.labels import TWO_CLASSES, labelled, pair_labelled, without_placeholders
from data.names import split_named
from data.starter import starter_file
from tokenizer import normalize_tweet

Item = TypeVar("Item", Record, ArgumentGraph)
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class EvaluationSettings:
    model: str
    data: list[str]
    columns: Columns = field(default_factory=Columns)
    split: str | None = None
    topic: str | None = None
    only_topic: str | None = None
    binary: bool = False
    device: str = "auto"
    precision: str = "auto"
    is_default: bool = False  # no model was named, so the language may choose another
    # The keys of texts that the model, or one that it is compared with, was trained on.
    learnt: frozenset[str] = field(default=frozenset(), repr=False)


@dataclass(frozen=True)
class Evaluation:
    settings: EvaluationSettings
    folder: Path
    info: ModelInfo
    scores: dict[str, Any]
    items: Sequence[Record | ArgumentGraph]  # that were scored
    # For each: its true and its predicted class, or its right, true and predicted links.
    outcomes: NDArray[np.int64]
    probabilities: Floats | None = None  # a classifier's, in the order of scores["labels"]


def paths_to_score(settings: EvaluationSettings, stage: str) -> list[str]:
    if not settings.data:
        log.warning("no --data: scores on the model-written starter set say nothing of real text")
    if (settings.binary or settings.topic or settings.only_topic) and stage != "claim":
        raise InputError("--binary, --topic and --only-topic are for claim models")
    return locate(settings.data) or [starter_file(stage)]


def evaluate(settings: EvaluationSettings) -> Evaluation:
    saved = TrainedModel(settings.model, "claim", "stance", "graph", "pair")
    folder, info = saved.folder, saved.info
    paths = paths_to_score(settings, info.stage)
    if info.stage == "graph":
        gold = chosen_items(read_arguments(paths, settings.columns), settings, info)
        miner = ArgumentMiner.load(saved.name, device=settings.device, precision=settings.precision)
        scores, links = score_graphs(miner, gold)
        return Evaluation(settings, folder, info, scores, gold, links)

    records = read_like_training(paths, settings.columns, info)
    named = None if settings.is_default else settings.model
    share = foreign_share([record.text for record in records], named)
    if (model := choose_model(named, share)) and not named:
        settings, saved = replace(settings, model=model), TrainedModel(model, "claim")
        folder, info = saved.folder, saved.info
    elif not named:
        log.info("no --model and no runs/claim, so using ready, which ships with claimbert")
    classifier = Classifier(saved, settings.device, settings.precision)
    records = in_context(records) if info.stage == "stance" else records
    if settings.only_topic:
        records = [record for record in records if record.topic == settings.only_topic]
        if not records:
            raise InputError(f"no row has the topic {settings.only_topic!r}")
    records = records if settings.split else without_placeholders(records)
    labels = list(TWO_CLASSES) if settings.binary or info.graded else info.labels
    records = chosen_items(records, settings, info)
    if info.is_bi_encoder:
        records, _ = pair_labelled(records, labels[1])
    else:
        records, _ = labelled(records, classes=labels)
    labelled_rows, records = len(records), _not_learnt(records, settings.learnt)
    theirs = meaning_of_claim(records[0].corpus)
    if theirs and theirs not in (info.claim_meaning or theirs):
        log.info("a claim is, to this data: %s; to the model: %s", theirs, info.claim_meaning)

    probabilities = _probabilities(classifier, records, settings.topic)
    if labels != info.labels and not info.graded:
        claim = [claim_probability(dict(zip(info.labels, p, strict=True))) for p in probabilities]
        probabilities = np.stack([1 - np.array(claim), claim], axis=1)
    truth = [labels.index(str(record.label)) for record in records]
    rows = (dict(zip(labels, row, strict=True)) for row in probabilities)
    predicted = [labels.index(choose_label(row, info.thresholds.get("claim"))) for row in rows]
    scores = metrics.summarise(truth, predicted, labels)
    scores["calibration_error"] = metrics.calibration_error(probabilities, truth)
    if left_out := labelled_rows - len(records):
        scores["learnt_rows_left_out"] = left_out
    outcomes = np.stack([truth, predicted], axis=1)
    return Evaluation(settings, folder, info, scores, records, outcomes, probabilities)


def _not_learnt(records: list[Record], learnt: frozenset[str]) -> list[Record]:
    """The rows with new texts. Data that has none can only be meant as the training data."""
    if not learnt:
        return records
    new = [row for row in records if duplicate_key(row.text, normalize_tweet) not in learnt]
    if not new:
        log.warning("the model was trained on all these texts, so its scores will flatter it")
    elif left_out := len(records) - len(new):
        log.info("left out %d rows whose texts were trained on", left_out)
    return new or records


def read_like_training(paths: list[str], columns: Columns, info: ModelInfo) -> list[Record]:
    """The rows, read as the model's training data was if they are laid out alike."""
    unset = {name for name, value in vars(columns).items() if value == getattr(Columns, name)}
    trained_on = {Path(path).resolve() for path in info.training["settings"]["data"]}
    if not trained_on.issuperset(Path(path).resolve() for path in paths):
        unset &= {"text", "label", "topic"}
    remembered = {name: value for name, value in info.columns.items() if name in unset}
    if remembered and "-" not in paths:
        with contextlib.suppress(InputError):  # these files have other columns
            return list(read_records(paths, replace(columns, **remembered)))
    return list(read_records(paths, columns))


def chosen_items(
    items: list[Item], settings: EvaluationSettings, info: ModelInfo | None, by_label: bool = True
) -> list[Item]:
    """The items of the split that was asked for, or else of the one most fit for scoring."""
    present = {item.split for item in items}
    # Shared tasks often give out their test split without labels.
    marked = {item.split for item in items if isinstance(item, ArgumentGraph) or item.label}
    marked = marked if by_label else present
    split = next((name for name in ("test", "val") if name in marked), None)
    if settings.split:
        split = None if settings.split == "all" else split_named(settings.split) or "?"
    if split and split not in present:
        names = ", ".join(sorted(filter(None, present))) or "none"
        hint = "" if any(present) else ". `claimbert clean --split` adds lasting ones"
        raise InputError(f"the data has no split {settings.split!r}; its splits are: {names}{hint}")
    log.info("scoring %s", f"the {split} split" if split else "every row")
    trained = info.training["settings"] if info else {}
    is_unseen = settings.only_topic and settings.only_topic == trained.get("hold_out_topic")
    is_same_data = share_a_path(trained.get("data", []), settings.data)
    if split in (None, "train") and is_same_data and not is_unseen:
        log.warning("the model was trained on these rows, so its scores will flatter it")
    return [item for item in items if split in (None, item.split)]


def share_a_path(paths: Sequence[str], others: Sequence[str]) -> bool:
    return bool({Path(p).resolve() for p in paths} & {Path(p).resolve() for p in others})


def _probabilities(classifier: Classifier, records: list[Record], topic: str | None) -> Floats:
    info, detector, results = classifier.info, detector_for(classifier), []
    topics = [topic_for(record, topic, detector) for record in records]
    with progress_bar(total=len(records), unit=" rows") as bar:
        for chunk in chunks(records, CHUNK):
            if info.stage == "stance":
                results += classifier.probabilities(stance_windows(classifier.preprocessor, chunk))
            else:
                texts, done = [record.text for record in chunk], len(results)
                found = detector.predict(texts, topics[done : done + len(chunk)])
                results += [_for(record, each) for record, each in zip(chunk, found, strict=True)]
            bar.update(len(chunk))
    # A text of nothing but invisible characters has no prediction, and counts as an even guess.
    labels = detector.labels
    return np.array([[each.get(label, 1 / len(labels)) for label in labels] for each in results])


def _for(record: Record, prediction: Prediction) -> dict[str, float]:
    """In CheckThat's task 1A every row is a claim, and the label says if it is worth checking."""
    found = prediction.probabilities
    if record.corpus == "checkthat-1a" and found.keys() >= {"claim", "check_worthy"}:
        worthy = found["check_worthy"] / max(found["claim"], 1e-12)
        return {"no_claim": 1 - worthy, "claim": worthy}
    if record.corpus == "checkthat-spanish" and "check_worthy" in found:  # not all are claims
        return {"no_claim": 1 - found["check_worthy"], "claim": found["check_worthy"]}
    return found
