"""Our speed against the peers', on CheckThat's tweets, normalising and tokenising included.

    python -m benchmarks.speed [predict] [train] [mlm] [lora] [start] --init small
    python -m benchmarks.speed --device cuda --init random:base --vocab vocab.txt

The contenders take turns on the same tweets with the same threads, each in its own process. Each
runs in every precision that suits it and the processor. Rates are kept for `benchmarks.frontier`.
"""

import argparse
import contextlib
import json
import multiprocessing
import random
import resource
import statistics
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import torch

from benchmarks import contenders as c
from benchmarks import onnx_peer
from benchmarks.common import corpus, print_machine, print_table, run_claimbert, run_python, spread
from bert import BertConfig
from bert.precision import has_onednn
from claimbert.models.devices import choose_device, choose_precision
from claimbert.models.loader import TrainedModel
from data import read_records

RATES = Path("runs/speed")
Contender = tuple[Any, ...]  # a function from `contenders`, a precision, and its other arguments
_work: c.Work


def contenders(job: str, device: str, width: int) -> dict[str, Contender]:
    """Who takes part in a job. 16 bits are used only where the hardware has them."""
    best, on_cpu = choose_precision("auto", choose_device(device)), device == "cpu"
    if job == "lora":
        full = (c.our_training, best, "claim")
        return {
            f"all weights, {best}": full,
            f"ours, --lora 8, {best}": (*full, 8),
            f"ours, --lora 8 --accumulate 4, {best}": (*full, 8, 4),
        }
    if job != "predict":
        ways = {"ours": c.our_training, "transformers": c.transformers_training}
        stage = "mlm" if job == "mlm" else "claim"
        return {f"{name}, {best}": (way, best, stage) for name, way in ways.items()}
    size = 256 if not on_cpu else 16 if width > 256 else 32  # the peers' batches
    field: dict[str, Contender] = {}
    for precision in dict.fromkeys(["fp32", best] if on_cpu else [best]):
        field[f"ours, {precision}"] = (c.our_predicting, precision)
        if on_cpu:
            field[f"OpenVINO, {precision}"] = (c.openvino_predicting, precision, size)
    field[f"transformers, {best}"] = (c.transformers_predicting, best, size)
    if on_cpu:
        field["ONNX Runtime, fp32"] = (c.onnx_predicting, "fp32", size)
    if has_onednn(torch.device(device)):
        field["ours, int8"] = (c.our_predicting, "int8")
        field["ONNX Runtime, int8"] = (c.onnx_predicting, "int8", size)
    return field


def _set_up(model: Path, device: str, contender: Contender) -> None:
    global _work
    _work = contender[0](model, device, *contender[1:])


def _turn(tweets: list[str]) -> tuple[float, float]:
    """Seconds, and the peak gigabytes so far (the GPU's, if there is one in use)."""
    start = time.perf_counter()
    _work(tweets)
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
        return time.perf_counter() - start, torch.cuda.max_memory_allocated() / 1e9
    seconds = time.perf_counter() - start
    if sys.platform == "linux":  # where ru_maxrss would include the parent's peak
        status = Path("/proc/self/status").read_text()
        return seconds, int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e9
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e9


def race(job: str, model: Path, tweets: list[str], args: argparse.Namespace) -> None:
    width = BertConfig.from_folder(model).hidden_size
    field, count = contenders(job, args.device, width), 4096
    if args.device == "cpu":  # about ten seconds' work, or less
        count = (128 if job == "predict" else 32) * (768 // width) ** 2
    if job == "predict" and args.device == "cpu":
        onnx_peer.export(model)
    speeds: dict[str, list[float]] = {name: [] for name in field}
    peaks: dict[str, float] = {}
    with contextlib.ExitStack() as stack:
        context = multiprocessing.get_context("spawn")
        pools = {name: stack.enter_context(ProcessPoolExecutor(1, context)) for name in field}
        for ready in [
            pools[name].submit(_set_up, model, args.device, field[name]) for name in field
        ]:
            ready.result()
        for turn in range(args.rounds + 1):  # the first turn only warms up
            some = random.Random(turn).sample(
                tweets, min(count if turn else count // 2, len(tweets))
            )
            for name, pool in pools.items():
                seconds, peaks[name] = pool.submit(_turn, some).result()
                speeds[name] += [len(some) / seconds] if turn else []

    mean, rows = {name: statistics.mean(values) for name, values in speeds.items()}, []
    for name, (_, precision, *_) in field.items():
        peers = [n for n in field if field[n][1] == precision and not n.startswith("ours")]
        ratio = f"{mean[name] / max(map(mean.__getitem__, peers)):.2f}" if name not in peers else ""
        rows.append([name, spread(speeds[name], 1), ratio, f"{peaks[name]:.2f}"])
    title = f"{job}, {args.init}: {args.rounds} turns of {len(some)} tweets"
    print_table(
        [title, "Tweets a second", "Times the fastest peer in its precision", "Peak GB"], rows
    )
    if job == "predict":
        RATES.mkdir(parents=True, exist_ok=True)
        (RATES / f"{Path(args.init).name}.json").write_text(json.dumps(mean))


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
    args = parser.parse_args()
    print_machine()
    with tempfile.TemporaryDirectory() as scratch:
        # One step on two posts makes a claim model that every contender can load.
        model, data = Path(scratch, "model"), Path(scratch, "posts.csv")
        data.write_text("text,label,split\nyes,1,train\nno,0,train\nwell,1,val\n")
        more = ["--init", args.init, *(["--vocab", args.vocab] if args.vocab else [])]
        run_claimbert(
            "train", "--stage", "claim", "--data", data, "--out", model, "--max-steps", 1, *more
        )

        # Distinct tweets that fit the limit, since ours would read a longer one whole.
        preprocessor, fitting = TrainedModel(model, "claim").preprocessor, {}
        for record in read_records([corpus("checkthat")]):
            if preprocessor.fits(ids := preprocessor.pieces([record.text])[0]):
                fitting[tuple(ids)] = record.text
        onnx_peer.export_tokenizer(model)
        for job in args.jobs:
            if job == "start":
                start_up(model, args)
            else:
                race(job, model, list(fitting.values()), args)


if __name__ == "__main__":
    main()
