"""`--baseline tfidf`: logistic regression on words and pairs of words, as a BERT's yardstick.

It learns from the model's own training rows, and is scored on the same rows as the model. Nothing
is tuned. In scikit-learn's terms it is `TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True)` and
`LogisticRegression(class_weight="balanced")`, on normalised text.
"""

import itertools
import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from claimbert.evaluation import metrics
from claimbert.evaluation.runs import plan_of
from claimbert.evaluation.scoring import Evaluation, paths_to_score, read_like_training
from claimbert.models.text import text_pair
from data import Columns, Record, read_records
from data.corpora import CORPORA
from data.download import locate
from data.errors import InputError
from data.labels import labelled, pair_labelled
from data.starter import starter_file
from tokenizer import normalize_tweet

NAME = "tfidf"
_WORD = re.compile(r"\w\w+")
_MOST_STEPS = 300


def terms_of(text: str) -> Counter[str]:
    words = _WORD.findall(normalize_tweet(text, hashtag_words=True).lower())
    return Counter([*words, *map(" ".join, itertools.pairwise(words))])


class TfidfClassifier:
    """Trained as it is made. `classes` has the number of each text's class, below `count`."""

    def __init__(self, texts: Sequence[str], classes: Sequence[int], count: int) -> None:
        documents = [terms_of(text) for text in texts]
        texts_with = Counter(term for terms in documents for term in terms)
        self._columns = {term: column for column, term in enumerate(texts_with)}
        # The inverse document frequency: a term that few texts have says more about them.
        self._idf = 1 + np.log((1 + len(texts)) / (1 + np.array([*texts_with.values()], float)))
        # Of two classes, the first has a logit of 0, and only the second's is learnt.
        learnt = 1 if count == 2 else count
        self._weights = torch.zeros(len(texts_with), learnt, dtype=torch.float64)
        self._bias = torch.zeros(learnt, dtype=torch.float64)
        self._fit(self._features(documents), torch.tensor(classes), count)

    def probabilities(self, texts: Sequence[str]) -> metrics.Floats:
        features = self._features([terms_of(text) for text in texts])
        return self._logits(features).softmax(1).detach().numpy()

    def _features(self, documents: Sequence[Counter[str]]) -> Tensor:
        """A sparse (texts, terms) matrix, whose rows have length 1. New terms are passed over."""
        cells, values = [], []
        for row, terms in enumerate(documents):
            known = {self._columns[t]: count for t, count in terms.items() if t in self._columns}
            own = [(1 + math.log(count)) * self._idf[column] for column, count in known.items()]
            length = math.hypot(*own)
            cells += [(row, column) for column in known]
            values += [value / length for value in own]
        indices = torch.tensor(cells, dtype=torch.int64).reshape(-1, 2).T
        shape = (len(documents), len(self._columns))
        return torch.sparse_coo_tensor(
            indices, values, shape, dtype=torch.float64, check_invariants=True
        ).coalesce()

    def _logits(self, features: Tensor) -> Tensor:
        logits = torch.sparse.mm(features, self._weights) + self._bias
        return torch.cat([torch.zeros_like(logits), logits], 1) if logits.size(1) == 1 else logits

    def _fit(self, features: Tensor, classes: Tensor, count: int) -> None:
        sizes = classes.bincount(minlength=count).double()
        rarity = len(classes) / (sizes.count_nonzero() * sizes.clamp(min=1))
        learnt = [self._weights.requires_grad_(), self._bias.requires_grad_()]
        optimizer = torch.optim.LBFGS(
            learnt, max_iter=_MOST_STEPS, history_size=10, line_search_fn="strong_wolfe"
        )

        def loss() -> Tensor:
            optimizer.zero_grad()
            logits = self._logits(features)
            errors = torch.nn.functional.cross_entropy(logits, classes, rarity, reduction="sum")
            total = (errors + self._weights.square().sum() / 2) / len(classes)
            total.backward()
            return total

        optimizer.step(loss)


def evaluate_tfidf(models: Sequence[Evaluation]) -> list[Evaluation]:
    """The baseline's result beside each model's. Seeds that share their rows share one fit."""
    fitted: dict[tuple[str, ...], Evaluation] = {}
    results = []
    for model in models:
        data = (*model.info.training["settings"]["data"], *model.settings.data)
        if data not in fitted:
            fitted[data] = _beside(model)
        results.append(replace(fitted[data], info=model.info))
    return results


def _beside(model: Evaluation) -> Evaluation:
    if model.info.stage == "graph":
        raise InputError("--baseline tfidf is for claim, stance and pair models")
    labels, rows = model.scores["labels"], _training_rows(model)
    if model.info.is_bi_encoder:
        rows, _ = pair_labelled(rows, labels[1])
    else:
        rows, _ = labelled(rows, classes=labels)

    def texts_of(records: Sequence[object]) -> list[str]:
        own = [record for record in records if isinstance(record, Record)]
        is_pair = model.info.stage == "pair"
        return [f"{row.text} {text_pair(row)}" if is_pair else row.text for row in own]

    classes = [labels.index(row.label) for row in rows]
    classifier = TfidfClassifier(texts_of(rows), classes, len(labels))
    probabilities = classifier.probabilities(texts_of(model.items))
    truth, predicted = model.outcomes[:, 0], probabilities.argmax(1)
    scores = metrics.summarise(truth, predicted, labels)
    scores["calibration_error"] = metrics.calibration_error(probabilities, truth)
    outcomes = np.stack([truth, predicted], axis=1)
    return replace(model, scores=scores, outcomes=outcomes, probabilities=probabilities)


def _training_rows(model: Evaluation) -> list[Record]:
    """The model's or, where those aren't at hand, the training split of the data being scored."""
    info, trained = model.info, model.info.training["settings"]
    own = trained["data"] or [starter_file(info.stage)]
    if (plan := plan_of(model.folder.parent)) and plan["folds"]:  # which may have been moved
        own = [str(model.folder.with_name(Path(own[0]).name))]
    is_at_hand = all(name in CORPORA or Path(name).exists() for name in own)
    if is_at_hand and not (info.base or trained.get("teacher")):
        records = list(read_records(locate(own), Columns(**info.columns)))
        unseen = trained.get("hold_out_topic")
        records = [row for row in records if not unseen or row.topic != unseen]
        return [row for row in records if row.split in ("train", None)]
    paths = paths_to_score(model.settings, info.stage)
    records = read_like_training(paths, model.settings.columns, info)
    if rows := [row for row in records if row.split == "train"]:
        return rows
    cause = f"--baseline tfidf needs rows to learn from, and those of {model.settings.model} are"
    raise InputError(f"{cause} not at hand; give --data that has a train split beside its test")
