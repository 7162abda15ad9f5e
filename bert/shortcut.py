"""A matter of speed alone: let the last layer skip the tokens whose states nothing reads.

A classifier that pools [CLS] reads one state of each text, and pre-training reads a few more. The
other tokens serve the last layer as keys and values, but their own last states are wasted work:
nearly half of all the work in a BERT of two layers.

No model has to declare what it reads. It is tried once, with NaN in place of the skipped states. If
a NaN reaches its answer, as it does with mean pooling, it gets every state from then on.
"""

import weakref

import torch
from torch import Tensor, nn

from bert.packed import PackedBatch, Tokens, pack

_may_skip: weakref.WeakKeyDictionary[nn.Module, bool] = weakref.WeakKeyDictionary()


def with_shortcut(
    model: nn.Module, batch: PackedBatch, masked: Tensor | None = None
) -> PackedBatch:
    """A batch for which `model(batch)`, or `model(batch, masked)`, gives the same answer sooner."""
    if model not in _may_skip:
        _may_skip[model] = _answers_without_the_rest(model, batch.ids.device, masked is not None)
    return batch.only(masked) if _may_skip[model] else batch


def _answers_without_the_rest(model: nn.Module, device: torch.device, takes_masks: bool) -> bool:
    trial = pack([Tokens([0] * 6, 6), Tokens([0] * 4, 4)], device)
    was_training = model.training
    model.eval()  # dropout would use up random numbers of the training step
    # Under autocast, weights that were converted without gradients would be reused by that step.
    with torch.no_grad(), torch.autocast(device.type, enabled=False):
        if takes_masks:
            masked = torch.tensor([1], device=device)
            answers = model(trial.only(masked), masked)
        else:
            answers = [model(trial.only())]
    model.train(was_training)
    return all(answer.isfinite().all() for answer in answers)
