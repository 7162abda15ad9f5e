"""The model card: a short README.md in each model folder."""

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
    *("whole_words", "nsp_alone", "positional_encodings", "vectors"),
)
_LIMITS = (
    "Validation figures run high, as they guided the training; score test data with "
    "`claimbert evaluate`. The model reads only the languages of its starting model, and is less "
    "accurate on text unlike its data. Use it to study what is said, and not to single out the "
    "people who say it. The terms of its data and its starting model still apply."
)


def model_card(info: ModelInfo) -> str:
    training, settings, purpose = info.training, info.training["settings"], _PURPOSES[info.stage]
    finds_claims = info.stage == "claim" and not set(NOTHING_FOUND).isdisjoint(info.labels)
    if info.stage == "claim" and not finds_claims:
        purpose = "Gives each post one of the labels below (`claimbert predict`)."
    starter = "the starter set, which is model-written and model-labelled"
    facts = {
        "Started from": settings["init"] if info.stage != "vocab" else None,
        "Checkpoint": info.stage != "vocab" and _checkpoint(training.get("checkpoint")),
        "Vocabulary": settings.get("vocab"),
        "Teacher": settings.get("teacher"),
        "Data": ", ".join(settings["data"]) or starter,
        "Splits in the data": _counts(training.get("splits", {})),
        "Validation data": settings["val"] or _set_aside(training.get("splits")),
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
    parts = [f"# claimbert {info.stage} model", purpose, "\n".join(lines), _LIMITS]
    if not info.base:
        parts.append(
            "In transformers, normalise each text first, or the results will differ: "
            f"`tokenizer.normalize_tweet(text, hashtag_words={info.text.hashtag_words})`, "
            "from claimbert."
        )
    return "\n\n".join(parts) + "\n"


def _checkpoint(origin: dict[str, str] | None) -> str | None:
    return f"{origin['name']}, revision {origin['revision']}" if origin else None


def _counts(sizes: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {split}" for split, count in sizes.items())


def _set_aside(splits: dict[str, int] | None) -> str | None:
    return (
        "set aside from the rest, with duplicates kept together"
        if splits and "val" not in splits
        else None
    )


def _settings(settings: dict[str, Any], stage: str) -> str:
    names = _OF_VOCABULARIES if stage == "vocab" else _OF_MODELS
    shown = {name: settings.get(name) for name in names}
    return ", ".join(
        f"{k} {v}" for k, v in shown.items() if v is not None and v is not False and v != "none"
    )


def _as_text(value: str) -> str:
    return printable(value).replace("<", "&lt;").replace("[", r"\[")
