"""The models that ship in the package. Each folder here holds an adapter for a public BERT.

`adapter.safetensors` has, in fp16, `NAME.up` and `NAME.down` for each dense layer that LoRA
changed, and the whole of each other weight that was trained. `benchmarks/ready.py` makes them.
"""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from torch import Tensor

NAMES = {"claim": "ready", "graph": "ready-graph", "stance": "ready-stance"}
FOLDER = Path(__file__).resolve().parent
ALL = tuple(sorted(path.parent.name for path in FOLDER.glob("*/adapter.safetensors")))
BASE = {
    "name": "sentence-transformers/all-MiniLM-L6-v2",
    "revision": "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
}
E5 = {"name": "intfloat/e5-small-v2", "revision": "ffb93f3bd4047442299a41ebb6fa998a38507c52"}


def find(name: str | Path) -> Path | None:
    """The folder of the ready model of this name, unless the user has a model of that name."""
    is_ready = name in ALL and not Path(name, "config.json").exists()
    return FOLDER / name if is_ready else None


def merged(weights: "dict[str, Tensor]", folder: Path) -> "dict[str, Tensor]":
    """The base model's `weights`, with the adapter in `folder` merged in."""
    from bert.checkpoint import read_safetensors

    adapter = {k: v.float() for k, v in read_safetensors(folder / "adapter.safetensors").items()}
    for name in [key.removesuffix(".up") for key in adapter if key.endswith(".up")]:
        adapter[name] = weights[name] + adapter.pop(f"{name}.up") @ adapter.pop(f"{name}.down")
    return weights | adapter
