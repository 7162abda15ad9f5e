"""An evaluation for people: as tables, and as one self-contained page with charts."""

import html
import json
import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import replace
from importlib import resources
from pathlib import Path
from string import Template
from typing import Any, NamedTuple

import numpy as np

from claimbert.evaluation import metrics
from claimbert.evaluation.charts import line_chart
from claimbert.evaluation.scoring import Evaluation
from claimbert.models.classifier import sought_label
from claimbert.output.files import write_text
from claimbert.output.screen import as_cell
from claimbert.output.terminal import printable
from data.labels import glossed
from data.platforms import unescape

Table = list[list[Any]]  # of text and numbers; the first row is the header
MISTAKES_SHOWN = 20
FEWEST_ROWS = 10  # that advice on a threshold may rest on
# The figures that runs and models are compared by.
_NAMES = {"accuracy": "accuracy", "macro_f1": "macro-F1", "agreement": "agreement"}
_NAMES |= {"link_f1": "link F1", "type_macro_f1": "type macro-F1"}
_NAMES |= {"mlm_accuracy": "masked-word accuracy", "nsp_accuracy": "next-sentence accuracy"}


class _Cut(NamedTuple):
    """What a threshold does."""

    threshold: float
    said: int  # the rows that reach it
    precision: float
    recall: float


def tables(scores: Mapping[str, Any]) -> dict[str, Table]:
    if "runs" in scores:
        found = _run_tables(scores) | _out_of_fold_tables(scores)
    elif "end_to_end" in scores:
        found = _graph_tables(scores)
    elif "macro_f1" in scores:
        found = _class_tables(scores, "rows")
    else:
        found = _pretraining_tables(scores)
    return found | (_comparison_tables(scores) if "difference" in scores else {})


def print_tables(scores: Mapping[str, Any]) -> None:
    for title, rows in tables(scores).items():
        cells = [[printable(as_cell(value)) for value in row] for row in rows]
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
    body = [[title, *map(row.get, names)] for title, row in ({"": titles} | rows).items()]
    return {"Scores by run": body}


def _out_of_fold_tables(scores: Mapping[str, Any]) -> dict[str, Table]:
    found: dict[str, Table] = {}
    if "groups" in scores:
        rows = [["", "rows", *scores["pooled"]["labels"], "accuracy", "macro-F1"]]
        for group in scores["groups"]:
            counts = [group["n"], *group["support"].values()]
            rows.append([group["group"], *counts, group["accuracy"], group["macro_f1"]])
        if theirs := scores.get("baseline", {}).get("groups"):
            by_name = {group["group"]: group["macro_f1"] for group in theirs}
            rows[0].append("baseline's macro-F1")
            for row in rows[1:]:
                row.append(by_name.get(row[0], ""))
        found["Scores by group"] = rows
    if "pooled" in scores:
        (title, overall), *counted = _class_tables(scores["pooled"], "rows").items()
        seeds = scores["pooled"]["seeds"]
        found[f"{title}, pooled over the folds"] = overall
        for title, table in counted:
            found[title if seeds == 1 else f"{title}, with {seeds} seeds' predictions"] = table
    return found


def _overall(scores: Mapping[str, Any]) -> Mapping[str, Any]:
    """One model's scores, the pooled ones of folds, or the mean of seeds."""
    return scores.get("pooled") or scores.get("mean") or scores


def _comparison_tables(scores: Mapping[str, Any]) -> dict[str, Table]:
    gains, sides = scores["difference"], [_overall(scores), _overall(scores["baseline"])]
    rows = [["", "model", "baseline", "difference", f"{_interval_title(gains)}, paired"]]
    for name in (name for name in gains if name in _NAMES):
        interval = "{:+.3f} to {:+.3f}".format(*gains[f"{name}_interval"])
        rows.append([_NAMES[name], *(s[name] for s in sides), f"{gains[name]:+.3f}", interval])
    return {"Against the baseline": rows}


