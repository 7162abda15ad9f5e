"""What is compared between a release and today's code, taken in the same way from both."""

import inspect
import json

from tests import toy

PACKAGES = ("claimbert", "bert", "tokenizer", "data")


def parameters(member):
    """A callable's parameters as they are written: `a`, `b=` with a default, `*` and `**`."""
    if not callable(member) or (inspect.isclass(member) and hasattr(member, "load")):
        return []  # what has `load` is not built directly
    found = []
    for each in inspect.signature(member).parameters.values():
        if each.kind in (each.VAR_POSITIONAL, each.KEYWORD_ONLY) and "*" not in found:
            found.append("*")
        if each.kind == each.VAR_KEYWORD:
            found.append("**")
        elif each.kind != each.VAR_POSITIONAL:
            found.append(each.name + "=" * (each.default is not each.empty))
    return found


def public_members(module):
    """The parameters of each name in `__all__`, and of each public member of its classes."""
    found = {}
    for name in module.__all__:
        found[name] = parameters(value := getattr(module, name))
        for base in value.__mro__ if inspect.isclass(value) else ():
            for member in vars(base) if base.__module__.split(".")[0] in PACKAGES else ():
                if not member.startswith("_"):
                    found[f"{name}.{member}"] = parameters(getattr(value, member))
    return found


def keys(value, path=""):
    """Every key in a JSON value, by its path, as in `.claims[].post.id`."""
    if isinstance(value, list):
        return {key for item in value for key in keys(item, f"{path}[]")}
    items = value.items() if isinstance(value, dict) else ()
    return {path} | {key for name, item in items for key in keys(item, f"{path}.{name}")}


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
