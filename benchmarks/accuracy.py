"""Train with the defaults on a public corpus, and score its test split, as a user would.

    python -m benchmarks.accuracy checkthat ukp --init base --seeds 1
    python -m benchmarks.accuracy cdcp cdcp-paper rumoureval --init small
    python -m benchmarks.accuracy checkthat ukp --from-mixture

Models stay in --out. Run again, a command resumes, and trains nothing twice.
"""

import argparse
import csv
import json
import random
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.common import corpus, key, print_table, run_claimbert, spread, write_jsonl
from data import Record, read_records

Result = tuple[str, list[dict[str, Any]]]  # a row's name, and each run's scores


class Experiments:
    """Each public method is an experiment."""

    def __init__(self, init: str, out: Path, seeds: int) -> None:
        self._init, self._out, self._seeds = init, out, seeds

    def checkthat(self) -> Iterator[Result]:
        model = yield from self._train("checkthat", "claim", corpus("checkthat"))
        yield "dev", _score(model, "--data", corpus("checkthat"), "--split", "dev")

    def checkthat_paper(self) -> Iterator[Result]:
        yield from self._train("checkthat-paper", "claim", corpus("checkthat"), "--recipe", "paper")

    def int8(self) -> Iterator[Result]:
        model = yield from self._train("checkthat", "claim", corpus("checkthat"))
        yield "test, int8", _score(model, "--data", corpus("checkthat"), "--precision", "int8")

    def ukp(self) -> Iterator[Result]:
        model = yield from self._train("ukp", "claim", corpus("ukp"), "--binary")
        yield "val", _score(model, "--data", corpus("ukp"), "--split", "val")

    def ukp_topics(self) -> Iterator[Result]:
        """Train on seven topics and test on the eighth, with three classes."""
        for topic in sorted({str(record.topic) for record in read_records([corpus("ukp")])}):
            name = "ukp-" + topic.replace(" ", "-")
            yield from self._train(name, "claim", corpus("ukp"), "--hold-out-topic", topic)

    def starter(self) -> Iterator[Result]:
        model = yield from self._train("starter", "claim", None)
        yield "CheckThat dev_test", _score(model, "--data", corpus("checkthat"))

    def transfer(self) -> Iterator[Result]:
        """From one corpus of tweets to the other, without the tweets that they share."""
        theirs = {key(record) for record in read_records([corpus("checkthat")])}
        lesa = {key(record): record for record in read_records([corpus("lesa")])}
        kept = [record for name, record in lesa.items() if name not in theirs]
        splits = random.Random(0).choices(["train", "val", "test"], [70, 10, 20], k=len(kept))
        data = {"checkthat": corpus("checkthat"), "lesa": self._write("lesa.jsonl", kept, splits)}
        for source, target in (("checkthat", "lesa"), ("lesa", "checkthat")):
            model = yield from self._train(source, "claim", data[source])
            yield f"{source} to {target}", _score(model, "--data", data[target])

    def hashtags(self) -> Iterator[Result]:
        """With and without a hashtag's words, on four folds of CheckThat's train and dev."""
        for option in ("hashtag-words", "no-hashtag-words"):
            more = [f"--{option}", "--folds", 4]
            yield from self._train(option, "claim", corpus("checkthat"), *more)

    def cdcp(self) -> Iterator[Result]:
        yield from self._train("cdcp", "graph", corpus("cdcp"))

    def cdcp_paper(self) -> Iterator[Result]:
        yield from self._train("cdcp-paper", "graph", corpus("cdcp"), "--recipe", "paper")

    def rumoureval(self) -> Iterator[Result]:
        yield from self._train("rumoureval", "stance", corpus("rumoureval"))

    def _train(self, name: str, stage: str, data: Path | None, *more: object) -> Any:
        """Yield the runs' scores and, if they were unbroken, their cost. Return their folder."""
        folder = self._out / f"{name}-{Path(self._init).name}"
        unbroken, more = not folder.exists(), (*more, "--data", data) if data else more
        common = ["--init", self._init, "--seeds", self._seeds, "--out", folder, "--resume"]
        cost = run_claimbert("train", "--stage", stage, *common, *more)
        runs = json.loads((folder / "scores.json").read_bytes())["runs"]
        yield name, runs
        if unbroken:
            minutes = cost.seconds / 60 / len(runs)
            yield name, [{"minutes a run, with scoring": minutes, "peak GB": cost.gigabytes}]
        return folder

    def _write(self, name: str, records: list[Record], splits: list[str]) -> Path:
        pairs = zip(records, splits, strict=True)
        rows = ({"text": r.text, "label": r.label, "split": split} for r, split in pairs)
        return write_jsonl(self._out / name, rows)


SAMPLED = {"claimbuster": 4000, "claimify": 1500}  # rows in the mixture, so that tweets count more


def sample(name: str, out: Path) -> Path:
    [source] = corpus(name).glob("*.csv")
    with source.open(encoding="utf-8", newline="") as file:
        header, *rows = csv.reader(file)
    out.mkdir(parents=True, exist_ok=True)
    with (path := out / f"{name}.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header, *random.Random(0).sample(rows, SAMPLED[name])])
    return path


def train_on_mixture(init: str, out: Path) -> str:
    """A starting model that has had one epoch of several corpora, in all its weights."""
    data = [corpus("checkthat"), corpus("checkthat-1a"), *(sample(name, out) for name in SAMPLED)]
    folder = out / f"mixture-{Path(init).name}"
    more = ["--epochs", 1, "--batch-size", 32, "--out", folder, "--resume"]
    run_claimbert("train", "--stage", "claim", "--init", init, "--data", *data, *more)
    return str(folder)


def _score(model: Path, *more: object) -> list[dict[str, Any]]:
    return json.loads(run_claimbert("evaluate", "--model", model, "--json", *more).output)["runs"]


def _figures(scores: dict[str, Any]) -> dict[str, float]:
    figures = {name: value for name, value in scores.items() if isinstance(value, float)}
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
    parser.add_argument("--from-mixture", action="store_true", help="several corpora come first")
    parser.add_argument("--seeds", type=int, default=3, help="how many (default: 3)")
    parser.add_argument("--out", type=Path, default=Path("runs/accuracy"))
    args = parser.parse_args()
    if args.from_mixture:
        args.init = train_on_mixture(args.init, args.out)
    for name in args.experiments:
        rows = []
        experiment = getattr(Experiments(args.init, args.out, args.seeds), name.replace("-", "_"))
        for row, scores in experiment():
            runs = list(map(_figures, scores))
            rows += [(row, figure, spread([run[figure] for run in runs])) for figure in runs[0]]
        print_table([f"{name}, {args.init}", "", "mean (range) of the runs"], rows)


if __name__ == "__main__":
    main()
