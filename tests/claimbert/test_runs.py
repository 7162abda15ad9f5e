"""Runs survive: stops, kills, failed writes, mistakes, and several processes."""

import contextlib
import ctypes
import itertools
import os
import random
import shutil
import signal
import socket
import sys
import time
from pathlib import Path

import pytest
import torch

from claimbert import ClaimDetector
from claimbert.models import folder
from claimbert.output.files import locked
from claimbert.stages import mlm
from claimbert.training import launch, loop, output
from claimbert.training.world import joined
from tests import toy
from tests.claimbert.test_arguments import conversations, write_comments

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
needs_torchrun = pytest.mark.skipif(
    sys.platform == "win32", reason="torchrun needs libuv, which torch for Windows lacks"
)
not_under_wine = pytest.mark.skipif(
    sys.platform == "win32" and hasattr(ctypes.CDLL("ntdll"), "wine_get_version"),
    reason="under Wine, torch's own all_reduce never returns",
)
LONG = ["--epochs", 40, "--checkpoint-minutes", 0]
TORCHRUN = ["-m", "torch.distributed.run", "--nproc-per-node", "2", "--master-addr", "127.0.0.1"]


@pytest.fixture
def claim(toy_folder, posts_file, tmp_path):
    return lambda *more: toy.train_arguments(
        "claim", toy_folder, posts_file, tmp_path / "run", *more
    )


@pytest.fixture(scope="module")
def unbroken(toy_folder, posts_file, tmp_path_factory):
    return toy.train(
        "claim", toy_folder, posts_file, tmp_path_factory.mktemp("unbroken"), "--epochs", 40
    )


@pytest.fixture
def data_for(tmp_path, posts_file):
    def write(stage):
        if stage == "graph":
            return write_comments(tmp_path / "comments.jsonl", 33, 0, attacks=False)
        return (
            posts_file
            if stage == "claim"
            else toy.write_jsonl(tmp_path / "t.jsonl", conversations(21, 0))
        )

    return write


@contextlib.contextmanager
def at_step(number, action):
    """Do something just before the process's `number`th step of learning."""
    real, calls = loop.train_step, []

    def step(*arguments):
        calls.append(1)
        if len(calls) == number:
            action()
        return real(*arguments)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(loop, "train_step", step)
        yield


def ctrl_c():
    signal.raise_signal(signal.SIGINT)


def wait_for_a_new_checkpoint(process, out):
    def stamp():
        path = out / "checkpoint" / "claim.pt"
        return path.stat().st_mtime_ns if path.exists() else None

    before, deadline = stamp(), time.monotonic() + 200
    while stamp() == before:
        assert process.poll() is None and time.monotonic() < deadline, toy.finish(process)
        time.sleep(0.005)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return str(server.getsockname()[1])


@pytest.mark.parametrize(
    "stage, recipe, step",
    [
        *((stage, "default", 4) for stage in ("claim", "mlm", "nsp", "graph", "stance")),
        ("claim", "default", 9),  # an epoch's last step
        ("mlm", "paper", 5),
        ("graph", "paper", 14),  # in the second phase
    ],
)
def test_resuming_gives_the_same_weights(cli, toy_folder, data_for, tmp_path, stage, recipe, step):
    more, data = ["--recipe", recipe, "--max-steps", 11], data_for(stage)
    whole = toy.train(stage, toy_folder, data, tmp_path / "whole", *more)
    with at_step(step, ctrl_c):
        stopped = cli(
            *toy.train_arguments(stage, toy_folder, data, tmp_path / "run", *more), status=130
        )
    assert "--resume" in stopped.err
    resumed = cli(
        "train", "--stage", stage, "--out", tmp_path / "run", "--resume", "--device", "cpu"
    )
    assert "resuming at step" in resumed.err
    assert toy.same_weights(whole, tmp_path / "run")
    assert not (tmp_path / "run" / "checkpoint").exists()