def _pretraining_tables(scores: Mapping[str, Any]) -> dict[str, Table]:
    columns = ("accuracy", "chance", "loss")
    rows = [
        [title, *(scores[f"{task}_{column}"] for column in columns)]
        for task, title in (("mlm", "masked words"), ("nsp", "next sentence"))
        if f"{task}_loss" in scores
    ]
    return {f"Scores on {scores['n']:,} texts": [["", *columns], *rows]}


def _class_tables(scores: Mapping[str, Any], unit: str) -> dict[str, Table]:
    always, labels = scores["majority_baseline"], scores["labels"]
    overall = [["", "score", _interval_title(scores), f"always {always['label']!r}"]]
    for name, key in (("accuracy", "accuracy"), ("micro-F1", "accuracy"), ("macro-F1", "macro_f1")):
        overall.append([name, scores[key], _range(scores, key), always[key]])
    if "calibration_error" in scores:
        overall.append(["calibration error", scores["calibration_error"], "", ""])
    columns = ("precision", "recall", "f1", "support")
    per_class = [[glossed(k), *map(each.get, columns)] for k, each in scores["per_class"].items()]
    counts = [[label, *row] for label, row in zip(labels, scores["confusion"], strict=True)]
    return {
        f"Scores on {scores['n']:,} {unit}": overall,
        "By class": [["", "precision", "recall", "F1", unit], *per_class],
        "Confusion matrix": [["true \\ predicted", *labels], *counts],
    }


def _graph_tables(scores: Mapping[str, Any]) -> dict[str, Table]:
    found = _class_tables(scores["types"], "propositions")
    if (common := scores.get("type_macro_f1_without_reference")) is not None:
        next(iter(found.values())).append(["macro-F1 without 'reference'", common, "", ""])
    titles = {"span_f1": "span F1", "typed_span_f1": "typed span F1", "link_f1": "link F1"}
    found["From raw text, where a span must match exactly"] = [
        ["", *map(titles.get, scores["end_to_end"])],
        ["the model's spans", *scores["end_to_end"].values()],
        ["sentences", *scores["sentence_baseline"].values()],
    ]
    if "link_f1" not in scores:
        return found
    links = [
        ["", "score", "95% interval", "each linked to the one before"],
        ["F1", scores["link_f1"], _range(scores, "link_f1"), scores["link_f1_of_a_chain"]],
        *([name, scores[f"link_{name}"], "", ""] for name in ("precision", "recall")),
    ]
    title = f"Links, given the spans ({scores['links']:,} in {scores['comments']:,} comments)"
    return {title: links} | found


def _interval_title(scores: Mapping[str, Any]) -> str:
    groups = scores.get("groups_resampled")
    return f"95% interval over {groups:,} groups" if groups else "95% interval"


def _range(scores: Mapping[str, Any], key: str) -> str:
    return "{:.3f} to {:.3f}".format(*scores[f"{key}_interval"])


def write_report(evaluation: Evaluation, path: Path, leaks: Sequence[str] = ()) -> None:
    """`evaluation` is of one model, or of all the folds of a folder."""
    settings, info = evaluation.settings, evaluation.info
    split, *others = {item.split for item in evaluation.items}
    # Reports get passed around, so they name files but not the folders that they lie in.
    model, *files = (Path(name).resolve().name for name in (settings.model, *settings.data))
    part = f"the {split} split" if split and not others else "all"
    source = ", ".join(files) or "the starter set"
    notes = [f"The model “{model}” on {part} of {source}."]
    if pooled := evaluation.scores.get("pooled"):
        notes = [f"The folds of “{model}” on {source}, each on the rows that it held out."]
        if pooled["seeds"] > 1:
            notes.append(
                f"Counts of predictions have each row once for each of {pooled['seeds']} seeds."
            )
    if learnt := evaluation.scores.get("learnt_rows_left_out"):
        notes.append(f"Left out are {learnt:,} rows whose texts a model here was trained on.")
    notes += [f"There is {leak}." for leak in leaks]
    if info.claim_meaning:
        notes.append(f"What the model means by a claim: {info.claim_meaning.rstrip('.')}.")
    if info.starter_only or not settings.data:
        notes.append("The starter set is model-written and model-labelled, and is no real test.")
    sections = [_section(title, _table(rows)) for title, rows in tables(evaluation.scores).items()]
    evaluation = replace(evaluation, scores=dict(_overall(evaluation.scores)))
    if evaluation.probabilities is not None:
        sections += _probability_sections(evaluation, evaluation.probabilities)
    sections += _training_sections(evaluation.folder / "metrics.jsonl")
    assets = resources.files("claimbert.evaluation")
    page = Template(assets.joinpath("report.html").read_text("utf-8")).substitute(
        style=assets.joinpath("report.css").read_text("utf-8"),
        notes=html.escape(" ".join(notes)),
        verdict=html.escape(_in_words(evaluation.scores)),
        sections="".join(sections),
    )
    write_text(path, page)


