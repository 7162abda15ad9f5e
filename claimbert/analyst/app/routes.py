"""The app: its page, its guards and its routes, each a few lines over `claimbert.analyst.store`."""

import functools
from pathlib import Path
from typing import Annotated, Any

from fastapi import Body, Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse
from fastapi.security import HTTPBearer

from claimbert.analyst.app import guards
from claimbert.analyst.app.addition_routes import addition_routes
from claimbert.analyst.app.claim_routes import claim_routes
from claimbert.analyst.app.story import Json, Story
from claimbert.analyst.digest.models import ENGLISH, MULTILINGUAL, Options
from claimbert.analyst.pages.page import as_page, read
from claimbert.analyst.store.marks import NotFoundError
from claimbert.analyst.store.models import choice_for
from claimbert.analyst.store.opening import opened
from claimbert.models import languages
from claimbert.models.classifier import Classifier
from claimbert.models.detector import ClaimDetector
from claimbert.models.loader import TrainedModel
from data.errors import InputError

MOST_TEXTS = 1000  # to predict, in one request
_SCRIPTS = ["requests", "jobs", "list", "marks", "corrections", "adding", "views"]
# What `claimbert predict` would use for the language that a database's rumour model reads.
_CLAIM_MODELS = {ENGLISH: languages.ENGLISH, MULTILINGUAL: languages.MULTILINGUAL}


def make_app(db: Path, options: Options, token: str, host: str) -> FastAPI:
    story, bearer = Story(db, options), [Depends(HTTPBearer(auto_error=False))]  # only describes it
    app = FastAPI(title="claimbert", docs_url=None, redoc_url=None, dependencies=bearer)
    app.include_router(claim_routes(story))
    app.include_router(addition_routes(story))
    app.router.lifespan_context = story.jobs.lifespan

    @app.middleware("http")
    async def guard(request: Request, answer: Any) -> Response:
        response: Response
        try:
            if not (no := guards.refusal(request, token, host)):
                response = await answer(request)
            elif no.status == 401 and request.url.path == "/":
                response = HTMLResponse(read("wrong-address.html"), no.status)
            else:
                response = Json({"detail": no.reason}, no.status)
        except (InputError, UnicodeError, OverflowError) as error:
            response = Json({"detail": str(error)}, 404 if type(error) is NotFoundError else 422)
        except OSError as error:
            response = Json({"detail": str(error)}, 507)
        response.headers.update(guards.HEADERS)
        return response

    @app.exception_handler(RequestValidationError)
    def invalid(_: Request, error: RequestValidationError) -> Response:
        return Json({"detail": "; ".join(f"{e['loc']}: {e['msg']}" for e in error.errors())}, 422)

    @app.get("/", include_in_schema=False)
    def page() -> Response:
        content = {"db": db.name, "path": str(db.resolve()), "most": guards.MOST_UPLOADED}
        text = as_page("app", content, "claim", "brief", *(f"app-{each}" for each in _SCRIPTS))
        return HTMLResponse(text.replace("'none';", "'none'; connect-src 'self';", 1))

    @functools.lru_cache(1)
    def detector(name: str) -> ClaimDetector:
        saved = TrainedModel(name, "claim")
        return ClaimDetector(Classifier(saved, options.device, options.precision))

    @app.post("/api/predict")
    def predict(texts: Annotated[list[str], Body(embed=True, max_length=MOST_TEXTS)]) -> Response:
        """For each text, the row that `claimbert predict` writes."""
        with opened(db) as database:
            choice = choice_for(database, options.model, texts)
        name = choice.claim_model or options.model or _CLAIM_MODELS[choice.rumour_model]
        rows = zip(texts, detector(name).predict_rows(texts), strict=True)
        return Json({"predictions": [{"text": text} | row for text, row in rows]})

    @app.get("/api/jobs")
    def list_jobs() -> Response:
        """Those that are waiting or running."""
        jobs = [each for each in list(story.jobs.values()) if each.state in ("waiting", "running")]
        return Json({"jobs": [each.as_json() for each in jobs]})

    @app.get("/api/jobs/{id}")
    def get_job(id: str) -> Response:
        """Its `state` is waiting, running, done or failed."""
        if id not in story.jobs:
            raise NotFoundError("no such job")
        return Json(story.jobs[id].as_json())

    return app
