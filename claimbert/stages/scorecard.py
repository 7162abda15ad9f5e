"""`claimbert.evaluate`: score a model or a folder of runs, and compare it with another."""

import logging
import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from bert.errors import ModelError
from claimbert.evaluation import comparison, scoring, tfidf
from claimbert.evaluation.out_of_fold import HeldOut, joined, out_of_fold_scores
from claimbert.evaluation.report import write_report
from claimbert.evaluation.runs import plan_of, runs_in, summary, warn_of_leaks
from claimbert.evaluation.scoring import Evaluation, EvaluationSettings, share_a_path
from claimbert.models.folder import holds_model
from claimbert.models.loader import SavedModel
from claimbert.output.files import check_output
from claimbert.output.no_trace import leaving_no_trace
from claimbert.stages.score_pretrained import score_pretrained
from claimbert.training.leaks import labelled_texts_learnt
from data.errors import InputError
from data.names import split_named
from data.options import Data, as_paths, columns_from, refuse_unknown

Scored = tuple[dict[str, Any], list[Evaluation]]  # the scores, and each run's outcomes

log = logging.getLogger(__name__)


def evaluate(
    model: str | Path | None,
    data: Data = None,
    *,
    baseline: str | Path | None = None,
    split: str | None = None,
    topic: str | None = None,
    only_topic: str | None = None,
    binary: bool = False,
    report: str | Path | None = None,
    device: str = "auto",
    precision: str = "auto",
    **reading: Any,
) -> dict[str, Any]:
    """The scores that `claimbert evaluate --json` prints. The options are that command's flags.

    `data` is a path, a corpus's name, a list of dicts or a DataFrame, or a list of these.
    """
    refuse_unknown(reading, (), "evaluate")
    settings = EvaluationSettings(
        *(os.fspath(model or "ready"), as_paths(data), columns_from(reading), split, topic),
        *(only_topic, binary, device, precision, not model),
    )
    if report:
        if Path(report).suffix.lower() not in (".html", ".htm"):
            raise InputError(f"{report}: the report is a page, so its name ends in .html")
        if (plan := plan_of(settings.model)) and not _can_pool(plan, settings):
            remedy = "name one's folder or, for a classifier's folds, drop --data and --split"
            raise InputError(f"{model} holds several runs; for a report, {remedy}")
        check_output(Path(report), settings.data)
    with leaving_no_trace():
        if split != "all" and split_named(split or "test") != "train":
            names = [settings.model, os.fspath(baseline)] if baseline else [settings.model]
            learnt = (labelled_texts_learnt(name, settings.data) for name in names)
            settings = replace(settings, learnt=frozenset().union(*learnt))
        if baseline == tfidf.NAME and not (holds_model(Path(baseline)) or plan_of(baseline)):
            scores, evaluations = _score(settings, needs_labels=True)
            others = tfidf.evaluate_tfidf(evaluations)
            theirs = _scores_of_runs(settings, [each.scores for each in others], others)
            scores |= {"baseline": theirs, "difference": comparison.difference(evaluations, others)}
        elif baseline:
            other = replace(settings, model=os.fspath(baseline), is_default=False)
            scores, evaluations = _score_beside(settings, other.model)
            theirs, others = _score_beside(other, settings.model)
            scores |= {"baseline": theirs, "difference": comparison.difference(evaluations, others)}
        else:
            scores, evaluations = _score(settings, needs_labels=bool(report))
        if report:
            _report(settings, scores, evaluations, Path(report))
    return scores


def _can_pool(plan: dict[str, Any], settings: EvaluationSettings) -> bool:
    """Whether these are classifiers, each of which is scored on the fold that it held out."""
    is_classifier = plan["given"]["stage"] in ("claim", "stance", "pair")
    is_held_out = not settings.data and split_named(settings.split or "test") == "test"
    return bool(plan["folds"]) and is_classifier and is_held_out


def _report(
    settings: EvaluationSettings, scores: dict[str, Any], evaluations: list[Evaluation], path: Path
) -> None:
    if plan := plan_of(settings.model):
        whole = joined(list(map(HeldOut, runs_in(settings.model, plan), evaluations)))
        settings = replace(settings, data=plan["given"].get("data", []))
        write_report(replace(whole, settings=settings, scores=scores), path, plan.get("leaks", ()))
    else:
        write_report(replace(evaluations[0], scores=scores), path)


def _score_beside(settings: EvaluationSettings, other: str) -> Scored:
    """Without data, a model that is compared with folds is scored on all their rows."""
    own, theirs = plan_of(settings.model) or {}, plan_of(other) or {}
    if settings.data or own.get("folds") or not theirs.get("folds"):
        return _score(settings, needs_labels=True)
    files = [str(run.fold_file) for run in runs_in(other, theirs)[: theirs["folds"]]]
    scores, evaluations = _score(replace(settings, data=files, split="test"), needs_labels=True)
    trained_on = evaluations[0].info.training["settings"]["data"]
    if share_a_path(trained_on, theirs["given"].get("data", [])):
        log.warning("%s was trained on these rows, so its scores will flatter it", settings.model)
    return scores, evaluations


def _score(settings: EvaluationSettings, needs_labels: bool) -> Scored:
    if plan := plan_of(settings.model):
        runs, found = runs_in(settings.model, plan), []
        for run in runs:
            own_fold = [str(run.fold_file)] if run.fold else []
            each = replace(settings, model=str(run.folder), data=settings.data or own_fold)
            found.append(_score(each, needs_labels))
        evaluations = [each for _, own in found for each in own]
        is_dealt = plan["folds"] and share_a_path(plan["given"].get("data", []), settings.data)
        if is_dealt and any(item.split != "test" for item in evaluations[0].items):
            cause = "the folds were trained on these rows, so their scores will flatter them"
            log.warning("%s; drop --data to score each on the rows that it held out", cause)
        warn_of_leaks(plan)
        return _scores_of_runs(settings, [scores for scores, _ in found], evaluations), evaluations

    if saved := _pretrained(settings.model):
        if needs_labels:
            raise InputError("--baseline and --report are for claim, stance and graph models")
        return score_pretrained(saved, settings), []
    evaluation = scoring.evaluate(settings)
    return evaluation.scores, [evaluation]


def _scores_of_runs(
    settings: EvaluationSettings, scores: list[dict[str, Any]], evaluations: list[Evaluation]
) -> dict[str, Any]:
    """One model's scores as they are, or those of a folder's runs in one table."""
    if not (plan := plan_of(settings.model)):
        return scores[0]
    runs = runs_in(settings.model, plan)
    table = summary(runs, scores)
    if _can_pool(plan, settings):
        table |= out_of_fold_scores(list(map(HeldOut, runs, evaluations)))
    return table


def _pretrained(name: str) -> SavedModel | None:
    """The model, if it has had no training beyond pre-training."""
    try:
        saved = SavedModel(name)
    except ModelError:
        return None  # loading it as a trained model gives the better advice
    return saved if not saved.info or saved.info.stage in ("mlm", "nsp") else None
