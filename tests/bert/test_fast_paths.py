"""Each fast path against the written-out model."""

import pytest
import torch

from bert import BertModel
from bert import precision as precisions
from bert.adam import BertAdam
from bert.dropout import Dropout
from bert.packed import Tokens, encode, pack

INPUTS = [
    Tokens([6, 20, 21, 7, 30, 31, 32, 7], 4),
    Tokens([6, 7], 2),
    Tokens([6, *range(40, 70), 7], 32),
]
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
DEVICES = ["cpu", pytest.param("cuda", marks=needs_gpu)]
needs_onednn = pytest.mark.skipif(
    not precisions.has_onednn(torch.device("cpu")), reason="needs x86"
)


def plain(model, device="cpu"):
    """Each text alone and unpacked, with the written-out attention."""
    states = []
    for ids, first_length in INPUTS:
        types = (torch.arange(len(ids), device=device) >= first_length).long()
        out = model(torch.tensor([ids], device=device), None, types[None], output_attentions=True)
        states.append(out.last_hidden_state[0])
    return torch.cat(states)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("training", [False, True])
@pytest.mark.parametrize("wanted", [None, [0, 8, 12]])
def test_packing_gives_the_same_states_and_gradients(toy_folder, device, training, wanted):
    model = BertModel.from_pretrained(toy_folder).to(device).train(training)
    for module in model.modules():
        if isinstance(module, torch.nn.Dropout):
            module.p = 0.0
    positions = wanted and torch.tensor(wanted, device=device)
    fast = encode(model, pack(INPUTS, torch.device(device)), positions)
    slow = plain(model, device)[wanted or slice(None)]
    torch.testing.assert_close(fast, slow, atol=1e-5, rtol=1e-4)
    used = [weight for name, weight in model.named_parameters() if "pooler" not in name]
    gradients = [torch.autograd.grad(each.sin().sum(), used) for each in (fast, slow)]
    torch.testing.assert_close(*gradients, atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize("multiple, tokens", [(7, 42), (64, 64), (96, 96)])  # 96 cells in the grid
@torch.no_grad()
def test_filler_changes_no_text(toy_folder, multiple, tokens):
    model, batch = BertModel.from_pretrained(toy_folder), pack(INPUTS, torch.device("cpu"))
    filled = batch.rounded_up(multiple)
    assert len(filled.ids) == tokens
    torch.testing.assert_close(encode(model, filled)[:42], plain(model), atol=1e-5, rtol=1e-4)
    torch.testing.assert_close(model(filled.only()).pooler_output, model(batch).pooler_output)


@pytest.mark.parametrize(
    "device, precision, tolerance",
    [
        ("cpu", "fp32", 1e-5),
        ("cpu", "bf16", 0.01),
        pytest.param("cpu", "int8", 0.02, marks=needs_onednn),
        pytest.param("cuda", "bf16", 0.01, marks=needs_gpu),
        pytest.param("cuda", "fp16", 0.002, marks=needs_gpu),
    ],
)
@torch.no_grad()
def test_each_precision_stays_close(toy_folder, device, precision, tolerance):
    model = BertModel.from_pretrained(toy_folder).to(device)
    expected = plain(model, device)
    precisions.prepare_for_inference(model, precision)
    found = encode(model, pack(INPUTS, torch.device(device)))
    assert (found - expected).norm() / expected.norm() < tolerance
    assert (plain(model, device) - expected).norm() / expected.norm() < tolerance  # still callable


@needs_onednn
@pytest.mark.parametrize("vnni", [True, False])
def test_one_huge_token_does_not_spoil_the_others_in_int8(monkeypatch, vnni):
    if not vnni:
        monkeypatch.setattr(precisions, "cpu_has", lambda *features: False)
    torch.manual_seed(0)
    weight, bias, hidden = torch.randn(16, 64), torch.randn(16), torch.randn(4, 64)
    hidden[0] *= 1000
    hidden[1] = 0
    expected = hidden @ weight.T + bias
    errors = (precisions.Int8Linear(weight, bias)(hidden) - expected).norm(dim=1)
    assert (errors < 0.03 * expected.norm(dim=1)).all()


def test_the_cheap_dropout_drops_its_share_and_keeps_the_mean():
    torch.manual_seed(0)
    dropped = Dropout(0.1)(torch.ones(333, 601))
    assert (dropped == 0).float().mean() == pytest.approx(0.1, abs=0.003)
    assert dropped.mean() == pytest.approx(1, abs=0.004)
    quarters = (dropped.flatten()[:200_000].view(-1, 4) == 0).float().mean(0)
    assert quarters.tolist() == pytest.approx([0.1] * 4, abs=0.006)


def test_bert_adam_has_no_bias_correction():
    generator = torch.Generator().manual_seed(0)
    expected = torch.randn(40, generator=generator)
    weight, mean, square = torch.nn.Parameter(expected.clone()), 0, 0
    optimizer = BertAdam([weight], lr=0.1, weight_decay=0.01)
    for gradient in torch.randn(20, 40, generator=generator):
        mean, square = 0.9 * mean + 0.1 * gradient, 0.999 * square + 0.001 * gradient**2
        expected = expected - 0.1 * (mean / (square.sqrt() + 1e-6) + 0.01 * expected)
        weight.grad = gradient
        optimizer.step()
        torch.testing.assert_close(weight.detach(), expected)