@pytest.mark.parametrize(
    "stage, recipe",
    [("claim", "default"), ("stance", "default"), ("graph", "default"), ("graph", "paper")],
)
def test_a_run_resumes_without_the_folder_that_it_began_from(
    cli, claim_model, data_for, tmp_path, stage, recipe
):
    more, data = ["--recipe", recipe, "--max-steps", 6], data_for(stage)
    init, out = shutil.copytree(claim_model, tmp_path / "init"), tmp_path / "run"
    whole = toy.train(stage, init, data, tmp_path / "whole", *more)
    with at_step(3, ctrl_c):
        cli(*toy.train_arguments(stage, init, data, out, *more), status=130)
    shutil.rmtree(init)
    cli("train", "--stage", stage, "--out", out, "--resume", "--device", "cpu")
    assert toy.same_weights(whole, out)


def test_pretraining_needs_that_folder_for_its_figures(cli, toy_folder, data_for, tmp_path):
    init, out = shutil.copytree(toy_folder, tmp_path / "init"), tmp_path / "run"
    with at_step(3, ctrl_c):
        cli(*toy.train_arguments("mlm", init, data_for("mlm"), out), status=130)
    shutil.rmtree(init)
    said = cli("train", "--stage", "mlm", "--out", out, "--resume", status=2).err
    assert f"{init}: no such folder" in said


@posix_only
def test_kills_at_random_moments_lose_nothing(cli, claim, claim_model, unbroken, tmp_path):
    out, pauses = shutil.copytree(claim_model, tmp_path / "run"), random.Random(0)
    for number, status in ((signal.SIGKILL, -9), (signal.SIGTERM, 130), (signal.SIGKILL, -9)):
        process = toy.start(claim(*LONG, "--overwrite", "--resume"))
        wait_for_a_new_checkpoint(process, out)
        time.sleep(pauses.uniform(0, 0.3))
        process.send_signal(number)
        toy.finish(process, status)
        assert toy.same_weights(out, claim_model)  # the earlier model is whole until the end
    cli(*claim("--resume", "--checkpoint-minutes", 5))
    assert toy.same_weights(out, unbroken)
    logged = [
        e["step"]
        for e in toy.read_jsonl((out / "metrics.jsonl").read_text())
        if e["split"] == "val"
    ]
    assert logged == sorted(set(logged)) and len(logged) == 40


@posix_only
def test_a_write_that_fails_leaves_the_last_checkpoint(cli, claim, tmp_path):
    import resource

    cli(*claim("--epochs", 4, "--out", tmp_path / "unbroken"))
    with at_step(15, ctrl_c):
        cli(*claim("--epochs", 4), status=130)
    saved = (tmp_path / "run/checkpoint/claim.pt").read_bytes()
    limit = (len(saved) // 2,) * 2
    process = toy.start(
        claim("--resume"), preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, limit)
    )
    errors = toy.finish(process, 1)
    assert "claim.pt: File too large" in errors and "Traceback" not in errors
    assert (tmp_path / "run/checkpoint/claim.pt").read_bytes() == saved
    cli(*claim("--resume"))
    assert toy.same_weights(tmp_path / "run", tmp_path / "unbroken")


@pytest.mark.parametrize("moved", [0, 2])
def test_a_kill_while_a_model_is_replaced_never_mixes_two(claim_model, unbroken, tmp_path, moved):
    out = shutil.copytree(claim_model, tmp_path / "run")
    names = [
        "config.json",
        "model.safetensors",
        "vocab.txt",
        "tokenizer_config.json",
        "claimbert.json",
    ]
    (out / folder._FINISHED).mkdir()
    for index, name in enumerate(names):
        shutil.copy(unbroken / name, out if index < moved else out / folder._FINISHED)
    ClaimDetector.load(out)
    assert toy.same_weights(out, unbroken) and toy.about(out) == toy.about(unbroken)


