"""BERT, written out in plain PyTorch. Start reading at `bert/model.py`."""

from bert.config import BertConfig
from bert.model import BertModel

__all__ = ["BertConfig", "BertModel"]
