"""A loaded model can be pickled after use, as joblib and multiprocessing do."""

import multiprocessing
import pickle
import shutil
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest
import torch

from bert.precision import has_onednn
from claimbert import ArgumentMiner, ClaimComparer, ClaimDetector, Embedder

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


@pytest.fixture(scope="module")
def worker():
    threads = torch.get_num_threads()  # their number can change the order of a sum
    spawn = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, spawn, torch.set_num_threads, (threads,)) as pool:
        yield pool


def assert_agrees(worker, method, inputs):
    """The method takes its object along, first unused and then used."""
    unused, expected = worker.submit(method, inputs).result(), method(inputs)
    assert np.all(unused == expected)
    assert np.all(worker.submit(method, inputs).result() == expected)


@pytest.mark.parametrize("precision", ["fp32", "bf16", "int8"])
def test_a_detector_in_a_spawned_worker(claim_model, worker, precision):
    if precision == "int8" and not has_onednn(torch.device("cpu")):
        pytest.skip("needs x86")
    assert_agrees(
        worker, ClaimDetector.load(claim_model, device="cpu", precision=precision).predict, TEXTS
    )


def test_a_miner(small_folder, worker):
    assert_agrees(worker, ArgumentMiner.load(device="cpu").mine, TEXTS)


def test_an_embedder(small_folder, worker):
    assert_agrees(worker, Embedder.load(device="cpu").embed, TEXTS)


def test_a_comparer(small_folder, e5_folder, worker):
    pairs = [TEXTS, ("rent rose in town", "rents went up in town")]
    assert_agrees(worker, ClaimComparer.load(device="cpu").compare, pairs)


def test_the_multilingual_detector(multi_folder, worker):
    assert_agrees(worker, ClaimDetector.load("ready-multi", device="cpu").predict, TEXTS)
