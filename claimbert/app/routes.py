"""The routes. Each is a few lines over the functions that `claimbert digest --db` calls."""

import re
import secrets
import tempfile
from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import Body, Depends, FastAPI, HTTPException, Request, Response, UploadFile
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse
from fastapi.security import HTTPBearer

from claimbert.app.jobs import Jobs, received
from claimbert.memory.copies import not_in_english, read_files
from claimbert.memory.listing import View, listing
from claimbert.memory.models import Models, record_for
from claimbert.memory.store import opened
from claimbert.models.detector import ClaimDetector
from claimbert.models.languages import foreign_share, ready_for
from claimbert.models.text import plain
from claimbert.pages.digest import as_shown, write_digest
from claimbert.pages.page import as_json, as_page
from claimbert.predicting.rows import Job
from data import Columns, starter
from data.checked import read_checked
from data.errors import InputError

MOST_UPLOADED, MOST_JSON, MOST_TEXTS = 200_000_000, 2_000_000, 1000  # bytes, bytes and texts
HEADERS = {"Cache-Control": "no-store", "X-Frame-Options": "DENY", "Referrer-Policy": "same-origin"}
Reading = Annotated[Columns, Depends()]
Viewed = Annotated[View, Depends()]
Mark = Annotated[Literal["keep", "dismiss", "follow"] | None, Body()]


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


def make_app(db: Path, scoring: Job, token: str, host: str) -> FastAPI:
    jobs, bearer = Jobs(db, scoring), [Depends(HTTPBearer(auto_error=False))]  # only describes it
    app = FastAPI(title="claimbert", docs_url=None, redoc_url=None, dependencies=bearer)
    app.router.lifespan_context = jobs.lifespan

    def listed(view: View) -> dict[str, Any]:
        with opened(db) as store:
            found = listing(store, view)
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
        demo = {path.name: path.read_text("utf-8") for path in starter.FOLDER.glob("town*")}
        text = as_page("app", {"db": db.name, "most": MOST_UPLOADED, "demo": demo}, "claim")
        return HTMLResponse(text.replace("'none';", "'none'; connect-src 'self';", 1))

    @app.post("/api/predict")
    def predict(texts: Annotated[list[str], Body(embed=True, max_length=MOST_TEXTS)]) -> Response:
        """For each text, the row that `claimbert predict` writes."""
        foreign = foreign_share(texts, ready_for(scoring.model))
        with opened(db) as store:
            record = record_for(store, scoring, foreign=foreign)
        detector = Models(record, scoring).scorer.detector
        rows = zip(texts, ClaimDetector(detector._classifier).predict_rows(texts), strict=True)
        return Json({"predictions": [{"text": text} | row for text, row in rows]})

    @app.post("/api/posts", status_code=202)
    def add_posts(file: list[UploadFile], columns: Reading, strict: bool = False) -> Any:
        """A job, whose result is the number of new posts. `strict` refuses a file in doubt."""
        with received(file, columns) as (paths, warnings):
            files = read_files(paths, columns, None)
            if strict and (doubts := [each for each in warnings() if " --" in each]):
                raise InputError("\n".join(doubts))
            if not any(row.post.text.strip() for _, rows in files for row in rows):
                raise InputError(f"{paths[0]} holds no text")
            foreign = not_in_english(files, scoring.model)
            with opened(db) as store:  # for its warning, if the store's model can't read them
                record_for(store, scoring, foreign=foreign)
        name = ", ".join(Path(path).name for path in paths)
        return jobs.start(name, warnings(), lambda addition: addition.posts(files), foreign)

    @app.post("/api/checked", status_code=202)
    def add_checks(file: UploadFile, text: str | None = None) -> Any:
        """A job that adds a list of fact-checks. `text` names its column of claims."""
        with received([file], Columns()) as ([path], warnings):
            name, checks = Path(path).name, read_checked(path, text)
        return jobs.start(name, warnings(), lambda addition: addition.checks({name: checks}))

    @app.post("/api/claims", status_code=202)
    def add_claim(text: Annotated[str, Body(embed=True, max_length=500)]) -> Any:
        """A job that follows a claim of your own. Its result is the claim's key."""
        if not plain(text):
            raise InputError("a claim needs some words")
        return jobs.start(text, [], lambda addition: addition.claim(text.strip()))

    @app.delete("/api/demo", status_code=202, include_in_schema=False)
    def drop_demo() -> Any:
        return jobs.start("The demo", [], lambda addition: addition.drop_demo())

    @app.get("/api/jobs/{id}")
    def get_job(id: str) -> Response:
        """Its `state` is waiting, running, done or failed."""
        return Json(dict(jobs[id])) if id in jobs else Json({"detail": "no such job"}, 404)

    @app.get("/api/claims")
    def list_claims(view: Viewed) -> Response:
        """The digest's JSON."""
        return Json(listed(view))

    @app.put("/api/claims/{key}/mark")
    def mark_claim(key: str, mark: Mark, note: Annotated[str | None, Body()] = None) -> Response:
        """The claim, once its mark is on the disk. Without a `note`, the old one stays."""
        with opened(db) as store:
            store.run("mark", mark, note, key)
        if not (claims := listed(View(mark="any", taste=False, key=key))["claims"]):
            raise HTTPException(404, f"no claim has the key {key!a}")
        return Json(claims[0])

    @app.get("/api/digest.{extension}")
    def download(extension: Literal["html", "xlsx", "csv", "json"], view: Viewed) -> Response:
        """The file that `claimbert digest --out` writes."""
        with tempfile.TemporaryDirectory() as scratch, opened(db) as store:
            write_digest(listing(store, view), path := Path(scratch, f"digest.{extension}"))
            saved = {"Content-Disposition": f"attachment; filename={path.name}"}
            return Response(path.read_bytes(), headers=saved, media_type="application/octet-stream")

    return app
