"""Draw the held-out masked-word accuracy of a pre-training run.

python -m benchmarks.curve runs/scratch/mlm docs/images/scratch.png
"""

import json
import sys
from pathlib import Path

from matplotlib.figure import Figure

from claimbert.models.folder import INFO, read_json


def main(folder: Path, picture: Path) -> None:
    before = read_json(folder / INFO)["training"]["validation_before"]
    logged = map(json.loads, (folder / "metrics.jsonl").read_bytes().splitlines())
    points = [{"step": 0, **before}, *(entry for entry in logged if entry["split"] == "val")]
    figure = Figure(figsize=(6.5, 3.2), layout="constrained")
    axes = figure.add_subplot(xlabel="step", ylabel="held-out masked-word accuracy")
    axes.plot([p["step"] for p in points], [p["mlm_accuracy"] for p in points], label="the model")
    axes.axhline(before["mlm_chance"], color="0.5", ls="--", label="always the commonest piece")
    axes.legend(loc="center right")
    figure.savefig(picture, dpi=110)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
