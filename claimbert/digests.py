"""`claimbert.make_digest`: the digest of some files, or of a store to which they are added."""

import logging
import os
from numbers import Integral
from pathlib import Path
from typing import Any

from claimbert.api import Data, as_paths, columns_from, leaving_no_trace, refuse_unknown
from claimbert.digest.building import digest
from claimbert.memory.adding import adding
from claimbert.memory.copies import not_in_english, read_files
from claimbert.memory.listing import View, listing
from claimbert.memory.store import opened
from claimbert.predicting.rows import Job
from data.checked import read_checked
from data.errors import InputError

log = logging.getLogger(__name__)


def make_digest(
    data: Data = None,
    top: int = 20,
    checked: Data = None,
    db: str | Path | None = None,
    *,
    model: str | Path = "",
    exhaustive: bool = False,
    rescore: bool = False,
    topic: str | None = None,
    checked_text_column: str | None = None,
    device: str = "auto",
    precision: str = "auto",
    **reading: Any,
) -> dict[str, Any]:
    """The digest that `claimbert digest` writes as JSON. The options are that command's flags.

    `data` is a path, a list of dicts or a DataFrame, or a list of these. `checked` is one of them.
    """
    refuse_unknown(reading, (), "digest")
    if not (isinstance(top, Integral) and top > 0):
        raise InputError(f"a digest needs a whole number above 0 as top, not {top!r}")
    job = Job(os.fspath(model), device, precision, topic, None, sentences=True, each_grade=True)
    with leaving_no_trace():
        files, lists, columns = as_paths(data), as_paths(checked), columns_from(reading)
        if not db:
            return digest(files, columns, job, None, lists, checked_text_column, top, exhaustive)
        if not (files or Path(db).exists()):
            raise InputError(f"{db}: no such database; name a file of posts to begin one")
        checks = {Path(name).name: read_checked(name, checked_text_column) for name in lists}
        posts = read_files(files, columns, topic)
        with opened(Path(db)) as store:
            if files or checks or rescore or model:
                foreign = not_in_english(posts, job.model)
                with adding(store, job, rescore=rescore, foreign=foreign) as addition:
                    log.info("added %s new posts to %s", f"{addition.posts(posts):,}", db)
                    addition.checks(checks)
            return listing(store, View(int(top), taste=False))
