"""An evaluation for people: as tables, and as one self-contained page with charts."""

import html
import json
from collections.abc import Mapping, Sequence
from importlib import resources
from pathlib import Path
from typing import Any

import numpy as np

from claimbert.evaluation import metrics
from claimbert.evaluation.scoring import Evaluation
from claimbert.output.files import write_text
from claimbert.output.terminal import printable
from claimbert.pages.charts import line_chart
from data.labels import glossed

Table = list[list[str]]  # the first row is the header
MISTAKES_SHOWN = 20
_NAMES = {  # of the figures that runs and models are compared by
    "accuracy": "accuracy",
    "macro_f1": "macro-F1",
    "agreement": "agreement",
    "link_f1": "link F1",
    "type_macro_f1": "type macro-F1",
    "mlm_accuracy": "masked-word accuracy",
    "nsp_accuracy": "next-sentence accuracy",
}
_GLOSSARY = (
    "Accuracy is the share of answers that are right. A class's precision is the share of the "
    "model's answers of that class that are right, and its recall the share of the class that the "
    "model finds. F1 balances the two, and macro-F1 is its mean over the classes, so a rare class "
    "counts as much as a common one. All run from 0 to 1, and higher is better. Calibration error "
    "is how far the model's confidence is from its accuracy, and lower is better."
)


def tables(scores: Mapping[str, Any]) -> dict[str, Table]:
    if "runs" in scores:
        found = _run_tables(scores)
    elif "link_f1" in scores:
        found = _graph_tables(scores)
    elif "macro_f1" in scores:
        found = _class_tables(scores, "rows")
    else:
        found = _pretraining_tables(scores)
    return found | (_comparison_tables(scores) if "difference" in scores else {})


def print_tables(scores: Mapping[str, Any]) -> None:
    for title, rows in tables(scores).items():
        cells = [[printable(cell) for cell in row] for row in rows]
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        print(title)
        for first, *rest in cells:
            padded = (cell.rjust(width) for cell, width in zip(rest, widths[1:], strict=True))
            print(" ", first.ljust(widths[0]), *padded, sep="  ")
        print()


def _run_tables(scores: Mapping[str, Any]) -> dict[str, Table]:
    runs = scores["runs"]
    names = [name for name in scores["mean"] if name.removeprefix("validation_") in _NAMES]
    rows = {run["run"]: run for run in runs} | {"mean": scores["mean"]}
    if len(runs) > 1:
        rows["standard deviation"] = scores["sd"]
        for title, pick in (("lowest", min), ("highest", max)):
            rows[title] = {name: pick(run[name] for run in runs) for name in names}
    tested = "test " * names[0].startswith("validation_")  # only training has both kinds
    titles = {name: tested + title for name, title in _NAMES.items()}
    titles |= {f"validation_{name}": f"val {title}" for name, title in _NAMES.items()}
    header = [titles[name] for name in names]
    body = [[title, *(f"{row[name]:.3f}" for name in names)] for title, row in rows.items()]
    return {"Scores by run": [["", *header], *body]}


def _comparison_tables(scores: Mapping[str, Any]) -> dict[str, Table]:
    gains, sides = scores["difference"], [s.get("mean", s) for s in (scores, scores["baseline"])]
    rows = [["", "model", "baseline", "difference", "95% interval, paired"]]
    for name in (name for name in gains if name in _NAMES):
        interval = "{:+.3f} to {:+.3f}".format(*gains[f"{name}_interval"])
        rows.append(
            [_NAMES[name], *(f"{s[name]:.3f}" for s in sides), f"{gains[name]:+.3f}", interval]
        )
    return {"Against the baseline": rows}


def _pretraining_tables(scores: Mapping[str, Any]) -> dict[str, Table]:
    columns = ("accuracy", "chance", "loss")
    rows = [
        [title, *(f"{scores[f'{task}_{column}']:.3f}" for column in columns)]
        for task, title in (("mlm", "masked words"), ("nsp", "next sentence"))
        if f"{task}_loss" in scores
    ]
    return {f"Scores on {scores['n']:,} texts": [["", *columns], *rows]}


