"""`ClaimDetector`: a trained claim model, for use from Python."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from claimbert.models.checks import as_text, check_texts, check_threshold
from claimbert.models.classifier import Classifier, choose_label
from claimbert.models.languages import choose_model, foreign_share
from claimbert.models.loader import TrainedModel
from claimbert.models.text import CHUNK, chunks, pair_inputs, text_pair
from data import Record
from data.errors import InputError
from data.labels import CLAIM, NO_CLAIM, TWO_CLASSES

Topics = str | Iterable[str | None] | None  # one for all the texts, or one for each
Pairs = list[tuple[str, str | None]]  # each text with its topic, or with its second text


@dataclass(frozen=True)
class Prediction:
    label: str | None  # None for an empty text
    probabilities: dict[str, float]  # of each label, and `check_worthy` if the model grades claims
    truncated: bool = False  # only a model from the paper's recipe cuts long texts


class ClaimDetector:
    """Says whether texts make claims. Get one from `ClaimDetector.load`."""

    def __init__(self, classifier: Classifier, each_grade: bool = False) -> None:
        self._classifier = classifier
        self.labels = TWO_CLASSES if classifier.info.graded else tuple(classifier.info.labels)
        self.grades_claims = classifier.info.graded
        grades = classifier.info.labels[2:] if each_grade else ["check_worthy"]
        self._grades = grades if self.grades_claims else []
        self.uses_topics = classifier.info.uses_topics
        self.topic_column = classifier.info.columns.get("topic", "topic")  # as in its training
        self._checks_language = False  # commands see to that themselves

    @classmethod
    def load(
        cls, folder: str | Path = "ready", *, device: str = "auto", precision: str = "auto"
    ) -> "ClaimDetector":
        """Load the ready model, or one that `train.py --stage claim` saved.

        Precision is auto, fp32, bf16, fp16 or int8.
        """
        detector = cls(Classifier(TrainedModel(folder, "claim"), device, precision))
        detector._checks_language = True
        return detector

    def predict(
        self, texts: Iterable[str], topics: Topics = None, *, threshold: float | None = None
    ) -> list[Prediction]:
        """One prediction for each text, in order.

        A model that was trained with topics needs one for all the texts, or one for each. With
        `threshold`, a two-class model says `claim`, or else its second label, from that
        probability upwards.
        """
        check_texts(texts)
        if threshold is None:
            threshold = self._classifier.info.thresholds.get("claim")
        elif len(self.labels) != 2:
            raise InputError(f"a threshold needs two labels, not {', '.join(self.labels)}")
        else:
            check_threshold(threshold)
        if topics is None or isinstance(topics, str):
            pairs: Iterable[tuple[str, str | None]] = ((text, topics) for text in texts)
        else:
            pairs = zip(texts, topics, strict=True)
        return [each for chunk in chunks(pairs, CHUNK) for each in self._predict(chunk, threshold)]

    def predict_rows(
        self, texts: Iterable[str], topics: Topics = None, *, threshold: float | None = None
    ) -> list[dict[str, Any]]:
        """The same in the columns of `claimbert predict`, ready for `pandas.DataFrame`."""
        names = {f"p_{name}": name for name in (*self.labels, *self._grades)}
        rows = []
        for each in self.predict(texts, topics, threshold=threshold):
            row: dict[str, Any] = {"prediction": each.label}
            for column, name in names.items():
                row[column] = round(each.probabilities[name], 6) if each.label is not None else None
            rows.append(row | {"truncated": True} if each.truncated else row)
        return rows

    def _predict(self, pairs: Pairs, threshold: float | None) -> Iterator[Prediction]:
        if self._checks_language:  # of its first texts only, so that it warns once at most
            self._checks_language = False
            name = str(self._classifier.saved.name)
            choose_model(name, foreign_share([as_text(text) for text, _ in pairs], name))
        preprocessor = self._classifier.preprocessor
        texts = preprocessor.pieces(as_text(text) for text, _ in pairs)
        topics: list[list[int] | None] = [None] * len(texts)
        if self.uses_topics:
            topics = list(preprocessor.pieces(as_text(topic) for _, topic in pairs))
        inputs = list(zip(texts, topics, strict=True))
        if any(text and topic == [] for text, topic in inputs):
            raise InputError("this model was trained with topics, so each text needs one (--topic)")
        windows = [preprocessor.windows(text, topic) if text else [] for text, topic in inputs]
        for pair, scores in zip(inputs, self._classifier.probabilities(windows), strict=True):
            if scores and self.grades_claims:
                none, *claims = scores.values()
                scores = {NO_CLAIM: none, CLAIM: sum(claims)} | {g: scores[g] for g in self._grades}
            label = choose_label(scores, threshold) if scores else None
            truncated = not (preprocessor.rules.windows or preprocessor.fits(*pair))
            yield Prediction(label, scores, truncated)


class PairClassifier(ClaimDetector):
    """A model of `--stage pair`, which reads a second text where a claim model reads a topic."""

    def _predict(self, pairs: Pairs, threshold: float | None) -> Iterator[Prediction]:
        texts, model = [(text, other or "") for text, other in pairs], self._classifier
        inputs = pair_inputs(model.preprocessor, texts, model.info.is_bi_encoder)
        inputs = [each if pair[0].strip() else [] for each, pair in zip(inputs, texts, strict=True)]
        for scores in model.probabilities(inputs):
            yield Prediction(choose_label(scores, threshold) if scores else None, scores)


def detector_for(classifier: Classifier, each_grade: bool = False) -> ClaimDetector:
    kind = PairClassifier if classifier.info.stage == "pair" else ClaimDetector
    return kind(classifier, each_grade)


def topic_for(record: Record, given: str | None, detector: ClaimDetector) -> str | None:
    """What to read beside a file's row: its topic, where `given` is `--topic`, or its pair."""
    if isinstance(detector, PairClassifier):
        return text_pair(record)
    own = record.topic or record.fields.get(detector.topic_column)
    topic = (given or (own and str(own))) if detector.uses_topics else None
    if detector.uses_topics and not topic and record.text.strip():
        cause = f"{record.where}: this model was trained with topics, and the row has none"
        raise InputError(f"{cause}; give --topic TOPIC, or name a column with --topic-column")
    return topic
