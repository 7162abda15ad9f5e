"""The routes. Each is a few lines over the functions that `claimbert digest --db` calls."""

import functools
import re
import secrets
import tempfile
from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import Body, Depends, FastAPI, HTTPException, Request, Response, UploadFile
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse
from fastapi.security import HTTPBearer
from pydantic import BaseModel

from claimbert.app.jobs import Jobs, received
from claimbert.digest.checks import as_check
from claimbert.digest.models import ENGLISH, MULTILINGUAL, Options
from claimbert.digest.reading import Export, read_exports, texts_in
from claimbert.models import languages
from claimbert.models.classifier import Classifier
from claimbert.models.detector import ClaimDetector
from claimbert.models.loader import TrainedModel
from claimbert.models.text import plain
from claimbert.pages.digest import as_shown, write_digest
from claimbert.pages.page import as_json, as_page
from claimbert.store import marks
from claimbert.store.adding import Editor
from claimbert.store.listing import View, listing
from claimbert.store.models import choice_for
from claimbert.store.opening import opened
from data import Columns, starter
from data.checked import read_checked
from data.errors import InputError

MOST_UPLOADED, MOST_JSON, MOST_TEXTS = 200_000_000, 2_000_000, 1000  # bytes, bytes and texts
HEADERS = {"Cache-Control": "no-store", "X-Frame-Options": "DENY", "Referrer-Policy": "same-origin"}
Reading = Annotated[Columns, Depends()]
Viewed = Annotated[View, Depends()]
# What `claimbert predict` would use for the language that a database's rumour model reads.
_CLAIM_MODELS = {ENGLISH: languages.ENGLISH, MULTILINGUAL: languages.MULTILINGUAL}


class Marking(BaseModel):
    mark: Literal["keep", "dismiss", "follow"] | None = None
    note: str | None = None


class Json(Response):
    media_type = "application/json"

    def render(self, content: Any) -> bytes:
        return as_json(content).encode()


def refusal(request: Request, token: str, listening: str) -> tuple[int, str] | None:
    """What every request has to show before its body is read."""
    headers = request.headers
    name = (host := headers.get("host", "")).partition(":")[0].lower()
    # Another site's name can be pointed at this computer. A bare address can't.
    is_address = listening == "0.0.0.0" and re.fullmatch(r"[\d.]+", name)
    if not (is_address or name in ("localhost", "127.0.0.1", listening.lower())):
        return 403, "this server does not answer to that Host; open the address that it printed"
    if headers.get("origin", f"http://{host}") != f"http://{host}":
        return 403, "this server does not answer pages from another Origin"
    given = headers.get("authorization", "").removeprefix("Bearer ")
    if not secrets.compare_digest(ascii(given or request.query_params.get("token")), ascii(token)):
        return 401, "the token is missing or old; open the address that the app last printed"
    if "transfer-encoding" in headers:
        return 411, "send the request whole, with a Content-Length"
    most = MOST_UPLOADED if request.url.path in ("/api/posts", "/api/checked") else MOST_JSON
    is_large = int(headers.get("content-length", 0)) > most
    return (413, f"the limit is {most // 10**6} MB a request; send less") if is_large else None


def _add_demo(editor: Editor) -> int:
    checks = read_checked(str(starter.FOLDER / "town_checks.jsonl"))
    editor.add_checks("demo checks", list(map(as_check, checks)), is_demo=True)
    [town] = read_exports([str(starter.FOLDER / "town.jsonl")], Columns())
    return editor.add_posts([Export("demo posts", town.posts)], is_demo=True)


