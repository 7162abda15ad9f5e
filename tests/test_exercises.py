"""Each exercise's tests fail on the code as it ships, and pass once its solution is applied."""

import os
import re
import shutil
import subprocess
import sys

import pytest

from tests.toy import ROOT

PARTS = ("bert", "tokenizer", "data", "claimbert", "exercises")


def outcomes(folder, temporary):
    """PASSED, FAILED or ERROR for each of the exercises' tests."""
    command = [sys.executable, "-m", "pytest", "-rA", "--tb=short", "--basetemp", temporary]
    environment = {**os.environ, "PYTHONPATH": str(folder), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    result = subprocess.run(
        [*command, "exercises"], cwd=folder, env=environment, capture_output=True, text=True
    )
    found = re.findall(r"^(PASSED|FAILED|ERROR) exercises", result.stdout, re.MULTILINE)
    return found, result.stdout


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_the_exercises_fail_until_they_are_done(tiny_folder, tmp_path):
    copy = tmp_path / "copy"
    for part in PARTS:
        shutil.copytree(ROOT / part, copy / part)
    (copy / "tests").mkdir()
    shutil.copy(ROOT / "tests/toy.py", copy / "tests")
    shutil.copy(ROOT / "setup.cfg", copy)
    before, output = outcomes(copy, tmp_path / "before")
    assert set(before) == {"FAILED"}, output

    solutions = sorted((copy / "exercises/solutions").glob("*.patch"))
    assert len(solutions) == len(list((copy / "exercises").glob("test_*.py"))) == 3
    subprocess.run(["git", "init", "--quiet"], cwd=copy, check=True)  # whatever lies above it
    subprocess.run(["git", "apply", *solutions], cwd=copy, check=True)
    after, output = outcomes(copy, tmp_path / "after")
    assert after == ["PASSED"] * len(before), output
