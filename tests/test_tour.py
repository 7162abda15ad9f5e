"""The tour's examples and exercises work, and all that it and the architecture page name exists."""

import ast
import doctest
import pkgutil
import re
import shlex
import types
from pathlib import Path

import pytest
import torch

from bert import model

ROOT = Path(__file__).resolve().parent.parent
PACKAGES = ("bert", "tokenizer", "data", "claimbert")
PAGES = ("tour.md", "graph-tour.md", "tokenizers.md", "exercises.md", "architecture.md")


def read(page):
    return (ROOT / "docs" / page).read_text(encoding="utf-8")


def names_in(node):
    """The functions, classes, parameters, variables and attributes that are defined in `node`."""
    names = set()
    for part in ast.walk(node):
        match part:
            case ast.FunctionDef(name=name) | ast.ClassDef(name=name) | ast.arg(arg=name):
                names.add(name)
            case ast.Name(id=name, ctx=ast.Store()) | ast.Attribute(attr=name, ctx=ast.Store()):
                names.add(name)
    return names


@pytest.fixture(scope="module")
def defined():
    """Every name in the source, both bare and as `Class.member`."""
    names = set(PACKAGES)
    for path in (path for package in PACKAGES for path in (ROOT / package).rglob("*.py")):
        tree = ast.parse(path.read_bytes())
        names |= names_in(tree)
        for each in tree.body:
            if isinstance(each, ast.ClassDef):
                names |= {f"{each.name}.{member}" for member in names_in(each)}
    return names


def can_import(name):
    try:
        pkgutil.resolve_name(name)
    except (ImportError, AttributeError):
        return False
    return True


def missing(text, defined):
    """The files and names in a page's links, diagrams and code spans that don't exist."""
    examples = doctest.DocTestParser().get_examples(text)
    known = defined | names_in(ast.parse("".join(example.source for example in examples)))
    diagrams = "".join(blocks("text", text))
    prose = re.sub(r"```.*?```", "", text, flags=re.DOTALL)

    def exists(name):
        if "/" in name or name.endswith(".py"):
            return (ROOT / name).exists()
        return (
            can_import(name) if name.split(".")[0] in (*PACKAGES, "benchmarks") else name in known
        )

    names = [
        *(f"docs/{link}" for link in re.findall(r"\]\(([\w./-]+)[#)]", prose)),
        *re.findall(r"\w+(?:\.\w+)+", diagrams),
        *re.findall(r"`([\w./]+)(?:[(=][^`]*)?`", prose),
    ]
    return [name for name in names if not exists(name)]


@pytest.mark.parametrize("page", PAGES[:3])
def test_the_examples_print_what_the_tour_says(tiny_folder, multi_folder, page):
    tour = doctest.DocTestParser().get_doctest(read(page), {}, "tour", f"docs/{page}", 0)
    runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.NORMALIZE_WHITESPACE)
    report = []
    with torch.enable_grad():  # the tour turns gradients off, and this restores them afterwards
        result = runner.run(tour, out=report.append)
    assert result.attempted
    assert not result.failed, "".join(report)


def blocks(language, text):
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


UNEDITED, *EXERCISES = re.split(
    r"\n\*\*\d\. ", read("exercises.md").partition("## Six to break")[2]
)


def edit_the_model(diff, monkeypatch):
    """Give each function that is loaded from bert/model.py the code of its edited self."""
    lines = diff.splitlines(keepends=True)
    old, new = ("".join(line[1:] for line in lines if line[0] == sign) for sign in "-+")
    source = Path(model.__file__).read_text(encoding="utf-8")
    assert source.count(old) == 1
    exec(source.replace(old, new), edited := {"__name__": model.__name__})
    for name, part in edited.items():
        loaded = getattr(model, name)
        if isinstance(part, type) and part is not loaded and hasattr(part, "forward"):
            part, loaded = part.forward, loaded.forward
        if isinstance(part, types.FunctionType) and part is not loaded:
            monkeypatch.setattr(loaded, "__code__", part.__code__)


def words_of(line):
    parts = re.split(r"([+-]?\d\.\d+)", line)  # words and numbers, in turn
    return [float(part) if index % 2 else part for index, part in enumerate(parts)]


def prints_what_is_shown(cli, exercise):
    """To within the last digit, which can differ between processors."""
    [session], found = blocks("console", exercise), []
    for line in session.splitlines():
        if line.startswith("$ claimbert "):
            printed = list(map(words_of, cli(*shlex.split(line)[2:]).out.splitlines()))
        else:
            found.append(pytest.approx(words_of(line), abs=0.0015) in printed)
    return found and all(found)


def test_the_exercises_start_from_what_is_shown(tiny_folder, cli):
    assert prints_what_is_shown(cli, UNEDITED)


@pytest.mark.parametrize("number", range(1, 7))
def test_each_exercise_needs_its_edit_to_print_what_is_shown(tiny_folder, cli, monkeypatch, number):
    exercise = EXERCISES[number - 1]
    assert not prints_what_is_shown(cli, exercise)
    edit_the_model(*blocks("diff", exercise), monkeypatch)
    assert prints_what_is_shown(cli, exercise)


@pytest.mark.parametrize("page", PAGES)
def test_every_file_and_function_named_exists(page, defined):
    assert missing(read(page), defined) == []


@pytest.mark.parametrize(
    "text",
    [
        "see `bert/gone.py`",
        "see [a page](gone.md)",
        "see `bert.model.gone`",
        "see `no_such_function(run)`",
        "see `Pooler.spell`",
        "```text\nids -> bert.model.Gone\n```",
    ],
)
def test_a_stale_name_is_noticed(text, defined):
    assert len(missing(text, defined)) == 1
