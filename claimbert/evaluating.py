"""`claimbert.evaluate`: score a model or a folder of runs, and compare it with another."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from bert.errors import ModelError
from claimbert.api import Data, as_path, as_paths, columns_from, leaving_no_trace, refuse_unknown
from claimbert.evaluation import comparison, scoring
from claimbert.evaluation.report import write_report
from claimbert.evaluation.runs import plan_of, runs_in, summary
from claimbert.evaluation.scoring import Evaluation, EvaluationSettings
from claimbert.models.loader import SavedModel
from claimbert.output.files import check_output
from claimbert.stages.scoring import score_pretrained
from data.errors import InputError


def evaluate(
    model: str | Path,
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
        *(as_path(model), as_paths(data), columns_from(reading), split, topic, only_topic),
        *(binary, device, precision),
    )
    if report:
        if Path(report).suffix.lower() not in (".html", ".htm"):
            raise InputError(f"{report}: the report is a page, so its name ends in .html")
        if plan_of(model):
            raise InputError(f"{model} holds several runs, and a report is of one; name its folder")
        check_output(Path(report), settings.data)
    with leaving_no_trace():
        scores, evaluations = _score(settings, needs_labels=bool(baseline or report))
        if baseline:
            theirs, others = _score(replace(settings, model=as_path(baseline)), needs_labels=True)
            scores |= {"baseline": theirs, "difference": comparison.difference(evaluations, others)}
        if report:
            write_report(replace(evaluations[0], scores=scores), Path(report))
    return scores


def _score(
    settings: EvaluationSettings, needs_labels: bool
) -> tuple[dict[str, Any], list[Evaluation]]:
    if plan := plan_of(settings.model):
        runs, found = runs_in(settings.model, plan), []
        for run in runs:
            own_fold = [str(run.fold_file)] if run.fold else []
            each = replace(settings, model=str(run.folder), data=settings.data or own_fold)
            found.append(_score(each, needs_labels))
        return summary(runs, [scores for scores, _ in found]), [e for _, own in found for e in own]

    saved = _pretrained(settings.model)
    if saved and needs_labels:
        raise InputError("--baseline and --report are for claim, stance and graph models")
    if saved:
        return score_pretrained(saved, settings), []
    evaluation = scoring.evaluate(settings)
    return evaluation.scores, [evaluation]


def _pretrained(name: str) -> SavedModel | None:
    """The model, if it has had no training beyond pre-training."""
    try:
        saved = SavedModel(name)
    except ModelError:
        return None  # loading it as a trained model gives the better advice
    return saved if not saved.info or saved.info.stage in ("mlm", "nsp") else None
