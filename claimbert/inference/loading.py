"""Load a trained network from its folder, ready to predict."""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from torch import nn

from bert import BertConfig, BertModel
from bert.checkpoint import load_weights, read_weights, without_weights
from bert.precision import prepare_for_inference
from claimbert.arguments.paper import PaperNetwork
from claimbert.models.devices import choose_device, choose_precision
from claimbert.models.folder import About
from claimbert.models.text import InputMaker
from data.errors import InputError
from tokenizer import WordPieceTokenizer

Network = TypeVar("Network", bound=nn.Module)
log = logging.getLogger(__name__)


def load_network(
    folder: Path,
    about: About,
    build: Callable[[BertModel, InputMaker], Network],
    device: str,
    precision: str,
) -> tuple[Network, InputMaker]:
    """The network that `build` puts around the encoder, and its way of reading."""
    where = choose_device(device, precision)
    precision = choose_precision(precision, where)
    config, tokenizer = BertConfig.from_folder(folder), WordPieceTokenizer.from_pretrained(folder)
    if len(tokenizer) != config.vocab_size:
        raise InputError(
            f"{folder / 'vocab.txt'} has {len(tokenizer)} pieces where the model has "
            f"{config.vocab_size}; it is cut off or belongs to another model"
        )
    if about.starter_only:
        log.warning(
            "this model learnt only from the starter set, which is model-written and "
            "model-labelled; train on real data before you trust it"
        )
    maker = InputMaker(tokenizer, about.text)
    with without_weights():
        bert = BertModel(config)
        network = build(bert, maker)
    load_weights(network, read_weights(folder), source=folder)
    network.to(where).eval()
    if not isinstance(network, PaperNetwork):  # it needs the layers as bert/model.py has them
        prepare_for_inference(bert, precision)
    return network, maker
