"""Our speed against transformers and ONNX Runtime, on CheckThat's tweets, tokenising included.

    python -m benchmarks.speed [predict] [train] [mlm] [lora] [start]
    python -m benchmarks.speed --device cuda --init random:base --vocab vocab.txt

The contenders take turns on the same tweets with the same threads, each in its own process.
"""

import argparse
import contextlib
import functools
import itertools
import multiprocessing
import random
import resource
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import torch

from benchmarks import contenders as c
from benchmarks.common import corpus, print_machine, print_table, run_claimbert, run_python, spread
from bert import BertConfig
from bert.precision import FloatLinear
from claimbert.commands.process import tune_for_torch
from claimbert.models.devices import choose_device, choose_precision
from data import read_records
from tokenizer import WordPieceTokenizer, normalize_tweet

Contender = tuple[Any, ...]  # a function from `contenders`, a precision, and its other arguments
_USUAL, _TUNED = "transformers, fp32, padded 32s", "transformers, bf16, sorted"
_work: c.Work


def contenders(job: str, device: str) -> tuple[dict[str, Contender], list[tuple[str, str]]]:
    """Who takes part in a job, and which of them are compared."""
    on_cpu = device == "cpu"
    if job == "predict":
        tuned: dict[str, Contender] = {
            "ours, bf16": (c.our_predicting, "bf16"),
            _TUNED: (c.transformers_predicting, "bf16", 16 if on_cpu else 256, True),
        }
        if not on_cpu:
            return tuned, [("ours, bf16", _TUNED)]
        onnx = "ONNX Runtime, int8, sorted"
        return tuned | {
            "ours, fp32": (c.our_predicting, "fp32"),
            _USUAL: (c.transformers_predicting, "fp32", 32, False),
            "ours, int8": (c.our_predicting, "int8"),
            onnx: (c.onnx_predicting, "int8", 16),
        }, [
            ("ours, bf16", _USUAL),
            ("ours, bf16", _TUNED),
            ("ours, int8", onnx),
            ("ours, fp32", _USUAL),
        ]
    if job == "lora":
        auto = choose_precision("auto", choose_device(device))
        ours: dict[str, Contender] = {
            f"ours, {auto}, --lora 8": (c.our_training, auto, "claim", 8),
            f"ours, {auto}": (c.our_training, auto, "claim"),
        }
        return ours, list(itertools.pairwise(ours))
    stage = "mlm" if job == "mlm" else "claim"
    field: dict[str, Contender] = {
        "ours, bf16": (c.our_training, "bf16", stage),
        "transformers, bf16": (c.transformers_training, "bf16", stage),
    }
    pairs = [("ours, bf16", "transformers, bf16")]
    if job == "train" and on_cpu:
        field["transformers, fp32"] = (c.transformers_training, "fp32")
        pairs.append(("ours, bf16", "transformers, fp32"))
    return field, pairs


def _set_up(model: Path, device: str, contender: Contender) -> None:
    global _work
    _work = contender[0](model, device, *contender[1:])


def _seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
    return time.perf_counter() - start


def _turn(tweets: list[str]) -> tuple[float, float]:
    """Seconds, and the peak gigabytes so far (the GPU's, if there is one in use)."""
    seconds = _seconds(lambda: _work(tweets))
    if torch.cuda.is_initialized():
        return seconds, torch.cuda.max_memory_allocated() / 1e9
    if sys.platform == "linux":  # where ru_maxrss would include the parent's peak
        status = Path("/proc/self/status").read_text()
        return seconds, int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e9
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e9


def _alone(function: Callable[..., Any], *arguments: object) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def multiply_rate(precision: str, device: str) -> float:
    """The machine's best operations a second on one of BERT's matrix products."""
    tune_for_torch()  # or page faults are timed too
    rows = 1024 if device == "cpu" else 32768
    dtype = {"fp32": torch.float32, "bf16": torch.bfloat16, "int8": torch.int8}[precision]
    left, right = ((torch.randn(n, 768, device=device) * 20).to(dtype) for n in (rows, 3072))
    ways: list[Callable[[], object]] = [lambda: torch.nn.functional.linear(left, right)]
    if precision == "int8":
        ways = [lambda: torch._int_mm(left, right.T)]
    elif device == "cpu":
        ways.append(functools.partial(FloatLinear(right, right[:, 0], dtype), left))
    return 2 * rows * 768 * 3072 / min(_seconds(way) for way in ways for _ in range(20))