def test_resuming_with_other_data_or_settings_is_refused(cli, claim, tmp_path):
    with at_step(3, ctrl_c):
        cli(*claim(), status=130)
    assert "--lr was 0.003 and is now 0.1" in cli(*claim("--resume", "--lr", 0.1), status=2).err
    other = toy.write_jsonl(tmp_path / "other.jsonl", toy.posts(seed=9))
    assert "the data" in cli(*claim("--resume", "--data", other), status=2).err
    assert "unfinished run" in cli(*claim(), status=2).err
    assert (
        "has not finished"
        in cli("predict", "--model", tmp_path / "run", "--text", "a", status=2).err
    )
    cli(*claim("--resume"))
    assert "already finished" in cli(*claim("--resume")).err
    assert "--overwrite" in cli(*claim(), status=2).err


@pytest.mark.parametrize("damage", [lambda b: b[:9000], lambda b: b[:90000] + b"junk" + b[90004:]])
def test_a_damaged_checkpoint_is_named(cli, claim, tmp_path, damage):
    with at_step(3, ctrl_c):
        cli(*claim(), status=130)
    path = tmp_path / "run/checkpoint/claim.pt"
    path.write_bytes(damage(path.read_bytes()))
    assert "claim.pt is cut off or corrupt" in cli(*claim("--resume"), status=2).err


def test_two_runs_cannot_share_a_folder(cli, claim, tmp_path):
    (tmp_path / "run").mkdir()
    with locked(tmp_path / "run" / ".lock", ""):
        assert "another run is using" in cli(*claim("--overwrite"), status=2).err


def test_mistakes_surface_before_training(cli, claim, toy_folder, posts_file, tmp_path):
    def rows(name, **changes):
        return toy.write_jsonl(tmp_path / name, [row | changes for row in toy.posts(20)])

    (tmp_path / "notes").mkdir()
    (tmp_path / "notes" / "README.md").write_text("mine")
    mistakes = {
        "two classes": ["--data", rows("one.jsonl", label="claim")],
        "no labelled training rows": ["--data", rows("held.jsonl", split="test")],
        "has no labelled rows": ["--val", rows("blank.jsonl", label="")],
        "the 64 positions": ["--max-length", 65],
        "--epochs must be above 0": ["--epochs", 0],
        "can't write": ["--out", tmp_path / "notes" / "README.md" / "run"],
        "README.md of its own": ["--out", tmp_path / "notes"],
        "overlaps the input": ["--out", toy_folder, "--overwrite"],
        "no device 'tpu'": ["--device", "tpu"],
        "is for --stage mlm": ["--whole-words"],
    }
    for message, more in mistakes.items():
        errors = cli(*claim(*more), status=2).err
        assert message in errors and "training on" not in errors
    cli(*claim("--max-steps", 1))  # none of them left anything in the way


def test_a_loss_that_is_not_finite_stops_the_run(cli, claim, tmp_path):
    assert "lower --lr" in cli(*claim("--lr", "1e30"), status=1).err
    assert not (tmp_path / "run" / "model.safetensors").exists()


def test_running_out_of_memory_gives_advice(cli, claim):
    with at_step(1, lambda: torch.empty(2**60, dtype=torch.uint8)):
        assert "--accumulate" in cli(*claim(), status=1).err


def assert_close(one, other):
    found, expected = toy.weights(one), toy.weights(other)
    # The softmax ignores a key's bias, so its gradient is rounding noise, which Adam magnifies.
    names = [name for name in expected if not name.endswith("key.bias")]
    torch.testing.assert_close(
        *({n: w[n] for n in names} for w in (found, expected)), atol=3e-4, rtol=0
    )


def start_ranks(arguments):
    """Two processes that are started by hand, as on Windows."""
    shared = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": free_port(), "WORLD_SIZE": "2"}
    environment = {**os.environ, **shared, "OMP_NUM_THREADS": "1"}
    return [toy.start(arguments, env={**environment, "RANK": rank}) for rank in "01"]


