"""The layout's rules, and the product as it is when installed."""

import ast
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from claimbert.cli import COMMANDS, main
from claimbert.models import devices
from tests.toy import FAST, ROOT

OURS = {"bert", "tokenizer", "data", "claimbert"}
HELPS = [*COMMANDS, "collect user", "collect replies"]
ALLOWED = {
    "bert": {"bert", "torch", "numpy", "huggingface_hub", "safetensors"},
    "tokenizer": {"tokenizer", "emoji", "regex", "huggingface_hub"},
    "data": {
        *("data", "requests", "urllib3", "filelock", "charset_normalizer", "regex", "tqdm"),
        *("openpyxl", "webvtt", "trafilatura", "pypdf", "docx", "pyarrow", "dateutil", "lxml"),
    },
    "claimbert": OURS
    | {
        "torch",
        "numpy",
        "tqdm",
        "regex",
        "filelock",
        "matplotlib",
        "openpyxl",
        "dateutil",
        "fastapi",
        "pydantic",
        "uvicorn",
    },
}


@pytest.mark.parametrize("package", ALLOWED)
def test_each_package_imports_only_what_it_may(package):
    for path in (ROOT / package).rglob("*.py"):
        source, imported = path.read_text(encoding="utf-8"), set()
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Import):
                imported |= {alias.name.split(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                imported.add(node.module.split(".")[0])
        assert imported - sys.stdlib_module_names <= ALLOWED[package], path
        assert "MultiheadAttention" not in source and "nn.Transformer" not in source


# A part of claimbert may import the parts after it in its own wing, and the base.
TOP = ["__main__", "cli", "commands"]
READERS_WING = ["stages", "training", "evaluation"]
ANALYSTS_WING = [
    f"analyst.{part}"
    for part in ("app", "store", "digest", "labelling", "collecting", "predicting", "pages")
]
BASE = ["arguments", "models", "ready", "output"]


def imports_of(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def may_import(part):
    """The part itself, and all that lies below it."""
    chains = [[*TOP, *wing, *BASE] for wing in (READERS_WING, ANALYSTS_WING)]
    return {lower for chain in chains if part in chain for lower in chain[chain.index(part) :]}


def part_of(module):
    parts = may_import("__main__")
    (part,) = (part for part in parts if f"{module}.".startswith(f"claimbert.{part}."))
    return part


def test_imports_run_one_way_and_none_is_dynamic():
    fronts = {ROOT / "claimbert/__init__.py", ROOT / "claimbert/analyst/__init__.py"}
    for path in (ROOT / "claimbert").rglob("*.py"):
        assert "import_module" not in path.read_text(encoding="utf-8"), path
        if path not in fronts:
            own = part_of(".".join(path.relative_to(ROOT).with_suffix("").parts))
            for name in imports_of(path):
                if name.startswith("claimbert.") and name != "claimbert.__version__":
                    assert part_of(name) in may_import(own), (path, name)


@pytest.mark.parametrize("command", HELPS)
def test_help_has_an_example(command, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([*command.split(), "--help"])
    assert f"  claimbert {command} " in capsys.readouterr().out


def test_no_help_imports_torch_or_the_hubs_client():
    program = """import contextlib, runpy, sys
for command in sys.argv[1:]:
    sys.argv[1:] = [*command.split(), "--help"]
    with contextlib.suppress(SystemExit):
        runpy.run_module("claimbert", run_name="__main__")
assert not {"torch", "huggingface_hub.file_download"} & sys.modules.keys()"""
    result = python(ROOT, ROOT, "-c", program, *HELPS)
    assert result.returncode == 0, result.stderr
    assert result.stdout.count("usage: ") == len(HELPS)


def test_auto_precision_is_fp32_on_a_cpu_without_bf16(monkeypatch):
    monkeypatch.setattr(devices, "has_bf16", lambda: False)
    assert devices.choose_precision("auto", devices.choose_device("cpu")) == "fp32"


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A copy of the project, with a wheel in `whole` and an editable one in `editable`."""
    source = tmp_path_factory.mktemp("source")
    skip = shutil.ignore_patterns(".*", "runs", "build", "*.egg-info", "__pycache__", "venv")
    shutil.copytree(ROOT, source, ignore=skip, dirs_exist_ok=True)
    for call in ("build_wheel('whole')", "build_editable('editable')"):
        build = f"from setuptools import build_meta; build_meta.{call}"
        subprocess.run([sys.executable, "-c", build], cwd=source, check=True, capture_output=True)
    return source


def install(folder):
    """Unpack the wheel in `folder`, as pip would."""
    zipfile.ZipFile(next(folder.glob("*.whl"))).extractall(folder / "site")
    return folder / "site"


@pytest.fixture(scope="module")
def installed(source):
    return install(source / "whole")


def python(installed, folder, *arguments):
    environment = {**os.environ, "PYTHONPATH": str(installed)}
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


def test_the_wheel_holds_the_four_packages_and_their_files(installed):
    assert {path.name for path in installed.iterdir() if "dist-info" not in path.name} == OURS
    for package in OURS:
        for path in (ROOT / package).rglob("*.*"):
            assert "__pycache__" in path.parts or (installed / path.relative_to(ROOT)).exists()


def test_it_works_beside_a_users_own_data_module(installed, toy_folder, tmp_path):
    (tmp_path / "data.py").write_text("raise SystemExit('this is not ours')")
    (tmp_path / "tokenizer").mkdir()
    train = ["train", "--stage", "claim", "--init", toy_folder, "--max-steps", 1, *FAST]
    for command in (train, ["predict", "--text", "rent rose"]):
        result = python(installed, tmp_path, "-m", "claimbert", *command)
        assert result.returncode == 0, result.stderr
    assert '"prediction"' in result.stdout
    errors = python(installed, tmp_path, "-c", "import claimbert").stderr
    assert "data.py hides claimbert's own package 'data'" in errors


@pytest.mark.parametrize("kind", ["whole", "editable"])
def test_it_imports_beside_folders_named_like_our_packages(source, tmp_path, kind):
    for name in OURS:
        (tmp_path / name).mkdir()
        (tmp_path / name / "posts.csv").write_text("text\nrent rose\n")
    program = (
        "import site, sys; site.addsitedir(sys.argv[1]); import claimbert as c; print(c.__file__)"
    )
    # -S leaves out the install that is running these tests.
    result = python("", tmp_path, "-S", "-c", program, install(source / kind))
    assert result.returncode == 0, result.stderr
    assert Path(result.stdout.strip()).is_relative_to(source)