def race(job: str, model: Path, tweets: list[str], args: argparse.Namespace) -> None:
    field, pairs = contenders(job, args.device)
    count = {"cpu": (128, 48), "cuda": (4096, 1024)}[args.device][job != "predict"]
    count *= args.scale
    if job == "predict" and args.device == "cpu":
        _alone(c.export_int8_onnx, model)
    tokenizer, config = WordPieceTokenizer.from_pretrained(model), BertConfig.from_folder(model)
    speeds: dict[str, list[float]] = {name: [] for name in field}
    peaks: dict[str, float] = {}
    lengths: list[int] = []
    with contextlib.ExitStack() as stack:
        context = multiprocessing.get_context("spawn")
        pools = {name: stack.enter_context(ProcessPoolExecutor(1, context)) for name in field}
        for name, pool in pools.items():
            pool.submit(_set_up, model, args.device, field[name]).result()
        for turn in range(args.rounds + 1):  # the first turn only warms up
            size = count if turn or args.device != "cpu" else 16
            raw = random.Random(turn).sample(tweets, min(size, len(tweets)))
            normalized = [normalize_tweet(tweet) for tweet in raw]
            lengths += map(len, tokenizer.encode_ids(normalized if turn else []))
            for name, pool in pools.items():
                given = raw if name.startswith("ours") else normalized
                seconds, peaks[name] = pool.submit(_turn, given).result()
                speeds[name] += [len(raw) / seconds] if turn else []

    # A whole BERT's dense layers, at real tokens: 2 operations a weight, and thrice that to train.
    weights = config.hidden_size * (4 * config.hidden_size + 2 * config.intermediate_size)
    tokens = statistics.mean(lengths)
    cost = 2 * weights * config.num_hidden_layers * tokens * (1 if job == "predict" else 3)
    mean = {name: statistics.mean(values) for name, values in speeds.items()}
    rates = {p: _alone(multiply_rate, p, args.device) for p in {each[1] for each in field.values()}}
    rows = []
    for name, (_, precision, *_) in field.items():
        rate = rates[precision]
        share = f"{mean[name] * cost / rate:.0%} of {rate / 1e9:,.0f} G/s"
        rows.append([name, spread(speeds[name], 1), share, f"{peaks[name]:.2f}"])
    title = f"{job}: {args.rounds} turns of {len(raw)} tweets, {tokens:.0f} tokens each"
    print_table([title, "Tweets a second", "Share of the multiply rate", "Peak GB"], rows)
    ratios = [(a, b, f"{mean[a] / mean[b]:.2f}") for a, b in pairs]
    print_table(["Ours", "Peer", "Times as fast"], ratios)


def start_up(model: Path, args: argparse.Namespace) -> None:
    text = "Rents doubled in a year."
    peer = (
        "import sys; from transformers import pipeline; "
        "print(pipeline('text-classification', sys.argv[1], device=sys.argv[2])(sys.argv[3]))"
    )
    ours, theirs = [], []
    for _ in range(args.rounds + 1):
        ours.append(
            run_claimbert("predict", "--model", model, "--device", args.device, "--text", text)
        )
        theirs.append(run_python("-c", peer, model, args.device, text))
    times = [[cost.seconds for cost in costs[1:]] for costs in (ours, theirs)]
    peaks = [f"{costs[-1].gigabytes:.2f}" for costs in (ours, theirs)]
    rows = zip(
        ("ours", "transformers' pipeline"), (spread(t, 2) for t in times), peaks, strict=True
    )
    print_table(["start to first prediction", "Seconds", "Peak GB"], rows)
    print(f"ours takes {sum(times[0]) / sum(times[1]):.2f} of the time\n")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("jobs", nargs="*", default=["predict", "train", "mlm", "start"])
    parser.add_argument("--init", default="base")
    parser.add_argument("--vocab")
    parser.add_argument("--device", choices=("cpu", "cuda"), default="cpu")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--scale", type=int, default=1, help="so many times the tweets in a turn")
    args = parser.parse_args()
    print_machine()
    with tempfile.TemporaryDirectory() as scratch:
        # One step on two posts makes a claim model that every contender can load.
        model, data = Path(scratch, "model"), Path(scratch, "posts.csv")
        data.write_text("text,label,split\nyes,1,train\nno,0,train\nwell,1,val\n")
        more = [
            "--no-hashtag-words",
            "--init",
            args.init,
            *(["--vocab", args.vocab] if args.vocab else []),
        ]
        run_claimbert(
            "train", "--stage", "claim", "--data", data, "--out", model, "--max-steps", 1, *more
        )

        # Distinct tweets that fit the limit, since ours would read a longer one whole.
        tokenizer, fitting = WordPieceTokenizer.from_pretrained(model), {}
        for record in read_records([corpus("checkthat")]):
            [ids] = tokenizer.encode_ids([normalize_tweet(record.text)])
            if len(ids) <= c.MAX_LENGTH:
                fitting[tuple(ids)] = record.text
        for job in args.jobs:
            if job == "start":
                start_up(model, args)
            else:
                race(job, model, list(fitting.values()), args)


if __name__ == "__main__":
    main()
