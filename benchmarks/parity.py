"""How far our BERT is from transformers', layer by layer, on the same weights.

python -m benchmarks.parity [NAME_OR_FOLDER]
"""

import sys
from pathlib import Path
from typing import Any

import torch
import transformers

from bert import BertModel
from bert.hub import find_checkpoint

TOLERANCE = 1e-4
_SAMPLES = [
    "The council spent twice as much on parking as on parks.",
    ("school meals", "Children who eat breakfast don't always do better, says a naïve 2019 study."),
    "Hi!",
    "Nobody has explained why the 7:45 was cancelled again, and I doubt anybody will. " * 6,
]


def sample_batch(folder: Path) -> dict[str, Any]:
    """Texts of very different lengths, one of them a pair, padded into one batch."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    rows = [tokenizer(*([sample] if isinstance(sample, str) else sample)) for sample in _SAMPLES]
    return dict(tokenizer.pad(rows, return_tensors="pt"))


@torch.no_grad()
def distances(folder: Path) -> dict[str, float]:
    """The largest difference in each output, at real tokens, in fp32."""
    batch = sample_batch(folder)
    real, wanted = (
        batch["attention_mask"] == 1,
        {"output_hidden_states": True, "output_attentions": True},
    )
    reference = transformers.AutoModel.from_pretrained(folder, attn_implementation="eager").eval()
    ours, theirs = (
        model(**batch, **wanted) for model in (BertModel.from_pretrained(folder), reference)
    )
    gaps = {}
    for layer, (one, other) in enumerate(
        zip(ours.hidden_states, theirs.hidden_states, strict=True)
    ):
        gaps[f"layer {layer}" if layer else "embeddings"] = (one - other)[real]
    gaps["pooler"] = ours.pooler_output - theirs.pooler_output
    for layer, (one, other) in enumerate(zip(ours.attentions, theirs.attentions, strict=True), 1):
        gaps[f"attention {layer}"] = (one - other).transpose(1, 2)[real]
    return {name: gap.abs().max().item() for name, gap in gaps.items()}


def main() -> None:
    transformers.logging.set_verbosity_error()
    found = distances(find_checkpoint(checkpoint := sys.argv[1] if sys.argv[1:] else "base"))
    print(f"The largest difference between bert/model.py and transformers, on {checkpoint}:")
    for name, distance in found.items():
        print(f"{name:<14}{distance:.1e}")
    match = all(distance < TOLERANCE for distance in found.values())
    print(
        "They match" if match else "They differ", f"(0 is identical; {TOLERANCE:.0e} is allowed)."
    )
    sys.exit(not match)


if __name__ == "__main__":
    main()
