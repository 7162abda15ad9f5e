"""The tour's examples run, and all that it and the architecture page name exists."""

import ast
import doctest
import pkgutil
import re
from pathlib import Path

import pytest
import torch

ROOT = Path(__file__).resolve().parent.parent
PACKAGES = ("bert", "tokenizer", "data", "claimbert")
PAGES = ("tour.md", "architecture.md")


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
    diagrams = "".join(re.findall(r"```text\n(.*?)```", text, re.DOTALL))
    prose = re.sub(r"```.*?```", "", text, flags=re.DOTALL)

    def exists(name):
        if "/" in name or name.endswith(".py"):
            return (ROOT / name).exists()
        return can_import(name) if name.split(".")[0] in PACKAGES else name in known

    names = [
        *(f"docs/{link}" for link in re.findall(r"\]\(([\w./-]+)[#)]", prose)),
        *re.findall(r"\w+(?:\.\w+)+", diagrams),
        *re.findall(r"`([\w./]+)(?:[(=][^`]*)?`", prose),
    ]
    return [name for name in names if not exists(name)]


def test_the_examples_print_what_the_tour_says(tiny_folder):
    tour = doctest.DocTestParser().get_doctest(read("tour.md"), {}, "tour", "docs/tour.md", 0)
    runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.NORMALIZE_WHITESPACE)
    report = []
    with torch.enable_grad():  # the tour turns gradients off, and this restores them afterwards
        result = runner.run(tour, out=report.append)
    assert result.attempted
    assert not result.failed, "".join(report)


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
