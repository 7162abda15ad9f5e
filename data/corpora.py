"""The public corpora of corpora.toml: what each is, whose, where it lives, how it is known."""

import re
import tomllib
from collections.abc import Iterable
from dataclasses import dataclass, field
from importlib import resources

# After Baker (2022), who gave doubtful posts, such as rhetorical questions, to "no claim".
DEFINITION = (
    "A claim is a statement put forward as true, which others might not believe. "
    "A post that only hints at one, or could be read either way, is not a claim."
)


@dataclass(frozen=True)
class Corpus:
    summary: str
    credit: str
    terms: str
    home: str
    meaning: str | None = None  # of its label "claim"
    url: str | None = None
    sha256: str | None = None
    rows: int | None = None  # checked where the hash is not known
    # Columns that it is known by. Names as common as these must be its `whole_header`.
    columns: str = ""
    whole_header: bool = False
    roles: dict[str, str] = field(default_factory=dict)  # columns whose names aren't usual ones


_TABLE = tomllib.loads(resources.files("data").joinpath("corpora.toml").read_text("utf-8"))
CORPORA = {name: Corpus(**entry) for name, entry in _TABLE.items()}
# Their 0 and 1 answer other questions than "is it a claim?".
OTHER_TASKS = ("checkthat-1a", "checkthat-spanish", "checkthat-1c", "checkthat-1d")


def meaning_of_claim(corpus: str | None) -> str | None:
    """What the label "claim" stands for in `corpus`, if that is known."""
    return CORPORA[corpus].meaning if corpus else None


def recognise(columns: Iterable[str], path: str = "") -> str | None:
    """The corpus that has these columns, if any. Only `path` tells CheckThat's tasks apart."""
    names = [column.lower() for column in columns]
    for name, corpus in CORPORA.items():
        known = corpus.columns.split()
        if known and (names == known if corpus.whole_header else set(known) <= set(names)):
            return _checkthat_named(path.lower()) if name == "checkthat" else name
    return None


def _checkthat_named(path: str) -> str:
    task = ["1b", *re.findall(r"(?<![a-z0-9])1[abcd](?![a-z0-9])", path)][-1]
    if task == "1b":
        is_english = not re.search("(arabic|bulgarian|dutch)_1b", path)
        return "checkthat" if is_english else "checkthat-multi"
    return "checkthat-spanish" if "spanish_1a" in path else f"checkthat-{task}"