@not_under_wine
@pytest.mark.parametrize("stage", [pytest.param("claim", marks=needs_torchrun), "nsp", "graph"])
def test_two_ranks_with_accumulation_reach_one_processs_weights(
    toy_folder, data_for, tmp_path, stage
):
    # 144 training posts in batches of 13 leave a last batch of one, so one rank has nothing.
    more, data = (
        ["--dropout", 0, "--epochs", 1, "--batch-size", 13, "--lr", "1e-3"],
        data_for(stage),
    )
    one = toy.train(stage, toy_folder, data, tmp_path / "one", *more)
    arguments = toy.train_arguments(
        stage, toy_folder, data, tmp_path / "two", *more, "--accumulate", 2
    )
    if stage == "claim":
        toy.finish(toy.start(arguments, [*TORCHRUN, "--master-port", free_port()]))
    else:
        list(map(toy.finish, start_ranks(arguments)))
    assert_close(one, tmp_path / "two")
    first, second = (toy.about(each)["training"]["validation"] for each in (one, tmp_path / "two"))
    assert first == pytest.approx(second, abs=1e-3)


@posix_only
def test_one_rank_killed_does_not_hang_and_the_run_resumes(claim, tmp_path):
    first, second = start_ranks(claim("--epochs", 12, "--checkpoint-minutes", 0))
    wait_for_a_new_checkpoint(first, tmp_path / "run")
    second.kill()
    toy.finish(second, -9)
    assert "another process of this run has stopped" in toy.finish(first, 1)
    errors = list(map(toy.finish, start_ranks(claim("--resume", "--checkpoint-minutes", 5))))
    assert "resuming at step" in errors[0]
    assert toy.about(tmp_path / "run")["training"]["validation"]["accuracy"] > 0.9


@pytest.mark.parametrize(
    "device, has_nccl, backend",
    [("cuda", True, "nccl"), ("cuda", False, "gloo"), ("cpu", True, "gloo")],
)
def test_processes_join_over_gloo_unless_gpus_have_nccl(monkeypatch, device, has_nccl, backend):
    def join(chosen, **options):
        raise SystemExit(chosen)

    monkeypatch.setenv("WORLD_SIZE", "2")
    monkeypatch.setattr(torch.cuda, "set_device", lambda device: None)
    monkeypatch.setattr(torch.distributed, "is_nccl_available", lambda: has_nccl)
    monkeypatch.setattr(torch.distributed, "init_process_group", join)
    with pytest.raises(SystemExit, match=backend), joined(torch.device(device)):
        pass


@needs_torchrun
def test_predict_under_torchrun_writes_each_row_once(claim_model, tmp_path):
    rows = [{"id": str(n), **row} for n, row in enumerate(toy.posts(11))]
    data = toy.write_jsonl(tmp_path / "rows.jsonl", rows)
    arguments = [
        "predict",
        "--model",
        claim_model,
        data,
        "--out",
        tmp_path / "out.jsonl",
        *toy.FAST,
    ]
    toy.finish(toy.start(arguments, [*TORCHRUN, "--master-port", free_port()]))
    parts = [toy.read_jsonl(Path(tmp_path, f"out.part{n}-of-2.jsonl").read_text()) for n in (1, 2)]
    assert sorted(int(row["id"]) for part in parts for row in part) == list(range(11))


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
@pytest.mark.parametrize("precision", ["bf16", "fp16"])
@pytest.mark.parametrize("stage", ["claim", "nsp", "graph"])
def test_a_gpu_learns_with_no_host_sync_in_the_step(
    toy_folder, data_for, tmp_path, monkeypatch, stage, precision
):
    real, steps = loop.train_step, itertools.count()

    def strict(*arguments):
        torch.cuda.set_sync_debug_mode("error" if next(steps) else "default")  # step 0 allocates
        try:
            return real(*arguments)
        finally:
            torch.cuda.set_sync_debug_mode("default")

    monkeypatch.setattr(loop, "train_step", strict)
    more = ["--device", "cuda", "--precision", precision, "--epochs", 10]
    model = toy.train(stage, toy_folder, data_for(stage), tmp_path / "model", *more)
    logged = toy.read_jsonl((model / "metrics.jsonl").read_text())
    losses = [entry["loss"] for entry in logged if entry["split"] == "train"]
    assert losses[-1] < 0.85 * losses[0]


