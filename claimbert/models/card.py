"""The model card: a short README.md in each model folder."""

from claimbert.models.classifier import NOTHING_FOUND
from claimbert.models.folder import ModelInfo
from claimbert.output.terminal import printable
from data.corpora import CORPORA
from data.labels import glossed

_PURPOSES = {
    "vocab": "A WordPiece vocabulary. Give it to another stage as `--vocab`.",
    "mlm": "A BERT pre-trained on masked words. Give it to another stage as `--init`.",
    "nsp": "A BERT pre-trained on sentence pairs. Give it to another stage as `--init`.",
    "claim": "Finds claims in posts (`claimbert predict`). It does not say whether they are true.",
    "graph": "Finds propositions, and the links between them, in comments (`claimbert mine`).",
    "stance": "Finds the stance of replies (`claimbert threads`). A stance is no verdict on truth.",
}
_LIMITS = (
    "Validation figures run high, as they guided the training; score test data with "
    "`claimbert evaluate`. The model reads English only, and is less accurate on text unlike "
    "its data. Use it to study what is said, and not to single out the people who say it. "
    "The terms of its data and its starting model still apply."
)


def model_card(info: ModelInfo) -> str:
    training, settings, purpose = info.training, info.training["settings"], _PURPOSES[info.stage]
    finds_claims = info.stage == "claim" and not set(NOTHING_FOUND).isdisjoint(info.labels)
    if info.stage == "claim" and not finds_claims:
        purpose = "Gives each post one of the labels below (`claimbert predict`)."
    starter = "the starter set, which is model-written and model-labelled"
    figures, lora = training.get("validation", {}), settings.get("lora")
    facts = {
        "Started from": settings["init"] if info.stage != "vocab" else None,
        "Data": ", ".join(settings["data"]) or starter,
        "Examples": ", ".join(f"{n:,} {split}" for split, n in training.get("sizes", {}).items()),
        "Recipe": f"{settings['recipe']}, seed {settings['seed']}",
        "LoRA": lora and f"rank {lora}",
        "Labels": ", ".join(map(glossed, info.labels + info.link_labels)),
        "A claim is": info.claim_meaning if finds_claims else None,
        "Input": "a topic and a text" if info.uses_topics else None,
        "Validation": ", ".join(f"{name} {value:.3f}" for name, value in figures.items()),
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


def _as_text(value: str) -> str:
    return printable(value).replace("<", "&lt;").replace("[", r"\[")