def _class_tables(scores: Mapping[str, Any], unit: str) -> dict[str, Table]:
    always, labels = scores["majority_baseline"], scores["labels"]
    overall = [["", "score", "95% interval", f"always {always['label']!r}"]]
    for name, key in (("accuracy", "accuracy"), ("micro-F1", "accuracy"), ("macro-F1", "macro_f1")):
        overall.append([name, f"{scores[key]:.3f}", _range(scores, key), f"{always[key]:.3f}"])
    if "calibration_error" in scores:
        overall.append(["calibration error", f"{scores['calibration_error']:.3f}", "", ""])
    per_class = [
        [
            glossed(label),
            *(f"{each[key]:.3f}" for key in ("precision", "recall", "f1")),
            str(each["support"]),
        ]
        for label, each in scores["per_class"].items()
    ]
    counts = [
        [label, *map(str, row)] for label, row in zip(labels, scores["confusion"], strict=True)
    ]
    return {
        f"Scores on {scores['n']:,} {unit}": overall,
        "By class": [["", "precision", "recall", "F1", unit], *per_class],
        "Confusion matrix": [["true \\ predicted", *labels], *counts],
    }


def _graph_tables(scores: Mapping[str, Any]) -> dict[str, Table]:
    links = [
        ["", "score", "95% interval", "each linked to the one before"],
        [
            "F1",
            f"{scores['link_f1']:.3f}",
            _range(scores, "link_f1"),
            f"{scores['link_f1_of_a_chain']:.3f}",
        ],
        *([name, f"{scores[f'link_{name}']:.3f}", "", ""] for name in ("precision", "recall")),
    ]
    raw = [
        [name, *(f"{value:.3f}" for value in scores[key].values())]
        for name, key in (("the model's spans", "end_to_end"), ("sentences", "sentence_baseline"))
    ]
    types = _class_tables(scores["types"], "propositions")
    if (common := scores.get("type_macro_f1_without_reference")) is not None:
        next(iter(types.values())).append(["macro-F1 without 'reference'", f"{common:.3f}", "", ""])
    return {
        f"Links, given the spans ({scores['links']:,} in {scores['comments']:,} comments)": links,
        **types,
        "From raw text, where a span must match exactly": [
            ["", "span F1", "typed span F1", "link F1"],
            *raw,
        ],
    }


def _range(scores: Mapping[str, Any], key: str) -> str:
    return "{:.3f} to {:.3f}".format(*scores[f"{key}_interval"])


def write_report(evaluation: Evaluation, path: Path) -> None:
    settings, info = evaluation.settings, evaluation.info
    split, *others = {item.split for item in evaluation.items}
    data = ", ".join(settings.data) or "the starter set"
    part = f"the {split} split" if split and not others else "all"
    notes = [f"{settings.model} on {part} of {data}."]
    if info.claim_meaning:
        notes.append(f"What the model means by a claim: {info.claim_meaning.rstrip('.')}.")
    if info.starter_only or not settings.data:
        notes.append("The starter set is model-written and model-labelled, and is no real test.")
    sections = [_section(title, _table(rows)) for title, rows in tables(evaluation.scores).items()]
    sections.append(_section("What the scores mean", "", _GLOSSARY))
    if evaluation.probabilities is not None:
        labels = evaluation.scores["labels"]
        gold = evaluation.outcomes[:, 0]
        sections += _probability_sections(evaluation.probabilities, gold, labels)
    sections += _training_sections(evaluation.folder / "metrics.jsonl")
    if evaluation.probabilities is not None:
        sections.append(_mistakes(evaluation, evaluation.probabilities, gold))
    style = resources.files("claimbert.pages").joinpath("report.css").read_text(encoding="utf-8")
    write_text(
        path,
        '<!doctype html>\n<html lang="en"><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width">'
        f"<title>How far to trust this model</title><style>{style}</style>\n"
        f"<h1>How far to trust this model</h1><p>{html.escape(' '.join(notes))}</p>\n"
        f'<p class="verdict">{html.escape(_in_words(evaluation.scores))}</p>\n'
        f"<main>{''.join(sections)}</main></html>\n",
    )


