"""The HTTP API: its requests and replies, from which the OpenAPI schema is made, and its routes."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, fields
from functools import partial
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.security import HTTPBearer
from fastapi_offline import FastAPIOffline
from pydantic import BaseModel, ConfigDict, Field, create_model

from ..compare.results import Revision, System
from ..compare.run import compare_drafts, compare_systems
from ..errors import CoherenceError, InputError, UsageError
from ..explain.results import ExplainedSentence
from ..explain.run import explain_batch
from ..readers import ReadOptions, Unreadable
from ..readers.passage import Row
from ..readers.records import Origin, to_passages
from ..results import ScoreRow
from ..runtime.release import VERSION
from ..scoring.inputs import Input, Item, distinct
from ..scoring.scorer import Scorer, map_documents, score_documents
from . import editor
from .batching import BatchFunction, Queue, chunks
from .editor import CORPUS
from .guard import AsciiJSONResponse, Guard, HttpError

MAX_DOCUMENTS = 10_000
_EXAMPLE = [{"id": "boat", "text": "Ana bought a boat. She sailed it to Lisbon. There she sold it."}]
_EXAMPLE_SYSTEMS: list[Any] = [
    {"id": "boat", "system": "old", "text": "There she sold it. Ana bought a boat."},
    {"id": "boat", "system": "new", "text": "Ana bought a boat. Later she sold it."},
]
_RECORDS = (
    "Records as in a JSON-lines corpus: `id`, and `text` or a list of `sentences`. "
    "One that cannot be read gets a row with the status `error`."
)
_ERRORS = {
    400: "The body cannot be decoded.",
    401: "The token is missing or wrong.",
    403: "The Host or the Origin is another's.",
    408: "The body came too slowly.",
    413: "The request is too large.",
    422: "The body is not JSON of this shape.",
    429: "Too many requests are waiting. See Retry-After.",
    503: "The service is stopping, or its database does not answer. See Retry-After.",
}


class Documents(BaseModel, extra="forbid", strict=True):
    documents: Annotated[
        list[Any], Field(max_length=MAX_DOCUMENTS, description=_RECORDS, examples=[_EXAMPLE])
    ]


class ToScore(Documents):
    store: bool = Field(False, description="Keep the texts, their graphs and their scores in Neo4j.")
    corpus: str = Field(CORPUS, min_length=1, max_length=200, description="The corpus to store them in.")


class ToCompare(Documents):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"documents": _EXAMPLE_SYSTEMS, "by": "system"}]}
    )

    documents: Annotated[list[Any], Field(max_length=MAX_DOCUMENTS, description=_RECORDS)]
    by: str | None = Field(
        None, description="The field that names each one's system. Without it, give two drafts."
    )
    pair_by: str | None = Field(
        None, description="The field that says which had the same input, if not `id`."
    )


class Failure(BaseModel):
    """A record that could not be explained."""

    id: str
    status: Literal["error"]
    reason: str


_SCORE_FIELDS: dict[str, Any] = {field.name: field.type for field in fields(ScoreRow) if field.name != "kept"}
_ScoreRow: Any = create_model("ScoreRow", **_SCORE_FIELDS)
Scores = create_model("Scores", rows=list[_ScoreRow])
Explanations = create_model("Explanations", rows=list[ExplainedSentence | Failure])
Comparisons = create_model("Comparisons", rows=list[System] | list[Revision])
Health = create_model("Health", status=Literal["ok"])
Refused = create_model("Refused", detail=str)


def create_app(scorer: Scorer, reading: ReadOptions, queue: Queue, token: str | None) -> FastAPI:
    # Plain FastAPI's /docs would load its script from another site.
    app: FastAPI = FastAPIOffline(
        title="Coherence",
        version=VERSION,
        description="Measure and explain how well a text hangs together. "
        "Each reply has the rows that the command prints.",
        redoc_url=None,
        swagger_ui_parameters={"validatorUrl": None, "tryItOutEnabled": True},
        exception_handlers={RequestValidationError: _on_invalid_request, CoherenceError: _on_error},
    )
    app.add_middleware(Guard, token=token)
    # The guard checks the token. This only describes it.
    security = [Depends(HTTPBearer(auto_error=False))] if token else []
    app.include_router(_routes(scorer, reading, queue), dependencies=security, responses=_documented(_ERRORS))
    app.include_router(editor.routes(scorer, queue))

    @app.get("/healthz", response_model=Health, responses=_documented({403: _ERRORS[403], 503: "Not ready."}))
    async def health() -> dict[str, str]:
        """200 once the parser, the model and the facts are loaded."""
        if not queue.ready:
            raise HttpError(503, "The service is starting or stopping.")
        return {"status": "ok"}

    return app


def _documented(errors: dict[int, str]) -> dict[int | str, dict[str, Any]]:
    return {status: {"model": Refused, "description": description} for status, description in errors.items()}


def _routes(scorer: Scorer, reading: ReadOptions, queue: Queue) -> APIRouter:
    router, lines = APIRouter(prefix="/v1"), reading.sentence_per_line

    def score_rows(items: Sequence[Item], store: bool = False) -> Iterator[list[object]]:
        for row in score_documents(scorer, Input(items, lines=lines), store=store):
            yield [{name: getattr(row, name) for name in _SCORE_FIELDS}]

    def explain_rows(items: Sequence[Item]) -> Iterator[list[object]]:
        for found in map_documents(
            scorer, partial(explain_batch, shuffle_test=False), Input(items, lines=lines)
        ):
            failure = {"id": found.id, "status": found.status, "reason": found.reason}
            yield [failure] if found.status == "error" else list(map(asdict, found.sentences))

    async def reply(request: Request, function: BatchFunction, items: Sequence[Item]) -> Response:
        rows: list[object] = []
        for chunk in chunks(distinct(items)):
            for document_rows in await queue.map(request, function, chunk):
                rows += document_rows
        return AsciiJSONResponse({"rows": rows})

    @router.post("/score", response_model=Scores)
    async def score(body: ToScore, request: Request) -> Response:
        """A row for each document, in order."""
        items = await queue.call(request, partial(_read, body.documents, reading, body.corpus))
        # No two partials are equal, so documents that are to be stored share no batch, where ids could clash.
        return await reply(request, partial(score_rows, store=True) if body.store else score_rows, items)

    @router.post("/explain", response_model=Explanations)
    async def explain(body: Documents, request: Request) -> Response:
        """A row for each sentence, and one for each record that failed."""
        items = await queue.call(request, partial(_read, body.documents, reading))
        return await reply(request, explain_rows, items)

    @router.post("/compare", response_model=Comparisons)
    async def compare(body: ToCompare, request: Request) -> Response:
        """With `by`, a row for each system. Without it, one row for two drafts of a text."""

        def rows() -> list[object]:
            items = _read(body.documents, reading)
            if body.by is not None:
                return list(map(asdict, compare_systems(scorer, items, body.by, body.pair_by, lines=lines)))
            if len(items) != 2 or body.pair_by is not None:
                raise UsageError(
                    "Give two drafts of one text, or `by`: the field that names each document's system."
                )
            return [asdict(compare_drafts(scorer, items, lines=lines))]

        return AsciiJSONResponse({"rows": await queue.call(request, rows)})

    return router


def _read(records: Sequence[object], reading: ReadOptions, corpus: str = CORPUS) -> list[Item]:
    """One document for each record, read as the lines of a corpus are."""
    rows, problem = [], 'it is not a JSON object. Write it as {"id": "a", "text": "..."}.'
    for number, record in enumerate(records, 1):
        values = {"text": record} if isinstance(record, str) else record
        if isinstance(values, dict):
            rows.append(Row("record", number, values))
        else:
            rows.append(Row("record", number, problem=problem))
    try:
        return list(to_passages(rows, Origin("documents", "", corpus), reading))
    except (InputError, RecursionError) as error:
        # A file with no field of text is one error. Here each record is owed its row.
        ids = (row.values.get(reading.id_column or "id") for row in rows)
        return [
            Unreadable(str(id if isinstance(id, str | int) else number), corpus, f"documents: {error}")
            for number, id in enumerate(ids, 1)
        ]


async def _on_invalid_request(_: Request, error: RequestValidationError) -> Response:
    """In one line. FastAPI's own reply would echo the input, which may be huge or not JSON at all."""
    first = error.errors()[0]
    if first["type"] == "too_long":
        return HttpError(413, f"A request takes at most {MAX_DOCUMENTS:,} documents. Split it.").response()
    if first["type"] == "json_invalid":
        cause = f"The body is not valid JSON ({first['ctx']['error']}: character {first['loc'][-1] + 1})"
    else:
        cause = f"{'.'.join(map(str, first['loc'][1:]))[:100] or 'The body'}: {first['msg']}"
    example = '{"documents": [{"id": "a", "text": "..."}]}'
    return HttpError(422, f"{cause}. Send {example} with Content-Type: application/json.").response()


async def _on_error(_: Request, error: CoherenceError) -> Response:
    return HttpError(422 if isinstance(error, InputError | UsageError) else 503, str(error)).response()