def test_the_advice_on_memory_continues_the_same_run(cli, claim, posts_file, tmp_path):
    with at_step(1, lambda: torch.empty(2**60, dtype=torch.uint8)):
        cli(*claim("--max-steps", 2), status=1)
    again = ["train", "--stage", "claim", "--resume", "--accumulate", 4, "--out"]
    cli(*again, tmp_path / "run")
    assert toy.about(tmp_path / "run")["training"]["settings"]["data"] == [str(posts_file)]
    assert "no run to resume" in cli(*again, tmp_path / "typo", status=2).err


def test_a_failed_overwrite_destroys_nothing(cli, claim, claim_model, tmp_path):
    out = shutil.copytree(claim_model, tmp_path / "run")
    with at_step(3, ctrl_c):
        cli(*claim("--overwrite", "--epochs", 1), status=130)
    cli(*claim("--overwrite", "--data", tmp_path / "typo.csv"), status=2)
    assert (out / "metrics.jsonl").read_text() == (claim_model / "metrics.jsonl").read_text()
    assert "resuming at step 3" in cli(*claim("--resume")).err
    assert toy.read_jsonl((out / "metrics.jsonl").read_text())[-1]["epoch"] == 1


def test_a_model_that_diverges_in_its_last_step_is_not_saved(cli, claim):
    assert "lower --lr" in cli(*claim("--lr", "1e30", "--max-steps", 1), status=1).err


def test_a_folder_with_a_config_of_its_own_is_never_overwritten(cli, claim, tmp_path):
    (tmp_path / "run").mkdir()
    (tmp_path / "run" / "config.json").write_text("{}")
    assert "config.json of its own" in cli(*claim("--overwrite"), status=2).err


def test_the_next_command_keeps_the_reading_flags(cli, toy_folder, posts_file, tmp_path):
    more = ["--text-column", "label"]
    errors = cli(*toy.train_arguments("vocab", toy_folder, posts_file, tmp_path, *more)).err
    assert "--text-column label" in errors.splitlines()[-1]


def test_a_folder_named_like_a_model_is_not_taken_for_an_input(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "small").mkdir()
    launch.check_folder(tmp_path / "small" / "claim", {"init": "small"})
    (tmp_path / "small" / "config.json").touch()
    with pytest.raises(ValueError, match="overlaps the input"):
        launch.check_folder(tmp_path / "small" / "claim", {"init": "small"})


def test_an_overwrite_stopped_while_reading_is_not_taken_for_finished(
    cli, toy_folder, posts_file, tmp_path, monkeypatch
):
    command = toy.train_arguments("mlm", toy_folder, posts_file, tmp_path, "--max-steps", 1)
    cli(*command)
    with monkeypatch.context() as patch:
        patch.setattr(mlm, "read_corpus", toy.interrupt)
        cli(*command, "--overwrite", status=130)
    assert "start it again, with --overwrite" in cli(*command, "--resume", status=2).err
    cli(*command, "--overwrite")
    assert "already finished" in cli(*command, "--resume").err


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("stage", ["mlm", "nsp"])
def test_nothing_that_is_deleted_is_still_mapped(toy_folder, tmp_path, monkeypatch, stage):
    """Windows refuses to delete a file that is memory-mapped."""
    real, checked = shutil.rmtree, []

    def rmtree(path, **options):
        checked.append(path)
        assert str(path) not in Path("/proc/self/maps").read_text()
        real(path, **options)

    monkeypatch.setattr(output.shutil, "rmtree", rmtree)
    (data := tmp_path / "a.txt").write_text("".join(f"Rent {n}. Fuel {n}.\n" for n in range(30)))
    toy.train(stage, toy_folder, data, tmp_path / "m", "--max-steps", 1)
    assert checked[-1] == tmp_path / "m" / "checkpoint"
