import copy

import torch

from bert import BertModel
from bert.lora import add_lora, merge_lora

IDS = torch.tensor([[6, 20, 30, 41, 7]])


def test_lora_starts_as_no_change_trains_few_weights_and_merges_exactly(toy_folder):
    model = BertModel.from_pretrained(toy_folder)
    before, stored = model(IDS).pooler_output, copy.deepcopy(model.state_dict())
    add_lora(model, rank=2)
    assert torch.equal(model(IDS).pooler_output, before)

    optimizer = torch.optim.SGD(model.parameters(), 0.5)
    for _ in range(3):
        optimizer.zero_grad()
        model(IDS).last_hidden_state.sin().sum().backward()
        optimizer.step()
    learning = {name for name, weight in model.named_parameters() if weight.grad is not None}
    assert len(learning) == 2 * 6 * 2 and all(name.endswith(("up", "down")) for name in learning)

    adapted = model(IDS).pooler_output
    merge_lora(model)
    torch.testing.assert_close(model(IDS).pooler_output, adapted, atol=1e-4, rtol=0)
    assert (
        not torch.allclose(adapted, before, atol=0.01)
        and model.state_dict().keys() == stored.keys()
    )
    change = model.layers[0].attention.query.weight - stored["layers.0.attention.query.weight"]
    assert torch.linalg.matrix_rank(change, rtol=1e-3) == 2
