"""Draw each model's accuracy against its speed, beside the peers' speed on the same weights.

    python -m benchmarks.frontier speed.png base=0.785 small=0.781

The rates are those that `benchmarks.speed predict` last measured for each size. The scores come
from `benchmarks.accuracy checkthat` and `benchmarks.claims`.
"""

import argparse
import json
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from benchmarks.speed import RATES

SIZES = {"ready-tiny": "tiny"}
COLOURS = {"ours": "C3", "ONNX Runtime": "C0", "OpenVINO": "C2", "transformers": "C7"}
MARKERS = {"fp32": "o", "bf16": "s", "int8": "^"}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("picture", type=Path)
    parser.add_argument("scores", nargs="+", metavar="MODEL=MACRO_F1")
    args = parser.parse_args()
    figure = Figure(figsize=(8, 4.2), layout="constrained")
    axes = figure.add_subplot(xscale="log", xlabel="tweets a second")
    axes.set_ylabel("macro-F1 on CheckThat's dev_test")
    legend = {}
    for model, score in ((m, float(s)) for m, s in (each.split("=") for each in args.scores)):
        rates = json.loads((RATES / f"{SIZES.get(model, model)}.json").read_bytes())
        axes.hlines(score, min(rates.values()), max(rates.values()), "0.85", zorder=0)
        for name, rate in rates.items():
            program, precision = name.split(", ")
            style: dict[str, Any] = {"color": COLOURS[program], "marker": MARKERS[precision]}
            legend[name] = axes.scatter(rate, score, zorder=2 + (program == "ours"), **style)
        title = model if model in SIZES else f"{model}, trained on CheckThat"
        middle = (min(rates.values()) * max(rates.values())) ** 0.5
        axes.annotate(title, (middle, score), (0, 7), textcoords="offset points", ha="center")
    axes.margins(0.14, 0.12)
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.legend(legend.values(), legend.keys(), loc="lower left")
    figure.savefig(args.picture, dpi=110)


if __name__ == "__main__":
    main()
