"""Which models a database uses. Its scores and vectors mean nothing to any others."""

import functools
import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import regex

from claimbert import ready
from claimbert.analyst.digest.models import Choice, Models, Options, choose
from claimbert.analyst.store.database import Database
from claimbert.models.rumour_model import Floats
from claimbert.models.text import plain

log = logging.getLogger(__name__)


def stored_choice(database: Database) -> Choice | None:
    rows = database.rows("SELECT rumour_model, claim_model FROM models")
    return Choice(*rows[0]) if rows else None


def choice_for_its_posts(database: Database) -> Choice | None:
    """None if it has no posts yet. A typed claim settles no language."""
    has_posts = database.cell("SELECT 1 FROM posts WHERE copies LIMIT 1")
    return stored_choice(database) if has_posts else None


def is_derived(database: Database) -> bool:
    """False between a migration and the rebuilding that follows it."""
    return not database.cell("SELECT count(*) FROM models WHERE fingerprint IS NULL")


def choice_for(database: Database, named: str, texts: Sequence[str]) -> Choice:
    """The models that are `named`, else the database's own. Its first posts choose the language."""
    stored = stored_choice(database)
    if stored and texts and not choice_for_its_posts(database):
        return choose(named or stored.claim_model or "", texts)
    own = stored and stored.claim_model
    is_gone = own and own not in ready.ALL and not Path(own).exists()
    if stored and is_gone and not is_derived(database):
        log.warning("%s was scored with %s, which is gone; using the default", database.path, own)
        stored = replace(stored, claim_model=None)
    return choose(named, texts, stored)


def models_for(database: Database, options: Options, texts: Sequence[str]) -> Models:
    choice = choice_for(database, options.model, texts)
    return _loaded(choice, replace(options, model=""), choice.fingerprint())


def meaning_of(database: Database, options: Options, search: str) -> Floats | None:
    """The vector of a search. One for a phrase in quotation marks, or for a link, has none."""
    choice, text = stored_choice(database), plain(search)
    if not (choice and regex.search(r"\p{L}{2}", text)) or regex.search('["“”„«»/]', search):
        return None
    fingerprint = database.cell("SELECT fingerprint FROM models")
    return _loaded(choice, replace(options, model=""), fingerprint).read([text]).vectors[0]


@functools.lru_cache(1)
def _loaded(choice: Choice, options: Options, fingerprint: str) -> Models:
    """The app loads them once, and not for each upload."""
    return Models(choice, options)


def needs_rebuilding(database: Database, models: Models) -> bool:
    fingerprint = database.cell("SELECT fingerprint FROM models")
    return (stored_choice(database), fingerprint) != (models.choice, models.choice.fingerprint())
