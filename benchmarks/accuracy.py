"""Train with the defaults on a public corpus, and score its test split, as a user would.

    python -m benchmarks.accuracy checkthat ukp --init base --seeds 1
    python -m benchmarks.accuracy cdcp cdcp-paper rumoureval --init small

Models stay in --out. Run again, a command resumes, and trains nothing twice.
"""

import argparse
import json
import random
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.common import corpus, print_table, run_claimbert, spread, write_jsonl
from data import Record, read_records
from data.duplicates import duplicate_key
from tokenizer import normalize_tweet

Result = tuple[str, dict[str, float]]  # a row's name, and its figures


class Experiments:
    """Each public method is an experiment. It yields the results for one seed."""

    def __init__(self, init: str, out: Path, seed: int) -> None:
        self._init, self._out, self._seed = init, out, seed

    def checkthat(self) -> Iterator[Result]:
        model = yield from self._train("checkthat", "claim", "--data", corpus("checkthat"))
        yield "dev", _score(model, corpus("checkthat"), "--split", "dev")
        yield "dev_test", _score(model, corpus("checkthat"))

    def checkthat_paper(self) -> Iterator[Result]:
        data = corpus("checkthat")
        model = yield from self._train(
            "checkthat-paper", "claim", "--data", data, "--recipe", "paper"
        )
        yield "dev_test", _score(model, data)

    def int8(self) -> Iterator[Result]:
        model = yield from self._train("checkthat", "claim", "--data", corpus("checkthat"))
        for precision in ("auto", "int8"):
            more = [] if precision == "auto" else ["--precision", precision]
            yield f"dev_test, {precision}", _score(model, corpus("checkthat"), *more)

    def ukp(self) -> Iterator[Result]:
        model = yield from self._train("ukp", "claim", "--data", corpus("ukp"), "--binary")
        yield "val", _score(model, corpus("ukp"), "--split", "val")
        yield "test", _score(model, corpus("ukp"))

    def ukp_topics(self) -> Iterator[Result]:
        """Train on seven topics and test on the eighth, with three classes."""
        data, scores = corpus("ukp"), []
        for topic in sorted({str(record.topic) for record in read_records([data])}):
            name = "ukp-" + topic.replace(" ", "-")
            model = yield from self._train(name, "claim", "--data", data, "--hold-out-topic", topic)
            scores.append(_score(model, data, "--only-topic", topic))
            yield topic, scores[-1]
        yield "mean", {"macro_f1": sum(score["macro_f1"] for score in scores) / len(scores)}

    def starter(self) -> Iterator[Result]:
        model = yield from self._train("starter", "claim")
        yield "CheckThat dev_test", _score(model, corpus("checkthat"))

    def transfer(self) -> Iterator[Result]:
        """From one corpus of tweets to the other, without the tweets that they share."""
        theirs = {key(record) for record in read_records([corpus("checkthat")])}
        lesa = {key(record): record for record in read_records([corpus("lesa")])}
        kept = [record for name, record in lesa.items() if name not in theirs]
        data = self._out / "lesa.jsonl"
        splits = random.Random(0).choices(["train", "val", "test"], [70, 10, 20], k=len(kept))
        _write(data, kept, splits)
        trained = {"CheckThat": ("checkthat", corpus("checkthat")), "LESA": ("lesa", data)}
        for source, (name, path) in trained.items():
            model = yield from self._train(name, "claim", "--data", path)
            for target, (_, test) in trained.items():
                yield f"{source} to {target}", _score(model, test)

    def hashtags(self) -> Iterator[Result]:
        """With and without a hashtag's words. Each seed validates on its own quarter of
        CheckThat's train and dev; dev_test is not touched."""
        rows = [record for record in read_records([corpus("checkthat")]) if record.split != "test"]
        random.Random(0).shuffle(rows)
        data = self._out / f"fold-{self._seed % 4}.jsonl"
        _write(
            data, rows, ["val" if i % 4 == self._seed % 4 else "train" for i in range(len(rows))]
        )
        for option in ("hashtag-words", "no-hashtag-words"):
            model = yield from self._train(option, "claim", "--data", data, f"--{option}")
            yield option, _score(model, data)

    def cdcp(self) -> Iterator[Result]:
        model = yield from self._train("cdcp", "graph", "--data", corpus("cdcp"))
        yield "test", _score(model, corpus("cdcp"))

    def cdcp_paper(self) -> Iterator[Result]:
        data = corpus("cdcp")
        model = yield from self._train("cdcp-paper", "graph", "--data", data, "--recipe", "paper")
        yield "test", _score(model, data)

    def rumoureval(self) -> Iterator[Result]:
        model = yield from self._train("rumoureval", "stance", "--data", corpus("rumoureval"))
        yield "test", _score(model, corpus("rumoureval"))

    def _train(self, name: str, stage: str, *more: object) -> Any:
        folder = self._out / f"{name}-{Path(self._init).name}-{self._seed}"
        record = folder / "cost.json"
        if not record.exists():
            unbroken = not folder.exists()
            common = ["--init", self._init, "--seed", self._seed, "--out", folder, "--resume"]
            cost = run_claimbert("train", "--stage", stage, *common, *more)
            figures = {"minutes": cost.seconds / 60, "peak GB": cost.gigabytes}
            record.write_text(json.dumps(figures if unbroken else {}))
        yield f"training {name}", json.loads(record.read_text())
        return folder


def key(record: Record) -> str:
    return duplicate_key(record.text, normalize_tweet)


def _write(path: Path, records: list[Record], splits: list[str]) -> None:
    pairs = zip(records, splits, strict=True)
    write_jsonl(path, ({"text": r.text, "label": r.label, "split": split} for r, split in pairs))


def _score(model: Path, data: Path, *more: str) -> dict[str, float]:
    record = model / ("-".join(["scores", data.stem, *more]).replace(" ", "-") + ".json")
    if not record.exists():
        record.write_text(
            run_claimbert("evaluate", "--model", model, "--data", data, "--json", *more).output
        )
    scores = json.loads(record.read_text())
    figures = {name: value for name, value in scores.items() if isinstance(value, int | float)}
    for name in {"macro_f1_interval", "link_f1_interval"} & scores.keys():
        figures |= dict(zip((f"{name} low", f"{name} high"), scores[name], strict=True))
    for name in ("majority_baseline", "end_to_end", "sentence_baseline"):
        figures |= {f"{name} {k}": v for k, v in scores.get(name, {}).items() if k != "label"}
    return figures


def main() -> None:
    names = [name.replace("_", "-") for name in vars(Experiments) if not name.startswith("_")]
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("experiments", nargs="+", choices=names)
    parser.add_argument("--init", default="base")
    parser.add_argument("--seeds", type=int, default=3, help="how many (default: 3)")
    parser.add_argument("--out", type=Path, default=Path("runs/accuracy"))
    args = parser.parse_args()
    for name in args.experiments:
        found: dict[tuple[str, str], list[float]] = {}
        for seed in range(args.seeds):
            experiment = getattr(Experiments(args.init, args.out, seed), name.replace("-", "_"))
            for row, figures in experiment():
                for figure, value in figures.items():
                    found.setdefault((row, figure), []).append(value)
        rows = [(*names, spread(values)) for names, values in found.items()]
        print_table([f"{name}, {args.init}", "", f"mean (range) of {args.seeds} seeds"], rows)


if __name__ == "__main__":
    main()
