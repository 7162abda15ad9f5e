"""Score a pre-trained model on any text, by the tasks of `mlm.py` and `nsp.py`."""

import logging
from dataclasses import replace
from typing import Any

import numpy as np

from claimbert.evaluation.scoring import EvaluationSettings, chosen_items, paths_to_score
from claimbert.models.devices import choose_device, choose_precision
from claimbert.models.loader import SavedModel
from claimbert.stages import mlm, nsp
from claimbert.training.launch import StartingModel
from claimbert.training.loop import evaluating
from claimbert.training.pretraining_text import Corpus, Splitter, tokenise
from claimbert.training.settings import Settings
from claimbert.training.world import World
from data import read_records
from data.errors import InputError

log = logging.getLogger(__name__)


def score_pretrained(saved: SavedModel, chosen: EvaluationSettings) -> dict[str, Any]:
    """The masks and the false pairs are the same on every call, for one vocabulary."""
    if not (saved.has_head("masked_words") or saved.has_head("next_sentence")):
        remedy = "train one with: claimbert train --stage claim"
        raise InputError(f"{saved.name} has no head to score; {remedy}")
    if chosen.precision == "int8":
        raise InputError("int8 is for claim, stance and graph models; use --precision auto")
    records = list(read_records(paths_to_score(chosen, "mlm"), chosen.columns))
    records = chosen_items(records, chosen, saved.info, by_label=False)

    longest = min(128, saved.config.max_position_embeddings)
    rules = vars(saved.info.text) if saved.info else {"max_length": longest}
    rules = {name: value for name, value in rules.items() if name != "windows"}
    settings = Settings.from_dict({"stage": "mlm", "out": "", "init": str(saved.name), **rules})
    start, device = StartingModel(settings, saved), choose_device(chosen.device)
    world = World(device, choose_precision(chosen.precision, device))
    model, preprocessor = mlm.with_heads(start.encoder(), start), start.preprocessor

    def corpus(split: Splitter | None) -> Corpus:
        """With nothing held out, a task scores all its examples."""
        whole = tokenise(records, preprocessor, split, ", ".join(chosen.data))
        return replace(whole, held_out=np.zeros_like(whole.held_out))

    tasks: list[mlm.PretrainingTask] = []
    if saved.has_head("masked_words"):
        tasks.append(mlm.MaskedLM(model, corpus(None), settings))
    if saved.has_head("next_sentence"):
        sentences = corpus(preprocessor.sentences)
        true = [nsp.consecutive(sentences), nsp.replies(sentences)]
        if pairs := nsp.Pairs(sentences, true, held_out=False):
            tasks.append(nsp.NextSentence(model, (pairs, pairs), settings.seed))
        else:
            log.info("the texts have no sentence pairs, so the next sentence is not scored")

    scores: dict[str, Any] = {"n": len(records)}
    for task in tasks:
        task.most_validated = len(task.held_out)
        with evaluating(task, world):
            scores |= task.validate(world)
    return scores
