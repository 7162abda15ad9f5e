"""The routes that preview, add, list and remove posts and checks."""

import contextlib
from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Body, Depends, HTTPException, Response, UploadFile

from claimbert.analyst.app.jobs import Job
from claimbert.analyst.app.notices import listening, notice_of
from claimbert.analyst.app.story import Json, Story
from claimbert.analyst.app.uploads import Kind, columns_in, preview, received
from claimbert.analyst.digest.checks import as_check
from claimbert.analyst.digest.models import ENGLISH, MULTILINGUAL
from claimbert.analyst.digest.reading import Export, read_exports, shown_name, texts_in
from claimbert.analyst.store import adding, removing
from claimbert.analyst.store.additions import additions_in
from claimbert.analyst.store.editing import Editor
from claimbert.analyst.store.marks import NotFoundError
from claimbert.analyst.store.models import choice_for, choice_for_its_posts
from claimbert.analyst.store.opening import opened
from claimbert.analyst.store.speeches import transcript
from claimbert.models.text import plain
from data import Columns, starter
from data.checked import read_checked
from data.errors import InputError

Language = Literal["english", "many"]
_RUMOUR_MODELS = {"english": ENGLISH, "many": MULTILINGUAL}


def _valid(columns: Annotated[Columns, Depends()]) -> Columns:
    delimiter = "\t" if columns.delimiter == "tab" else columns.delimiter
    if delimiter is not None and (len(delimiter) != 1 or delimiter in '"\r\n'):
        raise InputError('the delimiter has to be one character, or "tab"')
    if columns.date_order not in (None, "dmy", "mdy", "ymd"):
        raise InputError("the order of dates has to be dmy, mdy or ymd")
    return replace(columns, delimiter=delimiter)


Reading = Annotated[Columns, Depends(_valid)]


@contextlib.contextmanager
def _reading(files: list[UploadFile], columns: Columns, job: Job) -> Iterator[list[str]]:
    """Their paths. The job gets any warnings, and a refusal lists the columns to choose from."""
    with received(files) as paths, listening(job.notices):
        job.name = ", ".join(dict.fromkeys(map(shown_name, paths)))
        try:
            yield paths
        except ValueError as error:
            notice = notice_of(error)
            detail = {"error": notice.message, "columns": columns_in(paths[0], columns)}
            raise HTTPException(422, detail | {"failure": asdict(notice)}) from None


def _add_demo(editor: Editor) -> int:
    checks = read_checked(str(starter.FOLDER / "town_checks.jsonl"))
    adding.add_checks(editor, "demo checks", list(map(as_check, checks)), is_demo=True)
    [town] = read_exports([str(starter.FOLDER / "town.jsonl")], Columns())
    return adding.add_posts(editor, [Export("demo posts", town.posts)], is_demo=True)


def addition_routes(story: Story) -> APIRouter:
    router, jobs = APIRouter(prefix="/api"), story.jobs

    def its_language() -> Language | None:
        """None until it has some posts."""
        with opened(story.db) as database:
            choice = choice_for_its_posts(database)
        if not choice:
            return None
        return "english" if choice.rumour_model == ENGLISH else "many"

    @router.post("/preview")
    def preview_files(file: list[UploadFile], columns: Reading, kind: Kind | None = None) -> Any:
        """How the files would be read. Nothing is added."""
        with received(file) as paths:
            shown = preview(paths, columns, kind)
        of_story = {"story_language": its_language(), "has_own_model": bool(story.options.model)}
        return Json(asdict(shown) | of_story)

    @router.post("/posts", status_code=202)
    def add_posts(
        file: list[UploadFile],
        columns: Reading,
        strict: bool = False,
        language: Language | None = None,
    ) -> Any:
        """A job, whose result is the number of new posts. `strict` refuses a file in doubt.

        Another `language` than the story's has all its posts read again, by that language's model.
        """
        job, options = Job("posts", ""), story.options
        if language and language != its_language() and not options.model:
            options = replace(options, model=_RUMOUR_MODELS[language])
        with _reading(file, columns, job) as paths:
            exports = read_exports(paths, columns)
            texts = texts_in(exports)
            if strict and (doubts := [each.message for each in job.notices if each.option]):
                raise InputError("\n".join(doubts))
            if not any(text.strip() for text in texts):
                raise InputError(f"{paths[0]} holds no text")
            with opened(story.db) as database:  # for its warning, if the model can't read them
                choice_for(database, options.model, texts)
        return jobs.start(job, lambda editor: adding.add_posts(editor, exports), texts, options)

    @router.post("/checked", status_code=202)
    def add_checks(file: UploadFile, text: str | None = None) -> Any:
        """A job that adds a list of fact-checks. `text` names its column of claims."""
        job = Job("checked", "")
        with _reading([file], Columns(), job) as [path]:
            name, checks = Path(path).name, list(map(as_check, read_checked(path, text)))
        return jobs.start(job, lambda editor: adding.add_checks(editor, name, checks))

    @router.post("/claims", status_code=202)
    def add_claim(text: Annotated[str, Body(embed=True, max_length=500)]) -> Any:
        """A job that follows a claim of your own. Its result is the claim's key."""
        if not plain(text):
            raise InputError("a claim needs some words")
        return jobs.start(Job("claims", text), lambda editor: adding.follow(editor, text.strip()))

    @router.post("/demo", status_code=202, include_in_schema=False)
    def add_demo() -> Any:
        return jobs.start(Job("posts", "The demo"), _add_demo)

    @router.get("/additions")
    def list_additions() -> Response:
        """Every file of posts, list of checks and typed claim that was added."""
        with opened(story.db) as database:
            return Json({"additions": additions_in(database)})

    @router.delete("/additions/{id}", status_code=202)
    def remove_addition(id: int) -> Any:
        """A job, whose result is the number of posts that went."""
        with opened(story.db) as database:
            addition = next((each for each in additions_in(database) if each["id"] == id), None)
        if not addition:
            raise NotFoundError(f"there is no addition {id}")
        job = Job("removal", ", ".join(addition["files"]) or "Your claim")
        return jobs.start(job, lambda editor: removing.remove_addition(editor, id))

    @router.get("/additions/{id}/transcript")
    def read_transcript(id: int) -> Response:
        """A speech's sentences in order, each with the key of any claim that it makes."""
        with opened(story.db) as database:
            return Json(transcript(database, id))

    @router.delete("/posts/{number}", status_code=202)
    def remove_post(number: int) -> Any:
        """A job that removes the post with that `number`."""
        job = Job("removal", "The post")
        return jobs.start(job, lambda editor: removing.remove_posts(editor, [number]))

    return router
