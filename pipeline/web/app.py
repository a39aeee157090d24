"""The routes."""

import asyncio
from collections.abc import Callable, Sequence
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Depends, FastAPI, Query, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse
from fastapi.security import HTTPBearer
from fastapi_offline import FastAPIOffline

from ..errors import CoherenceError, InputError, UsageError
from ..explain.page import editor
from ..runtime.release import VERSION
from ..scoring.inputs import Item, distinct
from . import documents, schemas
from .batching import Queue, Work, portions
from .guard import Guard
from .replies import Refusal, Reply
from .views import Views

_ABOUT = (
    "Measure and explain how well a text hangs together. Each reply has the rows that the command prints."
)
_PATIENCE_SECONDS = 0.5


async def _done(request: Request, queue: Queue, work: Work, items: Sequence[Item] = ()) -> list[Any]:
    answer = asyncio.wrap_future(queue.submit(work, items))
    try:
        while not (await asyncio.wait([answer], timeout=_PATIENCE_SECONDS))[0]:
            if await request.is_disconnected():
                raise Refusal(408, "The client left.")
        return answer.result()
    finally:
        answer.cancel()


async def _rows(request: Request, queue: Queue, work: Work, items: Sequence[Item]) -> Reply:
    rows: list[object] = []
    for portion in portions(distinct(items)):
        if await request.is_disconnected():
            break
        rows += (row for found in await _done(request, queue, work, portion) for row in found)
    return Reply({"rows": rows})


async def _read(
    request: Request, queue: Queue, views: Views, records: list[Any], corpus: str = documents.CORPUS
) -> list[Item]:
    """Not in the event loop, which would answer nobody meanwhile."""
    return await _done(request, queue, lambda _: documents.of_records(records, views.reading, corpus))


async def _alone(request: Request, queue: Queue, make: Callable[[], object]) -> Reply:
    return Reply((await _done(request, queue, lambda _: [make()]))[0])


def _commands(views: Views, queue: Queue) -> APIRouter:
    router = APIRouter(prefix="/v1", responses=schemas.REFUSALS)

    @router.post("/score", response_model=schemas.Scores)
    async def score(body: schemas.ToScore, request: Request) -> Reply:
        """A row for each document, in order."""
        # No two partials are equal, so documents that are to be stored share no batch, where ids could clash.
        work = partial(views.scores, store=True) if body.store else views.scores
        items = await _read(request, queue, views, body.documents, body.corpus)
        return await _rows(request, queue, work, items)

    @router.post("/explain", response_model=schemas.Explanations)
    async def explain(body: schemas.Documents, request: Request) -> Reply:
        """A row for each sentence, and one for each record that failed."""
        items = await _read(request, queue, views, body.documents)
        return await _rows(request, queue, views.explanations, items)

    @router.post("/compare", response_model=schemas.Comparisons)
    async def compare(body: schemas.ToCompare, request: Request) -> Reply:
        """With `by`, a row for each system. Without it, one row for two drafts of a text."""
        items = await _read(request, queue, views, body.documents)
        if body.by is not None:
            return await _alone(request, queue, partial(views.systems, items, body.by, body.pair_by))
        if len(items) != 2 or body.pair_by is not None:
            raise Refusal(
                422, "Give two drafts of one text, or `by`: the field that names each document's system."
            )
        return await _alone(request, queue, partial(views.drafts, *items))

    return router


def _page(views: Views, queue: Queue) -> APIRouter:
    router, html = APIRouter(include_in_schema=False), editor()

    @router.get("/")
    async def page() -> HTMLResponse:
        # The rest of the policy is in the page. This part works only as a header.
        return HTMLResponse(html, headers={"Content-Security-Policy": "frame-ancestors 'none'"})

    @router.post("/page/check")
    async def check(body: schemas.Draft, request: Request) -> Reply:
        return await _alone(request, queue, partial(views.draft, body.text, body.markdown))

    @router.post("/page/open")
    async def open_file(name: Annotated[str, Query(max_length=1_000)], request: Request) -> Reply:
        return await _alone(request, queue, partial(documents.editable, name, await request.body()))

    return router


async def _misshapen(_: Request, error: RequestValidationError) -> Reply:
    """In one line. FastAPI's own reply would echo the input, which may be huge or not JSON at all."""
    first = error.errors()[0]
    if first["type"] == "too_long":
        return Refusal(
            413, f"A request takes at most {schemas.MOST_DOCUMENTS:,} documents. Split it."
        ).reply()
    if first["type"] == "json_invalid":
        cause = f"The body is not valid JSON ({first['ctx']['error']}: character {first['loc'][-1] + 1})"
    else:
        cause = f"{'.'.join(map(str, first['loc'][1:]))[:100] or 'The body'}: {first['msg']}"
    form = '{"documents": [{"id": "a", "text": "..."}]}'
    return Refusal(422, f"{cause}. Send {form} with Content-Type: application/json.").reply()


async def _failed(_: Request, error: CoherenceError) -> Reply:
    return Refusal(422 if isinstance(error, InputError | UsageError) else 503, str(error)).reply()


def application(views: Views, queue: Queue, token: str | None) -> FastAPI:
    app: FastAPI = FastAPIOffline(
        title="Coherence",
        version=VERSION,
        description=_ABOUT,
        redoc_url=None,
        swagger_ui_parameters={"validatorUrl": None, "tryItOutEnabled": True},
        exception_handlers={RequestValidationError: _misshapen, CoherenceError: _failed},
    )
    app.add_middleware(Guard, token=token)
    # The guard checks the token. This only describes it.
    described = [Depends(HTTPBearer(auto_error=False))] if token else []
    app.include_router(_commands(views, queue), dependencies=described)
    app.include_router(_page(views, queue))
    refusals: dict[int | str, Any] = {
        403: schemas.REFUSALS[403],
        503: {"model": schemas.Refused, "description": "Not ready."},
    }

    @app.get("/healthz", response_model=schemas.Health, responses=refusals)
    async def health() -> Reply:
        """200 once the parser, the model and the facts are loaded."""
        if not queue.ready:
            raise Refusal(503, "The service is starting or stopping.")
        return Reply({"status": "ok"})

    return app
