"""The programs that `benchmarks.speed` times. Each runs in a process of its own.

A contender is set up once, and gives back a function that works through a list of tweets. Ours get
raw tweets, and the peers get them already normalised, so that all see the same tokens.
"""

import contextlib
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from claimbert.commands.process import tune_for_torch

MAX_LENGTH, TRAINING_BATCH = 128, 16
Work = Callable[[list[str]], object]


def our_predicting(model: Path, device: str, precision: str) -> Work:
    from claimbert import ClaimDetector
    from claimbert.models import classifier

    tune_for_torch()  # as the command line does
    classifier.CACHE_SIZE = 0  # nothing is saved on repeats
    return ClaimDetector.load(model, device=device, precision=precision).predict


def our_training(
    model: Path, device: str, precision: str, stage: str = "claim", lora: int | None = None
) -> Work:
    from bert.heads import BertClassifier, BertPretrainer
    from bert.packed import Tokens
    from claimbert.models.devices import choose_device
    from claimbert.models.loader import SavedModel
    from claimbert.stages.claim import Classification, Example
    from claimbert.stages.mlm import MaskedLM
    from claimbert.training.corpus import read_corpus
    from claimbert.training.loop import train_step
    from claimbert.training.optimizer import make_optimizer
    from claimbert.training.settings import Settings
    from claimbert.training.start import StartingModel
    from claimbert.training.world import World

    tune_for_torch()
    chosen = {"stage": stage, "out": str(model), "hashtag_words": False, "lora": lora}
    settings, world = Settings.from_flat(chosen), World(choose_device(device), precision)
    start = StartingModel(settings, SavedModel(model))
    maker, bert = start.maker, start.encoder()
    task: Any  # its examples are replaced for each batch, so that tokenising is timed
    if stage == "mlm":
        task = MaskedLM(BertPretrainer(bert), read_corpus(settings, maker), maker, settings)
    else:
        examples = [Example([Tokens([0], 1)], label) for label in (0, 1)]
        task = Classification(BertClassifier(bert, 2), ["no", "yes"], examples, [], settings)
    optimizer = make_optimizer(task.to(world.device).train(), settings.optimization)
    scaler = torch.amp.GradScaler(world.device.type, enabled=precision == "fp16")

    def work(tweets: list[str]) -> None:
        for batch in _batches(tweets, TRAINING_BATCH):
            task.examples = list(map(maker.join, maker.pieces(batch)))
            if stage == "claim":
                task.examples = [Example([each], n % 2) for n, each in enumerate(task.examples)]
            train_step(task, np.arange(len(batch)), 0, optimizer, scaler, world)

    return work


def transformers_predicting(
    model: Path, device: str, precision: str, batch: int, sort: bool
) -> Work:
    transformers, dtype = _transformers(), torch.bfloat16 if precision == "bf16" else torch.float32
    tokenizer = transformers.AutoTokenizer.from_pretrained(model)
    network = transformers.AutoModelForSequenceClassification.from_pretrained(model, dtype=dtype)
    network.to(device).eval()

    @torch.inference_mode()
    def work(tweets: list[str]) -> object:
        batches = _padded(tokenizer, tweets, batch, sort)
        tensors = ({name: torch.from_numpy(x).to(device) for name, x in b.items()} for b in batches)
        return torch.cat([network(**inputs).logits.softmax(1) for inputs in tensors]).cpu()

    return work


def transformers_training(model: Path, device: str, precision: str, stage: str = "claim") -> Work:
    transformers = _transformers()
    tokenizer = transformers.AutoTokenizer.from_pretrained(model)
    kind = "BertForMaskedLM" if stage == "mlm" else "BertForSequenceClassification"
    network = getattr(transformers, kind).from_pretrained(model).to(device).train()
    optimizer = torch.optim.AdamW(network.parameters(), 3e-5, fused=True)
    mlm = transformers.DataCollatorForLanguageModeling(tokenizer)

    def work(tweets: list[str]) -> None:
        for padded in _padded(tokenizer, tweets, TRAINING_BATCH, sort=False):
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


def export_int8_onnx(model: Path) -> None:
    """Export, fuse and quantise, as ONNX Runtime's guide to BERT advises."""
    import onnx
    from onnxruntime.quantization import quantize_dynamic
    from onnxruntime.transformers.optimizer import optimize_model

    kind = _transformers().AutoModelForSequenceClassification
    network = kind.from_pretrained(model, attn_implementation="eager").eval()
    names, path = ["input_ids", "attention_mask", "token_type_ids"], str(model / "fp32.onnx")
    sample = (torch.ones(2, 8, dtype=torch.long), torch.tril(torch.ones(2, 8, dtype=torch.long), 5))
    axes = {name: {0: "batch", 1: "length"} for name in names}
    with warnings.catch_warnings(), contextlib.redirect_stdout(None):
        warnings.simplefilter("ignore")
        inputs = (*sample, sample[0] * 0)
        torch.onnx.export(network, inputs, path, input_names=names, dynamic_axes=axes, dynamo=False)
    shape = (network.config.num_attention_heads, network.config.hidden_size)
    optimize_model(path, "bert", *shape, opt_level=0).save_model_to_file(path)
    options = {"DefaultTensorType": onnx.TensorProto.FLOAT}
    quantize_dynamic(path, model / "int8.onnx", extra_options=options)


def onnx_predicting(model: Path, device: str, precision: str, batch: int) -> Work:
    import onnxruntime

    tokenizer, options = (
        _transformers().AutoTokenizer.from_pretrained(model),
        onnxruntime.SessionOptions(),
    )
    options.intra_op_num_threads = torch.get_num_threads()
    session = onnxruntime.InferenceSession(model / "int8.onnx", options)
    return lambda tweets: [
        session.run(None, b) for b in _padded(tokenizer, tweets, batch, sort=True)
    ]


def _transformers() -> Any:
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return transformers


def _batches(items: Sequence[Any], size: int) -> list[Any]:
    return [items[start : start + size] for start in range(0, len(items), size)]


def _padded(tokenizer: Any, tweets: list[str], size: int, sort: bool) -> list[dict[str, Any]]:
    """Batches that are each padded to their longest, with every tweet tokenised once."""
    rows, batches = tokenizer(tweets, truncation=True, max_length=MAX_LENGTH).input_ids, []
    for batch in _batches(sorted(rows, key=len) if sort else rows, size):
        longest = max(map(len, batch))
        ids = np.array([row + [0] * (longest - len(row)) for row in batch])
        mask = (ids > 0).astype(np.int64)
        batches.append({"input_ids": ids, "attention_mask": mask, "token_type_ids": ids * 0})
    return batches