def make_app(db: Path, options: Options, token: str, host: str) -> FastAPI:
    jobs, bearer = Jobs(db, options), [Depends(HTTPBearer(auto_error=False))]  # only describes it
    app = FastAPI(title="claimbert", docs_url=None, redoc_url=None, dependencies=bearer)
    app.router.lifespan_context = jobs.lifespan

    @functools.lru_cache(1)
    def detector(name: str) -> ClaimDetector:
        saved = TrainedModel(name, "claim")
        return ClaimDetector(Classifier(saved, options.device, options.precision))

    def listed(view: View) -> dict[str, Any]:
        with opened(db) as database:
            found = listing(database, view)
        return found | {"claims": list(map(as_shown, found["claims"]))} if view.brief else found

    @app.middleware("http")
    async def guard(request: Request, answer: Any) -> Response:
        try:
            no = refusal(request, token, host)
            response = Json({"detail": no[1]}, no[0]) if no else await answer(request)
        except (InputError, UnicodeError, OverflowError, OSError) as error:
            response = Json({"detail": str(error)}, 507 if isinstance(error, OSError) else 422)
        response.headers.update(HEADERS)
        return response

    @app.exception_handler(RequestValidationError)
    def invalid(_: Request, error: RequestValidationError) -> Response:
        return Json({"detail": "; ".join(f"{e['loc']}: {e['msg']}" for e in error.errors())}, 422)

    @app.get("/", include_in_schema=False)
    def page() -> Response:
        text = as_page("app", {"db": db.name, "most": MOST_UPLOADED}, "claim")
        return HTMLResponse(text.replace("'none';", "'none'; connect-src 'self';", 1))

    @app.post("/api/predict")
    def predict(texts: Annotated[list[str], Body(embed=True, max_length=MOST_TEXTS)]) -> Response:
        """For each text, the row that `claimbert predict` writes."""
        with opened(db) as database:
            choice = choice_for(database, options.model, texts)
        name = choice.claim_model or options.model or _CLAIM_MODELS[choice.rumour_model]
        rows = zip(texts, detector(name).predict_rows(texts), strict=True)
        return Json({"predictions": [{"text": text} | row for text, row in rows]})

    @app.post("/api/posts", status_code=202)
    def add_posts(file: list[UploadFile], columns: Reading, strict: bool = False) -> Any:
        """A job, whose result is the number of new posts. `strict` refuses a file in doubt."""
        with received(file, columns) as (paths, warnings):
            exports = read_exports(paths, columns)
            texts = texts_in(exports)
            if strict and (doubts := [each for each in warnings() if " --" in each]):
                raise InputError("\n".join(doubts))
            if not any(text.strip() for text in texts):
                raise InputError(f"{paths[0]} holds no text")
            with opened(db) as database:  # for its warning, if the model can't read them
                choice_for(database, options.model, texts)
        name = ", ".join(Path(path).name for path in paths)
        return jobs.start(name, warnings(), lambda editor: editor.add_posts(exports), texts)

    @app.post("/api/checked", status_code=202)
    def add_checks(file: UploadFile, text: str | None = None) -> Any:
        """A job that adds a list of fact-checks. `text` names its column of claims."""
        with received([file], Columns()) as ([path], warnings):
            name, checks = Path(path).name, list(map(as_check, read_checked(path, text)))
        return jobs.start(name, warnings(), lambda editor: editor.add_checks(name, checks))

    @app.post("/api/claims", status_code=202)
    def add_claim(text: Annotated[str, Body(embed=True, max_length=500)]) -> Any:
        """A job that follows a claim of your own. Its result is the claim's key."""
        if not plain(text):
            raise InputError("a claim needs some words")
        return jobs.start(text, [], lambda editor: editor.follow(text.strip()))

    @app.post("/api/claims/{key}/read", status_code=202)
    def read_claim(key: str) -> Any:
        """A job that reads a claim closely, if its `is_settled` is false."""
        view = View(mark="any", taste=False, key=key)
        return jobs.start("This claim", [], lambda editor: editor.settle_view(view))

    @app.post("/api/demo", status_code=202, include_in_schema=False)
    def add_demo() -> Any:
        return jobs.start("The demo", [], _add_demo)

    @app.delete("/api/demo", status_code=202, include_in_schema=False)
    def remove_demo() -> Any:
        return jobs.start("The demo", [], Editor.remove_demo)

    @app.get("/api/jobs/{id}")
    def get_job(id: str) -> Response:
        """Its `state` is waiting, running, done or failed."""
        return Json(dict(jobs[id])) if id in jobs else Json({"detail": "no such job"}, 404)

    @app.get("/api/claims")
    def list_claims(view: Viewed) -> Response:
        """The digest's JSON."""
        return Json(listed(view))

    @app.put("/api/claims/{key}/mark")
    def mark_claim(key: str, changes: Marking) -> Response:
        """The claim, once the change is on the disk. A `mark` or `note` that is left out stays."""
        given = changes.model_dump(exclude_unset=True)
        if given.get("note", "") is None:
            del given["note"]
        with opened(db) as database:
            marks.change(database, key, **given)
        if not (claims := listed(View(mark="any", taste=False, key=key))["claims"]):
            raise HTTPException(404, f"no claim has the key {key!a}")
        return Json(claims[0])

    @app.get("/api/digest.{extension}")
    def download(extension: Literal["html", "xlsx", "csv", "json"], view: Viewed) -> Response:
        """The file that `claimbert digest --out` writes."""
        with tempfile.TemporaryDirectory() as scratch, opened(db) as database:
            write_digest(listing(database, view), path := Path(scratch, f"digest.{extension}"))
            saved = {"Content-Disposition": f"attachment; filename={path.name}"}
            return Response(path.read_bytes(), headers=saved, media_type="application/octet-stream")

    return app
