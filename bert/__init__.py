"""BERT, written out in plain PyTorch. Start reading at `bert/model.py`."""

from typing import TYPE_CHECKING, Any

from bert.config import BertConfig

if TYPE_CHECKING:
    from bert.heads import (
        BertForMaskedLM,
        BertForNextSentencePrediction,
        BertForSequenceClassification,
    )
    from bert.model import BertModel

__all__ = [
    "BertConfig",
    "BertForMaskedLM",
    "BertForNextSentencePrediction",
    "BertForSequenceClassification",
    "BertModel",
]


def __getattr__(name: str) -> Any:
    """torch is imported only when a model is, so that `--help` answers at once."""
    if name not in __all__:
        raise AttributeError(f"module 'bert' has no attribute {name!r}")
    from bert import heads, model

    return getattr(model if name == "BertModel" else heads, name)
