"""Our safetensors reader and writer, against the real library and against damaged files."""

import json
import random

import pytest
import safetensors
import safetensors.torch
import torch

from bert import safetensors as ours
from bert.errors import ModelError
from bert.safetensors import DTYPES, MAX_HEADER_BYTES, read_safetensors, write_safetensors


@pytest.fixture
def tensors():
    values = torch.randn(3, 5, generator=torch.Generator().manual_seed(0)).abs() * 20
    odd_ones = {"scalar": torch.tensor(1.5), "empty": torch.zeros(0, 4), "größe": torch.ones(1)}
    return {name: values.to(dtype, copy=True) for name, dtype in DTYPES.items()} | odd_ones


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


def test_the_real_library_reads_what_we_write(tensors, path):
    write_safetensors(path, tensors)
    assert_same(safetensors.torch.load_file(path), tensors)
    with safetensors.safe_open(path, "pt") as file:
        assert file.metadata() == {"format": "pt"}


@pytest.mark.parametrize("can_map", {ours._CAN_MAP, False})
def test_we_read_what_the_real_library_writes(tensors, path, monkeypatch, can_map):
    monkeypatch.setattr(ours, "_CAN_MAP", can_map)
    safetensors.torch.save_file(tensors, path, metadata={"format": "pt"})
    before = path.read_bytes()
    loaded = read_safetensors(path)
    assert_same(loaded, tensors)
    loaded["F32"].add_(1)
    assert_same(loaded["F32"], tensors["F32"] + 1)
    assert path.read_bytes() == before


def test_views_shared_tensors_and_parameters_are_written_by_value(path):
    weight = torch.nn.Parameter(torch.arange(12.0).view(3, 4))
    views = {"a": weight, "tied": weight, "t": weight.T, "row": weight[1], "one": weight[1:2, 2]}
    write_safetensors(path, views)
    assert_same(read_safetensors(path), views)


def test_tensors_can_be_written_back_to_the_file_they_came_from(tensors, path):
    write_safetensors(path, tensors)
    before = path.read_bytes()
    write_safetensors(path, dict(reversed(read_safetensors(path).items())))
    assert path.read_bytes() == before


@pytest.mark.parametrize("padding", range(4))
def test_tensors_are_aligned_even_if_the_file_is_not(path, padding):
    header = json.dumps({"w": entry()}).encode() + b" " * padding
    path.write_bytes(file_with(header, b"\x00\x00\x80\x3f"))
    weight = read_safetensors(path)["w"]
    assert weight.item() == 1 and weight.data_ptr() % 4 == 0


def test_a_type_that_cannot_be_stored_leaves_no_file(path):
    with pytest.raises(ValueError, match="complex64"):
        write_safetensors(path, {"w": torch.zeros(1, dtype=torch.complex64)})
    assert not path.exists()


DAMAGED = {
    "empty": b"",
    "pointer": b"version https://git-lfs.github.com/spec/v1\noid sha256:ab\n",
    "web page": b"<!doctype html><title>Sign in</title>",
    "huge header": (MAX_HEADER_BYTES + 1).to_bytes(8, "little") + b"{}",
    "half a header": file_with({"w": entry()})[:20],
    "half the data": file_with({"w": entry()}, b"12"),
    "extra data": file_with({"w": entry()}, b"123456"),
    "deep header": file_with(b'{"w":' + b"[" * 100_000),
    "overlap": file_with({"a": entry(), "b": entry()}, b"1234"),
    "wrong shape": file_with({"w": entry(shape=[2])}, b"1234"),
    "negative shape": file_with({"w": entry(shape=[-1, -1])}, b"1234"),
    "vast and empty": file_with({"w": entry([0, 2**70], [0, 0])}),
    "unknown type": file_with({"w": entry(dtype="F4")}, b"1234"),
}


@pytest.mark.parametrize("case", DAMAGED)
def test_a_damaged_file_is_named_with_the_remedy(path, case):
    path.write_bytes(DAMAGED[case])
    message = "cut off, corrupt or not a safetensors file; download .* again .*git lfs pull"
    with pytest.raises(ModelError, match=message) as refusal:
        read_safetensors(path)
    assert str(path) in str(refusal.value)


def test_fuzzed_files_are_refused_or_read_as_the_real_library_reads_them(tmp_path):
    generator = random.Random(0)
    junk = [None, True, -1, 0, 1, 2, 8, 2**63, 1.0, "", "I32", [], [0], [[1]], [0, 2**62, 4], {}]
    accepted = 0
    for number in range(1500):
        header = {"a": entry([2, 1], [0, 8]), "b": entry([0], [8, 8]), "c": entry([], [8, 12])}
        if number % 2:
            value = generator.choice([generator.choice(junk), generator.choices(junk, k=2)])
            header[generator.choice("abc")][generator.choice(list(entry()))] = value
        content = bytearray(file_with(header, bytes(range(12))))
        if not number % 2:
            at = generator.randrange(len(content))
            replacement = generator.choices(b'019-.,"[]{} \0\xff', k=generator.choice([0, 1, 1, 2]))
            content[at : at + generator.choice([0, 1, 1, 1, 500])] = replacement
        path = tmp_path / str(number)
        path.write_bytes(content)
        try:
            loaded = read_safetensors(path)
        except ValueError as error:
            assert str(error).startswith(f"{path}: ")
        else:
            assert_same(loaded, safetensors.torch.load(bytes(content)))
            accepted += 1
    assert 20 < accepted < 750
