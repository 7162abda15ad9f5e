"""ONNX Runtime and OpenVINO with the tokenizers library, as a careful user would run them.

    python -m benchmarks.onnx_peer MODEL.onnx IN.csv OUT.csv THREADS BATCH_SIZE

Only the exports import torch, so that the peers are not charged for its time and memory.
"""

import contextlib
import csv
import itertools
import sys
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from tokenizer import normalize_tweet

MAX_LENGTH = 128
SORTED_TOGETHER = 4096  # rows of a file
Batch = dict[str, Any]


def export(model: Path) -> None:
    """Write plain.onnx, and then fuse and quantise it, as ONNX Runtime's guide to BERT advises."""
    import onnx
    import torch
    import transformers
    from onnxruntime.quantization import quantize_dynamic
    from onnxruntime.transformers.optimizer import optimize_model

    kind = transformers.AutoModelForSequenceClassification
    network = kind.from_pretrained(model, attn_implementation="eager").eval()
    names, path = ["input_ids", "attention_mask", "token_type_ids"], str(model / "plain.onnx")
    sample = (torch.ones(2, 8, dtype=torch.long), torch.tril(torch.ones(2, 8, dtype=torch.long), 5))
    axes = {name: {0: "batch", 1: "length"} for name in names}
    with warnings.catch_warnings(), contextlib.redirect_stdout(None):
        warnings.simplefilter("ignore")
        inputs = (*sample, sample[0] * 0)
        torch.onnx.export(network, inputs, path, input_names=names, dynamic_axes=axes, dynamo=False)
    shape = (network.config.num_attention_heads, network.config.hidden_size)
    optimize_model(path, "bert", *shape, opt_level=0).save_model_to_file(str(model / "fp32.onnx"))
    options = {"DefaultTensorType": onnx.TensorProto.FLOAT}
    quantize_dynamic(model / "fp32.onnx", model / "int8.onnx", extra_options=options)


def export_tokenizer(model: Path) -> None:
    from transformers import AutoTokenizer

    AutoTokenizer.from_pretrained(model).backend_tokenizer.save(str(model / "peer.json"))


def onnx_runtime(path: Path, threads: int = 0) -> Callable[[Batch], Any]:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(path, options)
    return lambda batch: session.run(None, batch)[0]


def openvino(path: Path, precision: str, threads: int) -> Callable[[Batch], Any]:
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]  # so it reports to nobody
    from openvino import Core

    hints = {
        "INFERENCE_PRECISION_HINT": precision.replace("fp", "f"),
        "INFERENCE_NUM_THREADS": threads,
    }
    compiled = Core().compile_model(path, "CPU", hints)
    return lambda batch: compiled(batch)[0]


def batcher(model: Path, size: int) -> Callable[[list[str]], Iterator[tuple[Any, Batch]]]:
    """A function from raw tweets to batches of like length, each with its tweets' indices."""
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(model / "peer.json"))
    tokenizer.enable_truncation(MAX_LENGTH)

    def batches(tweets: list[str]) -> Iterator[tuple[Any, Batch]]:
        normalized = [normalize_tweet(tweet, hashtag_words=True) for tweet in tweets]
        rows = [each.ids for each in tokenizer.encode_batch_fast(normalized)]
        for some in np.split(np.argsort([*map(len, rows)]), range(size, len(rows), size)):
            ids, mask = np.zeros((2, len(some), len(rows[some[-1]])), np.int64)
            for at, row in enumerate(rows[index] for index in some):
                ids[at, : len(row)], mask[at, : len(row)] = row, 1
            yield some, {"input_ids": ids, "attention_mask": mask, "token_type_ids": ids * 0}

    return batches


def predict_file(path: Path, source: Path, out: Path, threads: int, size: int) -> None:
    network, batches = onnx_runtime(path, threads), batcher(path.parent, size)
    with (
        source.open(encoding="utf-8", newline="") as given,
        out.open("w", encoding="utf-8", newline="") as written,
    ):
        reader, writer = csv.reader(given), csv.writer(written)
        header = next(reader)
        writer.writerow([*header, "prediction", "p_claim"])
        while rows := list(itertools.islice(reader, SORTED_TOGETHER)):
            claims = np.zeros(len(rows))
            for some, batch in batches([row[header.index("text")] for row in rows]):
                powers = np.exp(network(batch))
                claims[some] = 1 - powers[:, 0] / powers.sum(1)
            pairs = zip(rows, claims.round(6).tolist(), strict=True)
            writer.writerows([*row, "claim" if p >= 0.5 else "no_claim", p] for row, p in pairs)


if __name__ == "__main__":
    model, source, out, threads, size = sys.argv[1:]
    predict_file(Path(model), Path(source), Path(out), int(threads), int(size))
