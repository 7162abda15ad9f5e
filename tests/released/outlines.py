"""What is compared between a release and today's code, taken in the same way from both."""

import json

from tests import toy


def parsed(output):
    """A command's output, which is one JSON document or one on each line."""
    return json.loads(output) if output.startswith("{\n") else toy.read_jsonl(output)


def learnt(folder, direction):
    """A finished run in a few figures: its losses, and two for each of its tensors.

    A norm hardly notices a few steps, so each tensor is also projected on a fixed direction. The
    keys' biases are left out of that: their gradient is zero, so Adam follows rounding errors.
    """
    weights, log = toy.weights(folder), toy.read_jsonl((folder / "metrics.jsonl").read_text())
    return {
        "sizes": toy.about(folder)["training"]["sizes"],
        "norms": {name: round(float(weight.norm()), 6) for name, weight in weights.items()},
        "projections": {
            name: round(float(weight.flatten() @ direction("", weight.numel())), 6)
            for name, weight in weights.items()
            if not name.endswith("key.bias")
        },
        "losses": {
            f"{row['phase']} {row['step']} {row['split']} {name}": round(value, 6)
            for row in log
            for name, value in row.items()
            if name in ("loss", "kl_loss")
        },
    }
