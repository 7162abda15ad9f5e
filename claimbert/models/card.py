"""The model card: a short README.md in each model folder."""

from importlib import resources
from string import Template
from typing import Any

from claimbert.models.classifier import NOTHING_FOUND
from claimbert.models.folder import ModelInfo
from claimbert.output.terminal import describe, printable
from data.corpora import CORPORA
from data.labels import glossed

_PURPOSES = {
    "vocab": "A WordPiece vocabulary. Give it to another stage as `--vocab`.",
    "mlm": "A BERT pre-trained on masked words. Give it to another stage as `--init`.",
    "nsp": "A BERT pre-trained on sentence pairs. Give it to another stage as `--init`.",
    "claim": "Finds claims in posts (`claimbert predict`). It does not say whether they are true.",
    "graph": "Finds propositions, and the links between them, in comments (`claimbert mine`).",
    "stance": "Finds the stance of replies (`claimbert threads`). A stance is no verdict on truth.",
    "pair": "Says how two texts relate (`claimbert predict`, on rows with `text` and `text_pair`).",
}
_OF_VOCABULARIES = ("vocab_size", "add_pieces", "score", "hashtag_words")
_OF_MODELS = (
    *("optimizer", "lr", "head_lr", "layer_decay", "schedule", "warmup", "weight_decay", "dropout"),
    *("batch_size", "max_length", "hashtag_words", "binary", "balance", "hold_out_topic"),
    *("whole_words", "nsp_alone", "positional_encodings", "vectors", "pooling"),
)


def model_card(info: ModelInfo, snippet: str = "") -> str:
    """`snippet` is the Markdown that tells how to use the model without claimbert."""
    training, settings, purpose = info.training, info.training["settings"], _PURPOSES[info.stage]
    finds_claims = info.stage == "claim" and not set(NOTHING_FOUND).isdisjoint(info.labels)
    if info.stage == "claim" and not finds_claims:
        purpose = "Gives each post one of the labels below (`claimbert predict`)."
    starter = "the starter set, which is model-written and model-labelled"
    origin = info.stage != "vocab" and training.get("checkpoint")
    splits = training.get("splits", {})
    set_aside = "set aside from the rest, with duplicates kept together"
    facts = {
        "Started from": settings["init"] if info.stage != "vocab" else None,
        "Checkpoint": origin and f"{origin['name']}, revision {origin['revision']}",
        "Vocabulary": settings.get("vocab"),
        "Teacher": settings.get("teacher"),
        "Data": ", ".join(settings["data"]) or starter,
        "Splits in the data": _counts(splits),
        "Validation data": settings["val"] or (splits and "val" not in splits and set_aside),
        "Examples": _counts(training.get("sizes", {})),
        "Hash of the examples": training["data_hash"][:16],
        "Labels": ", ".join(map(glossed, info.labels + info.link_labels)),
        "A claim is": info.claim_meaning if finds_claims else None,
        "Input": "a topic and a text" if info.uses_topics else None,
        "Recipe": f"{settings['recipe']}, seed {settings['seed']}",
        "LoRA": settings.get("lora") and f"rank {settings['lora']}",
        "Settings": _settings(settings, info.stage),
        "Kept": "; then ".join(training.get("kept", ())),
        "Validation before": describe(training.get("validation_before", {})),
        "Validation": describe(training.get("validation", {})),
        "Thresholds": describe(info.thresholds),
        "Software": ", ".join(f"{name} {v}" for name, v in training["versions"].items())
        + f"; in {training['precision']}",
    }
    for name in sorted(CORPORA.keys() & {*info.corpora, *settings["data"]}):
        corpus = CORPORA[name]
        facts[f"Corpus {name}"] = f"{corpus.summary} ({corpus.credit}; terms: {corpus.terms})"
    lines = [f"- {name}: {_as_text(value)}" for name, value in facts.items() if value]
    card = Template(resources.files("claimbert.models").joinpath("card.txt").read_text("utf-8"))
    listed = "\n".join(lines)
    return card.substitute(stage=info.stage, purpose=purpose, snippet=snippet, facts=listed)


def _counts(sizes: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {split}" for split, count in sizes.items())


def _settings(settings: dict[str, Any], stage: str) -> str:
    names: tuple[str, ...] = _OF_VOCABULARIES if stage == "vocab" else _OF_MODELS
    if stage in ("mlm", "nsp") and not settings.get("nsp_alone"):
        names = (*names, "mask_rate")
    given = {name: settings[name] for name in names if settings.get(name) is not None}
    return ", ".join(f"{k} {v}" for k, v in given.items() if v is not False and v != "none")


def _as_text(value: str) -> str:
    return printable(value).replace("<", "&lt;").replace("[", r"\[")
