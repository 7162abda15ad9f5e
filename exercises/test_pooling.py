"""Build a pooling. docs/exercises.md has the task.

python -m pytest exercises/test_pooling.py
"""

import torch

import claimbert
from bert import BertForSequenceClassification, model
from tests import toy


def test_max_pooling_takes_the_largest_of_each_number_over_the_real_tokens():
    assert "max" in model.POOLINGS, 'add "max" to POOLINGS, in bert/model.py'
    hidden = torch.tensor([[[1.0, -5], [3, -7], [2, -6]], [[-4, 0], [-2, -1], [9, 9]]])  # (2, 3, 2)
    is_real = torch.tensor([[True, True, True], [True, True, False]])
    pooled = model.POOLINGS["max"](hidden, is_real)
    assert isinstance(pooled, torch.Tensor), "return a tensor: amax does, and max(dim) does not"
    assert pooled.shape == (2, 2), "return one vector for each text: (B, H)"
    assert pooled[0].tolist() == [3, -5]
    assert pooled[1].tolist() == [-2, 0], "padding must have no say, even against negative numbers"


def test_a_model_learns_with_it_and_keeps_it(tmp_path):
    start, out = toy.write_toy_model(tmp_path), tmp_path.with_name("max-model")
    claimbert.train("claim", toy.posts(), init=start, pooling="max", lr=3e-3, epochs=6, out=out)
    assert claimbert.evaluate(out, toy.posts(40, seed=1))["accuracy"] > 0.9
    assert BertForSequenceClassification.from_pretrained(out).bert.pooler.pooling == "max"
