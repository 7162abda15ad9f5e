"""The routes that list claims, and that mark and correct them."""

import tempfile
from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Body, Depends, Response
from pydantic import BaseModel

from claimbert.analyst.app.jobs import Job
from claimbert.analyst.app.story import Json, Story
from claimbert.analyst.pages.digest import without_notes, write_digest
from claimbert.analyst.store import corrections, marks, removing
from claimbert.analyst.store.corrections import Selection
from claimbert.analyst.store.listing import circulating_checks
from claimbert.analyst.store.opening import opened
from claimbert.analyst.store.views import View

Viewed = Annotated[View, Depends()]


class Marking(BaseModel):
    mark: Literal["keep", "dismiss", "follow"] | None = None
    note: str | None = None


class Selected(BaseModel):
    """Posts of a claim: by their `id`, by their `number`, or by the text of their wording."""

    ids: list[str] = []
    numbers: list[int] = []
    wordings: list[str] = []

    def selection(self) -> Selection:
        return Selection(self.ids, self.numbers, self.wordings)


class Ruling(Selected):
    denies: bool | None


def claim_routes(story: Story) -> APIRouter:
    router, jobs = APIRouter(prefix="/api"), story.jobs

    @router.get("/claims")
    def list_claims(view: Viewed) -> Response:
        """The digest's JSON."""
        return Json(story.shown(view))

    @router.get("/circulating")
    def list_circulating() -> Response:
        """The published checks that posts repeat."""
        with opened(story.db) as database:
            return Json({"circulating": circulating_checks(database)})

    @router.get("/digest.{extension}")
    def download(
        extension: Literal["html", "xlsx", "csv", "json"], view: Viewed, notes: bool = False
    ) -> Response:
        """The file that `claimbert digest --out` writes. It has your `notes` only if you ask."""
        document = story.listed(view) if notes else without_notes(story.listed(view))
        with tempfile.TemporaryDirectory() as scratch:
            write_digest(document, path := Path(scratch, f"digest.{extension}"))
            saved = {"Content-Disposition": f"attachment; filename={path.name}"}
            return Response(path.read_bytes(), headers=saved, media_type="application/octet-stream")

    @router.put("/claims/{key}/mark")
    def mark_claim(key: str, changes: Marking, brief: bool = False) -> Response:
        """The claim, once the change is on the disk. A `mark` or `note` that is left out stays."""
        given = changes.model_dump(exclude_unset=True)
        if given.get("note", "") is None:
            del given["note"]
        with opened(story.db) as database:
            marks.change(database, key, **given)
        return Json(story.claim(key, brief))

    @router.put("/claims/{key}/title")
    def title_claim(
        key: str, title: Annotated[str | None, Body(embed=True, max_length=300)] = None
    ) -> Response:
        """The claim. A blank title takes it off."""
        with opened(story.db) as database:
            marks.change(database, key, title=" ".join((title or "").split()))
        return Json(story.claim(key))

    @router.post("/claims/{key}/read", status_code=202)
    def read_claim(key: str) -> Any:
        """A job that reads a claim closely, if its `is_settled` is false."""
        view = View(mark="any", taste=False, key=key)
        return jobs.start(Job("read", "This claim"), lambda editor: editor.settle_view(view))

    @router.post("/claims/{key}/merge", status_code=202)
    def merge_claim(key: str, into: Annotated[str, Body(embed=True)]) -> Any:
        """A job, whose result is the key of the merged claim."""
        story.require(key)
        story.require(into)
        job = Job("correction", "Merging")
        return jobs.start(job, lambda editor: corrections.merge(editor, key, into))

    @router.post("/claims/{key}/split", status_code=202)
    def split_claim(key: str, posts: Selected) -> Any:
        """A job, whose result is the key of the new claim that holds these posts."""
        story.require(key)
        job = Job("correction", "Taking posts out")
        return jobs.start(job, lambda editor: corrections.split(editor, key, posts.selection()))

    @router.post("/claims/{key}/denials", status_code=202)
    def rule_on_denials(key: str, ruling: Ruling) -> Any:
        """A job that records whether these posts deny the claim. Null leaves it to the model."""
        story.require(key)
        return jobs.start(
            Job("correction", "Recounting"),
            lambda editor: corrections.rule(editor, key, ruling.selection(), ruling.denies),
        )

    @router.post("/claims/{key}/remove", status_code=202)
    def remove_from_story(key: str, posts: Selected) -> Any:
        """A job that erases these posts from the story. Its result is their number."""
        story.require(key)
        return jobs.start(
            Job("removal", "The chosen posts"),
            lambda editor: removing.remove_selected(editor, key, posts.selection()),
        )

    @router.delete("/corrections/{id}", status_code=202)
    def undo_correction(id: int) -> Any:
        """A job that undoes a merger or a split: a claim's `correction`."""
        return jobs.start(Job("correction", "Undoing"), lambda editor: corrections.undo(editor, id))

    return router
