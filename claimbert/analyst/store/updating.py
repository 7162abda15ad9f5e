"""What `claimbert digest --db` does: add, remove, and then list."""

import logging
from dataclasses import dataclass
from pathlib import Path

from claimbert.analyst.digest.models import Options
from claimbert.analyst.digest.reading import Export, texts_in
from claimbert.analyst.digest.records import CheckList
from claimbert.analyst.store.adding import add_checks, add_posts
from claimbert.analyst.store.additions import additions_in
from claimbert.analyst.store.editing import editing, unsettled
from claimbert.analyst.store.listing import listing
from claimbert.analyst.store.marks import NotFoundError
from claimbert.analyst.store.models import is_derived
from claimbert.analyst.store.opening import opened
from claimbert.analyst.store.removing import remove_addition
from claimbert.analyst.store.views import View
from data.records import Row

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Update:
    exports: list[Export]
    check_lists: list[CheckList]
    remove: int | None  # an addition
    rescore: bool


def update_and_list(path: Path, update: Update, options: Options, view: View) -> Row:
    """A listing that is ready to show runs no model."""
    with opened(path) as database:
        if update.remove:
            _require(update.remove, additions_in(database), path)
        is_changed = any(vars(update).values()) or options.model
        if is_changed or not is_derived(database) or unsettled(database, view):
            texts = texts_in(update.exports)
            with editing(database, options, texts, view.top, rescore=update.rescore) as editor:
                for name, checks in update.check_lists:
                    add_checks(editor, name, checks, replaces=update.remove)
                if update.exports:
                    new = add_posts(editor, update.exports, replaces=update.remove)
                    log.info("added %s new posts to %s", f"{new:,}", path)
                if update.remove:  # last, so that the posts that both hold keep their marks
                    gone = remove_addition(editor, update.remove)
                    log.info("removed addition %d, and %s posts", update.remove, f"{gone:,}")
                editor.settle_view(view)
        return listing(database, view) | {"additions": additions_in(database)}


def _require(number: int, additions: list[Row], path: Path) -> None:
    if all(each["id"] != number for each in additions):
        known = [f"{each['id']} ({', '.join(each['files']) or each['kind']})" for each in additions]
        raise NotFoundError(f"{path} has no addition {number}; it has {', '.join(known) or 'none'}")