def _in_words(scores: Mapping[str, Any]) -> str:
    if "link_f1" in scores:
        return (
            f"Given the propositions, the model finds {scores['link_recall']:.0%} of the links, "
            f"and {1 - scores['link_precision']:.0%} of those that it draws are wrong. It gives "
            f"{1 - scores['types']['accuracy']:.0%} of the propositions the wrong type."
        )
    if "end_to_end" in scores:
        wrong = 1 - scores["types"]["accuracy"]
        return f"Given the propositions, the model gives {wrong:.0%} of them the wrong type."
    always = scores["majority_baseline"]
    return (
        f"The model is wrong about {100 * (1 - scores['accuracy']):.0f} rows in 100. Always "
        f"answering {always['label']} would be wrong about {100 * (1 - always['accuracy']):.0f}."
    )


def _probability_sections(evaluation: Evaluation, probabilities: metrics.Floats) -> list[str]:
    labels, gold = evaluation.scores["labels"], evaluation.outcomes[:, 0]
    curves: dict[str, Any] = {}
    for index, label in enumerate(labels):
        hits = (gold[np.argsort(-probabilities[:, index])] == index).cumsum()
        if hits[-1] and label != "no_claim":
            curves[label] = (hits / hits[-1], hits / np.arange(1, len(hits) + 1))
    trade_off = line_chart(curves, "recall", "precision", unit_square=True)
    _, confidence, right = metrics.reliability(probabilities, gold)
    lines: dict[str, Any] = {"this model": (confidence, right), "perfect": ([0, 1], [0, 1])}
    calibration = line_chart(lines, "confidence", "share that is right", unit_square=True)
    return [
        _thresholds(evaluation, probabilities) if len(labels) == 2 else "",
        _section("Precision against recall", trade_off, "Finding more means more false alarms."),
        _section("Calibration", calibration, "Below the diagonal, the model is too sure."),
        _mistakes(evaluation, probabilities),
    ]


def _thresholds(evaluation: Evaluation, probabilities: metrics.Floats) -> str:
    info, labels = evaluation.info, evaluation.scores["labels"]
    label = sought_label(labels)
    chances = probabilities[:, labels.index(label)]
    is_sought = evaluation.outcomes[:, 0] == labels.index(label)
    one, all_of_them = (
        ("a claim", "the claims") if label == "claim" else (label, f"the {label} rows")
    )

    def cut_at(threshold: float) -> _Cut:
        said = chances >= threshold
        precision, recall = metrics.ratio(is_sought[said].sum(), [said.sum(), is_sought.sum()])
        return _Cut(threshold, int(said.sum()), precision, recall)

    own = cut_at(info.thresholds.get("claim", 0.5))
    note = f"The model says {label} from a probability of {own.threshold:g}, "
    note += "the threshold of these scores. "
    if own.said and is_sought.any():
        note += f"At {own.threshold:g}, it misses {1 - own.recall:.0%} of {all_of_them}, and "
        note += f"{1 - own.precision:.0%} of what it calls {one} is not one. "

    shown = {own.threshold, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9}
    cuts = map(cut_at, sorted({own.threshold, *(percent / 100 for percent in range(1, 100))}))
    if advised := next((c for c in cuts if c.precision >= 0.9 and c.said >= FEWEST_ROWS), None):
        shown.add(advised.threshold)
        # predict has no threshold for classes that were merged, nor for check-worthiness.
        is_worthiness = getattr(evaluation.items[0], "corpus", None) == "checkthat-1a"
        has_flag = not is_worthiness if info.graded else len(info.labels) == 2
        option = "predict --threshold" if has_flag and info.stage != "stance" else "a cut at"
        note += f"For 90% precision, use {option} {advised.threshold:g}, which finds "
        note += f"{advised.recall:.0%} of {all_of_them}. "
        note += "That value was chosen on these rows, so confirm it on new ones."
    else:
        note += f"No threshold gives 90% precision on {FEWEST_ROWS} rows or more."

    rows: Table = [["threshold", f"called {one}", "precision", "recall"]]
    for cut in map(cut_at, sorted(shown)):
        name = f"{cut.threshold:g}" + (" (in use)" if cut.threshold == own.threshold else "")
        rows.append([name, cut.said, cut.precision if cut.said else "–", cut.recall])
    return _section("The threshold", _table(rows), note)


