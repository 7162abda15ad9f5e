"""Runs that began from a ready model that no longer ships.

The runs are those that release e826ca5 stored, less their checkpoints, which are large. To make
one, a test carries a run on with a stand-in for the model, and then takes the stand-in away.
"""

import json
import shutil
from dataclasses import asdict, replace
from pathlib import Path

import pytest

from bert.checkpoint import write_safetensors
from claimbert.models import loader
from claimbert.models.folder import INFO
from claimbert.training.old_runs import RetiredModel
from tests import toy
from tests.claimbert.test_runs import at_step, ctrl_c
from tests.released.conftest import SECOND
from tests.released.weights import seeded

RUNS = [("init", "ready-1"), ("init-tiny", "ready-tiny-1"), ("teacher", "ready-1")]


@pytest.fixture
def release(small_folder, tiny_folder, tmp_path, monkeypatch):
    monkeypatch.setenv("CLAIMBERT_CACHE", str(tmp_path / "cache"))
    return SECOND


def resuming(folder):
    return ["train", "--stage", "claim", "--out", folder, "--resume", *toy.FAST]


def write_stand_in(name, monkeypatch):
    """An adapter that passes for that model, with weights that its base doesn't have."""
    model, folder = RetiredModel(name, weights_are_needed=True), Path(name)
    width = model.config.hidden_size
    adapter = {
        "classifier.weight": seeded("", 3 * width).view(3, width),
        "classifier.bias": seeded("", 3),
        "bert.encoder.layer.0.output.dense.bias": seeded("", width),
    }
    folder.mkdir()
    write_safetensors(folder / "adapter.safetensors", adapter)
    info = asdict(replace(model.info, checksums=model.checksums))
    (folder / INFO).write_text(json.dumps({"format_version": 2, **info}))
    real = loader.checksums
    monkeypatch.setattr(
        loader, "checksums", lambda each: model.checksums if each == folder else real(each)
    )


@pytest.mark.parametrize("run, model", RUNS)
def test_a_stopped_run_resumes_without_the_model(cli, unpack, monkeypatch, run, model):
    unpack(folder := f"ready/{run}")
    write_stand_in(model, monkeypatch)
    cli(*resuming(unbroken := shutil.copytree(folder, "unbroken")))
    with at_step(2, ctrl_c):
        cli(*resuming(folder), status=130)
    shutil.rmtree(model)

    assert "resuming at step 2" in cli(*resuming(folder)).err
    assert toy.same_weights(Path(folder), Path(unbroken))
    assert "already finished" in cli(*resuming(folder)).err
    assert '"prediction"' in cli("predict", "--model", folder, "--text", "Rents doubled.").out


@pytest.mark.parametrize("run, model", RUNS)
def test_one_that_needs_its_weights_says_how_to_go_on(cli, unpack, run, model):
    unpack(folder := f"ready/{run}")
    said = cli(*resuming(folder), status=2).err
    assert f"needs the weights of {model}" in said and "--overwrite" in said
    assert Path(folder, "checkpoint/run.json").exists()
