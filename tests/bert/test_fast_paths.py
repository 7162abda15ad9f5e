"""Each fast path against the written-out model."""

import pickle

import pytest
import torch

from bert import BertModel
from bert import precision as precisions
from bert.adam import BertAdam
from bert.dropout import Dropout
from bert.fused import fuse_attention, kernels_for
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
    """Each text alone and unpacked."""
    states = []
    for ids, first_length in INPUTS:
        types = (torch.arange(len(ids), device=device) >= first_length).long()
        out = model(torch.tensor([ids], device=device), None, types[None])
        states.append(out.last_hidden_state[0])
    return torch.cat(states)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("training", [False, True])
@pytest.mark.parametrize("fused", [False, True])
@pytest.mark.parametrize("wanted", [None, [0, 8, 12]])
def test_packing_gives_the_same_states_and_gradients(toy_folder, device, training, fused, wanted):
    model = BertModel.from_pretrained(toy_folder).to(device).train(training)
    for module in model.modules():
        if isinstance(module, torch.nn.Dropout):
            module.p = 0.0
    used = [weight for name, weight in model.named_parameters() if "pooler" not in name]
    slow = plain(model, device)[wanted or slice(None)]
    if fused:
        fuse_attention(model)
    positions = wanted and torch.tensor(wanted, device=device)
    fast = encode(model, pack(INPUTS, torch.device(device)), positions)
    torch.testing.assert_close(fast, slow, atol=1e-5, rtol=1e-4)
    gradients = [torch.autograd.grad(each.sin().sum(), used) for each in (fast, slow)]
    torch.testing.assert_close(*gradients, atol=1e-3, rtol=1e-3)


def test_fusing_keeps_the_weights_their_names_and_their_order(toy_folder):
    model = BertModel.from_pretrained(toy_folder)
    before = [(name, id(weight)) for name, weight in model.named_parameters()]
    fuse_attention(model)
    assert [(name, id(weight)) for name, weight in model.named_parameters()] == before


@pytest.mark.parametrize("training", [False, True])
def test_fused_attention_has_dropout_only_in_training(toy_folder, training):
    model = BertModel.from_pretrained(toy_folder).train(training)
    fuse_attention(model)
    hidden, is_real = torch.randn(1, 30, 32), torch.ones(1, 30, dtype=torch.bool)
    first, second = (model.layers[0].attention(hidden, is_real)[0] for _ in range(2))
    assert torch.equal(first, second) != training


def test_a_gpu_is_kept_from_cudnn_attention():
    with kernels_for(torch.device("cuda")):
        assert not torch.backends.cuda.cudnn_sdp_enabled()
        assert torch.backends.cuda.mem_efficient_sdp_enabled()
    assert torch.backends.cuda.cudnn_sdp_enabled()


@torch.no_grad()
def test_a_query_for_cls_alone_gives_the_same_summary(toy_folder):
    model, batch = BertModel.from_pretrained(toy_folder), pack(INPUTS, torch.device("cpu"))
    expected = model(batch).pooler_output
    precisions.prepare_for_inference(model, "fp32")
    torch.testing.assert_close(model(batch.only()).pooler_output, expected)


@torch.no_grad()
def test_a_prepared_projection_answers_for_its_own_input(toy_folder):
    written, prepared = (BertModel.from_pretrained(toy_folder) for _ in range(2))
    precisions.prepare_for_inference(prepared, "fp32")
    for name in ("query", "key", "value", "key"):
        hidden, part = torch.randn(5, 32), f"layers.0.attention.{name}"
        found, expected = (model.get_submodule(part)(hidden) for model in (prepared, written))
        torch.testing.assert_close(found, expected)


@pytest.mark.parametrize("precision", ["fp32", "bf16", pytest.param("int8", marks=needs_onednn)])
def test_a_fast_dense_layer_survives_pickling(precision):
    torch.manual_seed(0)
    weight, bias, hidden = torch.randn(512, 384), torch.randn(512), torch.randn(7, 384)
    if precision == "int8":
        layer = precisions.Int8Linear(weight, bias)
    else:
        layer = precisions.FloatLinear(weight, bias, precisions.DTYPES[precision])
    assert torch.equal(pickle.loads(pickle.dumps(layer))(hidden), layer(hidden))


def test_check_length(toy_folder):
    model = BertModel.from_pretrained(toy_folder)
    model.check_length(64)
    with pytest.raises(ValueError, match="65 tokens are more than this model's 64 positions"):
        model.check_length(65)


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
    # Under Wine, torch crashes when a tensor is compared with `approx`, so these take `item()`.
    assert (dropped == 0).float().mean().item() == pytest.approx(0.1, abs=0.003)
    assert dropped.mean().item() == pytest.approx(1, abs=0.004)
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
