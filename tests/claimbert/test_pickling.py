"""A loaded model can be pickled after use, as joblib and multiprocessing do."""

import pickle
import shutil

import pytest
import torch

from bert.precision import has_onednn
from claimbert import ArgumentMiner, ClaimDetector, Embedder

TEXTS = ["Fix the lift, because it broke twice.", "rent rose in town"]


@pytest.mark.parametrize("precision", ["fp32", "bf16", "int8"])
def test_a_detector_needs_no_folder_afterwards(claim_model, tmp_path, precision):
    if precision == "int8" and not has_onednn(torch.device("cpu")):
        pytest.skip("needs x86")
    folder = shutil.copytree(claim_model, tmp_path / "model")
    detector = ClaimDetector.load(folder, device="cpu", precision=precision)
    expected, pickled = detector.predict(TEXTS), pickle.dumps(detector)
    del detector
    shutil.rmtree(folder)
    assert pickle.loads(pickled).predict(TEXTS) == expected


def test_a_miner(small_folder):
    miner = ArgumentMiner.load()
    expected = miner.mine(TEXTS)
    assert pickle.loads(pickle.dumps(miner)).mine(TEXTS) == expected


def test_an_embedder(small_folder):
    embedder = Embedder.load()
    expected = embedder.embed(TEXTS)
    assert (pickle.loads(pickle.dumps(embedder)).embed(TEXTS) == expected).all()
