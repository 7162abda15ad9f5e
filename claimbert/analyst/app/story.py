"""What the routes share: the database, its models' options, and the jobs that change it."""

from pathlib import Path
from typing import Any

from fastapi import Response

from claimbert.analyst.app.jobs import Jobs
from claimbert.analyst.digest.models import Options
from claimbert.analyst.pages.digest import as_shown
from claimbert.analyst.pages.page import as_json
from claimbert.analyst.store.listing import listing
from claimbert.analyst.store.marks import rumour_with
from claimbert.analyst.store.models import meaning_of
from claimbert.analyst.store.opening import opened
from claimbert.analyst.store.views import View
from data.records import Row


class Json(Response):
    media_type = "application/json"

    def render(self, content: Any) -> bytes:
        return as_json(content).encode()


class Story:
    def __init__(self, db: Path, options: Options) -> None:
        self.db, self.options, self.jobs = db, options, Jobs(db, options)

    def listed(self, view: View) -> Row:
        with opened(self.db) as database:
            return listing(database, view, meaning_of(database, self.options, view.q))

    def shown(self, view: View) -> Row:
        """With what the page draws besides."""
        found = self.listed(view)
        return found | {"claims": list(map(as_shown, found["claims"]))}

    def claim(self, key: str, brief: bool = False) -> Row:
        self.require(key)
        [claim] = self.shown(View(mark="any", taste=False, key=key, brief=brief))["claims"]
        return claim

    def require(self, key: str) -> None:
        with opened(self.db) as database:
            rumour_with(database, key)
