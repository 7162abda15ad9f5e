"""What release e826ca5's ready models gave, and the runs that began from them."""

from pathlib import Path

import pytest

from tests import toy
from tests.released.conftest import EXPECTED, SECOND, assert_holds
from tests.released.outlines import keys, learnt, parsed
from tests.released.weights import seeded

# The names under which that release's weights ship today.
SAME_WEIGHTS = {"ready": "ready-1", "ready-tiny": "ready-tiny-1"}
WAS = EXPECTED[SECOND]


@pytest.fixture
def release(small_folder, e5_folder, tiny_folder):
    return SECOND


@pytest.mark.parametrize("name", WAS["ready"])
def test_its_weights_give_the_same_probabilities(cli, unpack, name):
    unpack()
    rows = parsed(cli("predict", "town.jsonl", "--model", SAME_WEIGHTS[name], *toy.FAST).out)
    assert_holds(rows, WAS["ready"][name], 1e-4)


@pytest.mark.parametrize("name", WAS["from_ready"])
def test_a_run_that_began_from_them_resumes_with_them(cli, unpack, name):
    unpack(folder := f"ready/{name}")
    cli("train", "--stage", "claim", "--out", folder, "--resume", *toy.FAST)
    rows = parsed(cli("predict", "town.jsonl", "--model", folder, *toy.FAST).out)
    found = {"losses": learnt(Path(folder), seeded)["losses"], "rows": rows}
    assert_holds(found, WAS["from_ready"][name], 1e-3)


@pytest.mark.parametrize("case", WAS["keys"], ids=lambda case: " ".join(case["command"][:4:3]))
def test_every_key_is_still_written_whatever_the_model(cli, unpack, case):
    unpack()
    assert set(case["keys"]) <= keys(parsed(cli(*case["command"]).out))