def _in_words(scores: Mapping[str, Any]) -> str:
    if "link_f1" in scores:
        return (
            f"Given the propositions, the model finds {scores['link_recall']:.0%} of the links, "
            f"and {1 - scores['link_precision']:.0%} of those that it draws are wrong. It gives "
            f"{1 - scores['types']['accuracy']:.0%} of the propositions the wrong type."
        )
    always = scores["majority_baseline"]
    return (
        f"The model is wrong about {100 * (1 - scores['accuracy']):.0f} rows in 100. Always "
        f"answering {always['label']} would be wrong about {100 * (1 - always['accuracy']):.0f}."
    )


def _probability_sections(probabilities: metrics.Floats, gold: Any, labels: list[str]) -> list[str]:
    curves: dict[str, Any] = {}
    for index, label in enumerate(labels):
        hits = (gold[np.argsort(-probabilities[:, index])] == index).cumsum()
        if hits[-1] and label != "no_claim":
            curves[label] = (hits / hits[-1], hits / np.arange(1, len(hits) + 1))
    trade_off = line_chart(curves, "recall", "precision", unit_square=True)
    if labels == ["no_claim", "claim"]:
        rows = [["--threshold", "precision", "recall"]]
        for threshold in (0.2, 0.35, 0.5, 0.65, 0.8, 0.9):
            said = probabilities[:, 1] >= threshold
            shares = metrics.ratio(gold[said].sum(), [said.sum(), gold.sum()])
            rows.append([str(threshold), *(f"{share:.3f}" for share in shares)])
            if threshold in (0.2, 0.5, 0.8) and said.any() and gold.any():
                trade_off += (
                    f"<p>At {threshold}, it misses {1 - shares[1]:.0%} of the claims, and "
                    f"{1 - shares[0]:.0%} of what it calls a claim is not one.</p>"
                )
        trade_off += _table(rows)
    _, confidence, right = metrics.reliability(probabilities, gold)
    lines: dict[str, Any] = {"this model": (confidence, right), "perfect": ([0, 1], [0, 1])}
    calibration = line_chart(lines, "confidence", "share that is right", unit_square=True)
    return [
        _section("Precision against recall", trade_off, "Finding more means more false alarms."),
        _section("Calibration", calibration, "Below the diagonal, the model is too sure."),
    ]


def _training_sections(path: Path) -> list[str]:
    try:
        entries = [json.loads(line) for line in path.read_bytes().splitlines()]
    except (OSError, ValueError):
        return [_section("Training", "", f"There are no curves, as {path} can't be read.")]
    sections = []
    for phase in dict.fromkeys(entry["phase"] for entry in entries):
        for title, names in (
            ("Loss", ["loss"]),
            ("Validation", ["macro_f1", "link_f1", "span_f1"]),
        ):
            lines: dict[str, Any] = {}
            for entry in (entry for entry in entries if entry["phase"] == phase):
                for name in (name for name in names if name in entry):
                    lines.setdefault(f"{entry['split']} {name}", []).append(
                        (entry["epoch"], entry[name])
                    )
            curves = {name: tuple(zip(*points, strict=True)) for name, points in lines.items()}
            sections.append(
                _section(f"{title} in training ({phase})", line_chart(curves, "epoch", ""))
            )
    return sections


def _mistakes(evaluation: Evaluation, probabilities: metrics.Floats, gold: Any) -> str:
    labels, said, sure = evaluation.scores["labels"], probabilities.argmax(1), probabilities.max(1)
    wrong = [index for index in np.argsort(-sure) if said[index] != gold[index]][:MISTAKES_SHOWN]
    rows = [["text", "labelled", "predicted", "confidence"]]
    for i in wrong:
        rows.append([evaluation.items[i].text, labels[gold[i]], labels[said[i]], f"{sure[i]:.3f}"])
    note = "Some of these will be mistakes in the labels." if wrong else "There are none."
    return _section("The most confident mistakes", _table(rows), note, kind="wide")


def _section(title: str, body: str, note: str = "", kind: str = "") -> str:
    caption = f"<p>{html.escape(note)}</p>" if note else ""
    return f'<section class="{kind}"><h2>{html.escape(title)}</h2>{caption}{body}</section>\n'


def _table(rows: Sequence[Sequence[str]]) -> str:
    def line(cells: Sequence[str], tag: str) -> str:
        return "<tr>" + "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in cells) + "</tr>"

    return f"<table>{line(rows[0], 'th')}{''.join(line(row, 'td') for row in rows[1:])}</table>"