def _training_sections(path: Path) -> list[str]:
    try:
        entries = [json.loads(line) for line in path.read_bytes().splitlines()]
    except FileNotFoundError:  # a ready model ships without its log, and folds each have one
        return []
    except (OSError, ValueError):
        return [_section("Training", "", f"There are no curves, as {path.name} can't be read.")]
    charts: dict[str, dict[str, Any]] = {}
    for entry in entries:
        for name in (name for name in ("loss", "macro_f1", "link_f1", "span_f1") if name in entry):
            title = f"{'Loss' if name == 'loss' else 'Validation'} in training ({entry['phase']})"
            x, y = charts.setdefault(title, {}).setdefault(f"{entry['split']} {name}", ([], []))
            x.append(entry["epoch"])
            y.append(entry[name])
    return [_section(title, line_chart(lines, "epoch", "")) for title, lines in charts.items()]


def _mistakes(evaluation: Evaluation, probabilities: metrics.Floats) -> str:
    labels, (gold, said) = evaluation.scores["labels"], evaluation.outcomes.T
    sure = probabilities[np.arange(len(said)), said]
    wrong = [index for index in np.argsort(-sure) if said[index] != gold[index]]
    items = "".join(
        f"<li>{_users_text(evaluation.items[i].text)}<p>Labelled {html.escape(labels[gold[i]])}, "
        f"predicted {html.escape(labels[said[i]])} with probability {sure[i]:.3f}</p></li>"
        for i in wrong[:MISTAKES_SHOWN]
    )
    note = f"{len(wrong[:MISTAKES_SHOWN])} of {len(wrong):,}. Some will be mistakes in the labels."
    return _section("The most confident mistakes", f"<ol>{items}</ol>", note if wrong else "None.")


def _users_text(text: str) -> str:
    """In the direction of most of its words, with handles set apart, as `words` in page.js."""
    initials = re.findall(r"([^\W\d_])\S*", re.sub(r"^RT |@\w+|https?:\S+", "", text))
    leftward = sum(unicodedata.bidirectional(letter) in ("R", "AL") for letter in initials)
    shown = html.escape(unescape(re.sub("&(amp;)+", "&", text)))  # exports escape & twice over
    shown = re.sub(r"https?:\S+|@\w+", r"<bdi>\g<0></bdi>", shown)
    return f'<div dir="{"rtl" if 2 * leftward > len(initials) else "ltr"}">{shown}</div>'


def _section(title: str, body: str, note: str = "") -> str:
    name = "-".join(re.findall("[a-z]+", title.lower()))
    heading = f'<h2><a href="#{name}">{html.escape(title)}</a></h2>'
    return f'<section id="{name}">{heading}<p>{html.escape(note)}</p>{body}</section>'


def _table(rows: Table) -> str:
    def line(cells: Sequence[Any], tag: str) -> str:
        return "".join(f"<{tag}>{html.escape(as_cell(cell))}</{tag}>" for cell in cells)

    body = "".join(f"<tr>{line(row, 'td')}</tr>" for row in rows[1:])
    return f"<table><tr>{line(rows[0], 'th')}</tr>{body}</table>"
