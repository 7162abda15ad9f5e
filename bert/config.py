"""The numbers that fix a BERT's shape, under the names they have in `config.json`."""

import json
import re
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path
from typing import Any

from bert.errors import ModelError

# XLM-RoBERTa differs from BERT only in counting positions from 2. So it is read, and saved, as a
# BERT without the first two rows of its position table.
XLM_ROBERTA, UNUSED_POSITIONS = "xlm-roberta", 2
# Keys of config.json that would make the network something other than BERT if they differed.
_WHAT_BERT_IS: dict[str, object] = {"model_type": "bert", "hidden_act": "gelu"}
_WHAT_BERT_IS |= {"position_embedding_type": "absolute"}
_WHAT_BERT_IS |= {"is_decoder": False, "add_cross_attention": False}


@dataclass(frozen=True)
class BertConfig:
    """The defaults are bert-base-uncased."""

    vocab_size: int = 30522  # pieces
    hidden_size: int = 768  # numbers in each token's vector
    num_hidden_layers: int = 12
    num_attention_heads: int = 12
    intermediate_size: int = 3072  # the width inside the feed-forward network
    max_position_embeddings: int = 512  # the most tokens in one input
    type_vocab_size: int = 2  # segments: the first text and the second
    hidden_dropout_prob: float = 0.1
    attention_probs_dropout_prob: float = 0.1
    layer_norm_eps: float = 1e-12
    initializer_range: float = 0.02  # the standard deviation of new weights
    classifier_pooling: str = "cls"  # how the tokens' vectors become one: see `bert.model.POOLINGS`

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            if field.type is str and not isinstance(value, str):
                raise ModelError(f"{field.name} must be a name, not {value!r}")
            if field.type is int and not (type(value) is int and value > 0):
                raise ModelError(f"{field.name} must be a whole number above 0, not {value!r}")
            if field.type is float and not (type(value) in (int, float) and 0 <= value < 1):
                raise ModelError(f"{field.name} must be at least 0 and below 1, not {value!r}")
        if self.hidden_size % self.num_attention_heads:
            width, heads = self.hidden_size, f"{self.num_attention_heads} attention heads"
            raise ModelError(f"hidden_size {width} can't be shared equally among {heads}")

    @classmethod
    def from_folder(cls, folder: Path) -> "BertConfig":
        """Read `config.json`. Keys that only other libraries use are passed over."""
        path = folder / "config.json"
        if not path.exists() and any(folder.glob("bert_model.ckpt*")):
            name = _hub_name_of(folder.resolve().name)
            remedy = f"give the hub name that has the same weights, such as {name}"
            raise ModelError(f"{folder} is a TensorFlow checkpoint; {remedy}")
        try:
            stored = json.loads(path.read_bytes())
        except (ValueError, RecursionError) as error:
            raise ModelError(f"{path} is cut off or is not JSON ({error})") from None
        if not isinstance(stored, dict) or not stored.keys() & {"model_type", "hidden_size"}:
            raise ModelError(f"{path} does not describe a model")
        if stored.get("model_type") == XLM_ROBERTA:
            rows = stored.get("max_position_embeddings")
            stored["model_type"] = "bert"
            stored["max_position_embeddings"] = type(rows) is int and rows - UNUSED_POSITIONS
        for key, expected in _WHAT_BERT_IS.items():
            if stored.get(key) not in (None, expected):
                raise ModelError(
                    f"{path}: {key} is {stored[key]!r}, and only BERT ({key} {expected!r}) can "
                    "be loaded; try google-bert/bert-base-uncased"
                )
        names = stored.keys() & {field.name for field in fields(cls)}
        try:
            return cls(**{name: stored[name] for name in names})
        except ValueError as error:
            raise ModelError(f"{path}: {error}") from None

    def with_dropout(self, rate: float) -> "BertConfig":
        return replace(self, hidden_dropout_prob=rate, attention_probs_dropout_prob=rate)

    def to_json(self) -> dict[str, Any]:
        return {"model_type": "bert", "hidden_act": "gelu", **asdict(self)}


def _hub_name_of(download: str) -> str:
    """Google's downloads have names such as uncased_L-12_H-768_A-12."""
    named = re.fullmatch(r"(uncased|cased)_L-(\d+)_H-(\d+)_A-\d+", download)
    case, *shape = named.groups() if named else ("uncased", "12", "768")
    size = {("12", "768"): "base", ("24", "1024"): "large"}.get((shape[0], shape[1]))
    return f"google-bert/bert-{size}-{case}" if size else f"google/bert_{download}"


def _size(layers: int, width: int, heads: int) -> BertConfig:
    config = BertConfig(hidden_size=width, num_attention_heads=heads, intermediate_size=4 * width)
    return replace(config, num_hidden_layers=layers)


SIZES = {
    "tiny": _size(layers=2, width=128, heads=2),
    "small": _size(layers=6, width=384, heads=12),
    "base": _size(layers=12, width=768, heads=12),
    "large": _size(layers=24, width=1024, heads=16),
}
