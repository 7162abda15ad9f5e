"""The programs that `benchmarks.speed` times. Each runs in a process of its own.

A contender is set up once, and gives back a function that works through a list of raw tweets. All
use our normaliser, so that they see the same tokens, and all batch tweets of like length.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch

from benchmarks import onnx_peer
from bert.precision import DTYPES
from claimbert.commands.process import tune_for_torch
from claimbert.models.text import chunks

TRAINING_BATCH = 16
Work = Callable[[list[str]], object]


def our_predicting(model: Path, device: str, precision: str) -> Work:
    from claimbert import ClaimDetector
    from claimbert.models import classifier

    tune_for_torch()  # as the command line does
    classifier.CACHE_SIZE = 0  # nothing is saved on repeats
    return ClaimDetector.load(model, device=device, precision=precision).predict


def our_training(
    model: Path,
    device: str,
    precision: str,
    stage: str,
    lora: int | None = None,
    accumulate: int = 1,
) -> Work:
    from bert.heads import BertForSequenceClassification, BertPretrainer
    from bert.packed import Tokens
    from claimbert.models.devices import choose_device
    from claimbert.models.loader import SavedModel
    from claimbert.stages.classification import Classification
    from claimbert.stages.mlm import MaskedLM
    from claimbert.training.examples import Example, Sampler
    from claimbert.training.launch import StartingModel
    from claimbert.training.loop import make_optimizer, train_step
    from claimbert.training.pretraining_text import tokenise
    from claimbert.training.settings import Settings
    from claimbert.training.world import World
    from data import Record

    tune_for_torch(stage)
    chosen = {"stage": stage, "out": str(model), "lora": lora}
    settings, world = Settings.from_dict(chosen), World(choose_device(device), precision)
    start = StartingModel(settings, SavedModel(model))
    preprocessor, bert = start.preprocessor, start.encoder()
    targets = np.eye(2, dtype=bool)
    task: Any  # its examples are replaced for each batch, so that tokenising is timed
    if stage == "mlm":
        corpus = tokenise([Record("masks work")], preprocessor, None, "")
        task = MaskedLM(BertPretrainer(bert), corpus, settings)
    else:
        examples = [Example([Tokens([0], 1)], target) for target in targets]
        task = Classification(
            BertForSequenceClassification(bert, 2), ["no", "yes"], examples, [], settings
        )
    optimizer = make_optimizer(world.place(task).train(), settings)
    scaler = torch.amp.GradScaler(world.device.type, enabled=precision == "fp16")

    def work(tweets: list[str]) -> None:
        for batch in chunks(sorted(preprocessor.pieces(tweets), key=len), TRAINING_BATCH):
            task.examples = list(map(preprocessor.join, batch))
            if stage == "claim":
                task.examples = [
                    Example([each], targets[n % 2]) for n, each in enumerate(task.examples)
                ]
                task.sampler = Sampler(task.examples, 0)
            train_step(task, np.arange(len(batch)), 0, optimizer, scaler, world, accumulate)

    return work


def transformers_predicting(model: Path, device: str, precision: str, size: int) -> Work:
    kind, batches = (
        _transformers().AutoModelForSequenceClassification,
        onnx_peer.batcher(model, size),
    )
    network = kind.from_pretrained(model, dtype=DTYPES[precision]).to(device).eval()

    @torch.inference_mode()
    def work(tweets: list[str]) -> object:
        inputs = (
            {k: torch.from_numpy(v).to(device) for k, v in b.items()} for _, b in batches(tweets)
        )
        return torch.cat([network(**each).logits.softmax(1) for each in inputs]).cpu()

    return work


def transformers_training(model: Path, device: str, precision: str, stage: str = "claim") -> Work:
    transformers, batches = _transformers(), onnx_peer.batcher(model, TRAINING_BATCH)
    tokenizer = transformers.AutoTokenizer.from_pretrained(model)
    kind = "BertForMaskedLM" if stage == "mlm" else "BertForSequenceClassification"
    network = getattr(transformers, kind).from_pretrained(model).to(device).train()
    optimizer = torch.optim.AdamW(network.parameters(), 3e-5, fused=True)
    mlm = transformers.DataCollatorForLanguageModeling(tokenizer)

    def work(tweets: list[str]) -> None:
        for _, padded in batches(tweets):
            batch = {name: torch.from_numpy(values) for name, values in padded.items()}
            batch["labels"] = torch.arange(len(batch["input_ids"])) % 2
            if stage == "mlm":
                batch["input_ids"], batch["labels"] = mlm.torch_mask_tokens(batch["input_ids"])
            with torch.autocast(device, torch.bfloat16, enabled=precision == "bf16"):
                loss = network(**{name: values.to(device) for name, values in batch.items()}).loss
            loss.backward()
            torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            optimizer.step()
            optimizer.zero_grad()

    return work


def onnx_predicting(model: Path, device: str, precision: str, size: int) -> Work:
    network = onnx_peer.onnx_runtime(model / f"{precision}.onnx", torch.get_num_threads())
    return _on_batches(network, model, size)


def openvino_predicting(model: Path, device: str, precision: str, size: int) -> Work:
    network = onnx_peer.openvino(model / "plain.onnx", precision, torch.get_num_threads())
    return _on_batches(network, model, size)


def _on_batches(network: Callable[[onnx_peer.Batch], Any], model: Path, size: int) -> Work:
    batches = onnx_peer.batcher(model, size)
    return lambda tweets: [network(batch) for _, batch in batches(tweets)]


def _transformers() -> Any:
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return transformers
