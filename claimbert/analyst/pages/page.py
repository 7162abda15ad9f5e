"""What both outputs share: the choice of format, the page around the data, and the writing."""

import json
import re
import sys
from collections.abc import Sequence
from importlib import resources
from pathlib import Path
from string import Template
from typing import Any

from claimbert.output.files import write_text
from claimbert.output.spellings import ALIKE, OPTIONAL_MARKS, TERM
from data.errors import InputError

_FILES = resources.files("claimbert.analyst.pages")
# JSON lets these stand, but they would drive a terminal, break a line or fail to encode.
_LEFT_RAW = re.compile("[\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def choose_format(path: Path | None, extensions: Sequence[str]) -> str:
    """The extension of `path`, if it is one of `extensions`. Standard output gets JSON."""
    extension = ".json" if path is None else path.suffix.lower()
    if extension not in extensions:
        choices = f"{', '.join(extensions[:-1])} or {extensions[-1]}"
        raise InputError(f"{path}: the name picks the format, so it has to end in {choices}")
    return extension


def as_json(value: Any, indent: int | None = None) -> str:
    text = json.dumps(value, ensure_ascii=False, allow_nan=False, indent=indent)
    return _LEFT_RAW.sub(lambda match: f"\\u{ord(match[0]):04x}", text) + "\n"


def read(file_name: str) -> str:
    return _FILES.joinpath(file_name).read_text(encoding="utf-8")


def as_page(name: str, content: Any, *shared: str) -> str:
    """One HTML file that holds `content`, and the shared and `name`'s own styles and scripts."""
    parts = ("page", *shared, name)
    styled = [part for part in parts if _FILES.joinpath(f"{part}.css").is_file()]
    return Template(read("page.html")).substitute(
        title=name.capitalize(),
        style="".join(read(f"{part}.css") for part in styled),
        body=read(f"{name}.html"),
        # With no "<" in the data, nothing that a post says can end the element that holds it.
        content=as_json(content).replace("<", "\\u003c"),
        spellings=json.dumps({"alike": ALIKE, "marks": OPTIONAL_MARKS, "term": TERM}),
        script="".join(read(f"{part}.js") for part in parts),
    )


def write_output(text: str, path: Path | None) -> None:
    if path is None:
        sys.stdout.write(text)
    else:
        write_text(path, text)
