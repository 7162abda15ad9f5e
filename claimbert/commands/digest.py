"""Boil posts, captions or transcripts down to the rumours most worth checking, each listed once.

A rumour that is found is not thereby judged: it may be true or false.

examples:
  claimbert digest posts.csv --out digest.html
  claimbert digest march.jsonl april.jsonl --checked fact_checks.csv --top 50 --out digest.xlsx
  claimbert digest debate.txt --transcript --out digest.html
  claimbert digest today.csv --db story.db --out digest.html
"""

import argparse
import logging
import os
from numbers import Integral
from pathlib import Path
from typing import Any, Literal

from claimbert.analyst.pages.digest import check_digest_format, without_notes, write_digest
from claimbert.analyst.predicting.partial import Partial, saved_work
from claimbert.commands.file_flags import add_reading_arguments
from claimbert.commands.model_flags import add_checked_arguments, add_hardware_arguments, positive
from claimbert.output.files import check_output
from claimbert.output.no_trace import leaving_no_trace
from data.checked import read_checked
from data.errors import InputError
from data.options import READING_OPTIONS, Data, as_paths, columns_from, refuse_unknown

SORTS = ("score", "spread", "growth")

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    about = "files, folders, zips, or -; with --db, none"
    add("files", nargs="+", default=[], metavar="FILE", help=about).required = False
    formats = ".html, .xlsx, .csv or .json (default: print JSON)"
    add("--out", type=Path, metavar="FILE", help=formats)
    add("--top", type=positive, default=20, metavar="N", help="rumours to list (default: 20)")
    about = "by how worth checking, by number of posts, or by growth (default: score)"
    add("--sort", choices=SORTS, default="score", help=about)
    add("--exhaustive", action="store_true", help="read every post of a large file closely")
    add_checked_arguments(parser, required=False)
    add("--db", type=Path, metavar="FILE", help="a database to add the posts to, and to list")
    about = "take this addition out of --db; its JSON lists their numbers"
    add("--remove", type=positive, metavar="ADDITION", help=about)
    add("--notes", action="store_true", help="put your notes from --db into a page or a table")
    add("--rescore", action="store_true", help="score --db again; keys, marks and notes are kept")
    add("--model", default="", metavar="FOLDER", help="default: --db's, or one for the language")
    add("--topic", help="the topic of every row, for a model that was trained with topics")
    add_hardware_arguments(parser)
    add_reading_arguments(parser)


def run(args: argparse.Namespace) -> None:
    has_notes = check_digest_format(args.out) == ".json" or args.notes
    if args.out and args.db and args.out.resolve() == args.db.resolve():
        raise InputError(f"{args.out} is the database; write somewhere else")
    for path in [args.out, Path(f"{args.out}.partial")] if args.out else []:
        check_output(path, [*args.files, *filter(None, [args.model, args.checked, args.db])])

    names = ["model", "exhaustive", "rescore", "sort", "remove", "topic", "checked_text_column"]
    names += ["device", "precision"]
    options = {name: vars(args)[name] for name in (*names, *READING_OPTIONS)}
    with saved_work(args.out, strict=False) as partial:
        files = args.files or None
        document = make_digest(files, args.top, args.checked, args.db, partial=partial, **options)
        write_digest(document if has_notes else without_notes(document), args.out)
    if args.out:
        shown, found, posts = len(document["claims"]), document["found"], document["posts"]
        log.info("wrote %s: %d of %d rumours, in %d posts", args.out, shown, found, posts)


def make_digest(
    data: Data = None,
    top: int = 20,
    checked: Data = None,
    db: str | Path | None = None,
    *,
    model: str | Path = "",
    exhaustive: bool = False,
    rescore: bool = False,
    sort: Literal["score", "spread", "growth"] = "score",
    remove: int | None = None,
    topic: str | None = None,
    checked_text_column: str | None = None,
    device: str = "auto",
    precision: str = "auto",
    partial: Partial | None = None,
    **reading: Any,
) -> dict[str, Any]:
    """The digest that `claimbert digest` writes as JSON. The options are that command's flags.

    `data` is a path, a list of dicts or a DataFrame, or a list of these. `checked` is one of them.
    `partial` is where the command saves its progress.
    """
    from claimbert.analyst.digest.checks import as_check
    from claimbert.analyst.digest.models import Models, Options, choose
    from claimbert.analyst.digest.pipeline import digest_of
    from claimbert.analyst.digest.reading import read_exports, texts_in
    from claimbert.analyst.digest.scoring import Reader
    from claimbert.analyst.store.updating import Update, update_and_list
    from claimbert.analyst.store.views import View

    refuse_unknown(reading, (), "digest")
    if not (isinstance(top, Integral) and top > 0):
        raise InputError(f"a digest needs a whole number above 0 as top, not {top!r}")
    if sort not in SORTS:
        raise InputError(f"a digest is sorted by {', '.join(SORTS)}, and not by {sort!r}")
    if (rescore or remove) and not db:
        does = "--rescore scores a database again" if rescore else "--remove changes a database"
        raise InputError(f"{does}; name it with --db")
    options = Options(os.fspath(model), device, precision, topic, exhaustive)
    with leaving_no_trace():
        files = as_paths(data)
        if not (files or db):
            raise InputError("a digest needs some posts, or a --db that holds some")
        if db and not (files or Path(db).exists()):
            raise InputError(f"{db}: no such database; name a file of posts to begin one")
        lists = [
            (Path(path).name, [as_check(row) for row in read_checked(path, checked_text_column)])
            for path in as_paths(checked)
        ]
        exports = read_exports(files, columns_from(reading), options.topic_reader())
        if db:
            view = View(int(top), taste=False, sort=sort)
            return update_and_list(Path(db), Update(exports, lists, remove, rescore), options, view)
        models = Models(choose(options.model, texts_in(exports)), options)
        return digest_of(exports, lists, Reader(models, partial=partial), int(top), sort)
