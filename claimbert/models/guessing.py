"""Fill in the blanks of a text, with a model that has a masked-word head."""

import torch

from bert.heads import BertForMaskedLM
from tokenizer.base import Tokenizer

GUESSES = 5


@torch.no_grad()
def mask_guesses(model: BertForMaskedLM, tokenizer: Tokenizer, ids: list[int]) -> list[str]:
    """For each [MASK] in `ids`, the likeliest pieces and their probabilities, as a line of text."""
    inputs = torch.tensor([ids], device=model.masked_words.bias.device)
    at_masks = model.bert(inputs).last_hidden_state[inputs == tokenizer.mask_id]
    likeliest = (row.topk(GUESSES) for row in model.word_logits(at_masks).float().softmax(1))
    return [
        ", ".join(f"{tokenizer.pieces[piece]} {p:.3f}" for p, piece in zip(*top, strict=True))
        for top in likeliest
    ]
