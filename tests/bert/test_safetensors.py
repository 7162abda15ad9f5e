"""Reading and writing weights: what the calls to `safetensors` must keep true."""

import json
import sys

import pytest
import safetensors
import torch

from bert.checkpoint import read_safetensors, write_safetensors
from bert.errors import ModelError


@pytest.fixture
def tensors():
    return {"wide": torch.arange(15.0).view(3, 5), "half": torch.ones(3, dtype=torch.float16)}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.safetensors"


def assert_same(actual, expected):
    torch.testing.assert_close(actual, expected, rtol=0, atol=0)


def file_with(header, data=b""):
    encoded = header if isinstance(header, bytes) else json.dumps(header).encode()
    return len(encoded).to_bytes(8, "little") + encoded + data


def entry(shape=(1,), offsets=(0, 4), dtype="F32"):
    return {"dtype": dtype, "shape": shape, "data_offsets": offsets}


def test_a_file_is_marked_for_transformers_and_is_as_readable_as_any_other(tensors, path):
    write_safetensors(path, tensors)
    with safetensors.safe_open(path, "pt") as file:
        assert file.metadata() == {"format": "pt"}
    (other := path.with_name("config.json")).touch()
    assert path.stat().st_mode == other.stat().st_mode


@pytest.mark.parametrize("platform", sorted({sys.platform, "win32"}))
def test_a_file_and_the_tensors_read_from_it_are_independent(tensors, path, monkeypatch, platform):
    write_safetensors(path, tensors)
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", platform)
        loaded = read_safetensors(path)
    loaded["wide"].add_(1)
    assert_same(read_safetensors(path), tensors)
    write_safetensors(path, {"other": torch.zeros(1)})
    assert_same(loaded["half"], tensors["half"])


def test_views_shared_tensors_and_parameters_are_written_by_value(path):
    weight = torch.nn.Parameter(torch.arange(12.0).view(3, 4))
    views = {"a": weight, "tied": weight, "t": weight.T, "row": weight[1], "one": weight[1:2, 2]}
    write_safetensors(path, views)
    assert_same(read_safetensors(path), views)


DAMAGED = {
    "empty": b"",
    "pointer": b"version https://git-lfs.github.com/spec/v1\noid sha256:ab\n",
    "web page": b"<!doctype html><title>Sign in</title>",
    "half a header": file_with({"w": entry()})[:20],
    "half the data": file_with({"w": entry()}, b"12"),
    "extra data": file_with({"w": entry()}, b"123456"),
}


@pytest.mark.parametrize("case", DAMAGED)
def test_a_damaged_file_is_named_with_the_remedy(path, case):
    path.write_bytes(DAMAGED[case])
    message = "cut off, corrupt or not a safetensors file; download .* again .*git lfs pull"
    with pytest.raises(ModelError, match=message) as refusal:
        read_safetensors(path)
    assert str(path) in str(refusal.value)
