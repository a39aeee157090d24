"""The shapes of requests and replies, from which the OpenAPI description is made."""

from dataclasses import fields
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, create_model

from ..compare.results import Revision, System
from ..explain.results import ExplainedSentence
from ..results import ScoreRow
from .documents import CORPUS

MOST_DOCUMENTS = 10_000
_EXAMPLE = [{"id": "boat", "text": "Ana bought a boat. She sailed it to Lisbon. There she sold it."}]
_SYSTEMS: list[Any] = [
    {"id": "boat", "system": "old", "text": "There she sold it. Ana bought a boat."},
    {"id": "boat", "system": "new", "text": "Ana bought a boat. Later she sold it."},
]
_ABOUT = (
    "Records as in a JSON-lines corpus: `id`, and `text` or a list of `sentences`. "
    "One that cannot be read gets a row with the status `error`."
)


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class Documents(Strict):
    documents: Annotated[list[Any], Field(max_length=MOST_DOCUMENTS, description=_ABOUT, examples=[_EXAMPLE])]


class ToScore(Documents):
    store: bool = Field(False, description="Keep the texts, their graphs and their scores in Neo4j.")
    corpus: str = Field(CORPUS, min_length=1, max_length=200, description="The corpus to store them in.")


class ToCompare(Strict):
    model_config = ConfigDict(json_schema_extra={"examples": [{"documents": _SYSTEMS, "by": "system"}]})

    documents: Annotated[list[Any], Field(max_length=MOST_DOCUMENTS, description=_ABOUT)]
    by: str | None = Field(
        None, description="The field that names each one's system. Without it, give two drafts."
    )
    pair_by: str | None = Field(
        None, description="The field that says which had the same input, if not `id`."
    )


class Draft(Strict):
    text: str
    markdown: bool = False


class Failure(BaseModel):
    """A record that could not be explained."""

    id: str
    status: Literal["error"]
    reason: str


class Refused(BaseModel):
    detail: str


class Health(BaseModel):
    status: Literal["ok"]


_SCORE_FIELDS: dict[str, Any] = {field.name: field.type for field in fields(ScoreRow) if field.name != "kept"}
_Score: Any = create_model("ScoreRow", **_SCORE_FIELDS)


class Scores(BaseModel):
    rows: list[_Score]


class Explanations(BaseModel):
    rows: list[ExplainedSentence | Failure]


class Comparisons(BaseModel):
    rows: list[System] | list[Revision]


_REFUSALS = {
    400: "The body cannot be decoded.",
    401: "The token is missing or wrong.",
    403: "The Host or the Origin is another's.",
    408: "The body came too slowly.",
    413: "The request is too large.",
    422: "The body is not JSON of this shape.",
    429: "Too many requests are waiting. See Retry-After.",
    503: "The service is stopping, or its database does not answer. See Retry-After.",
}
REFUSALS: dict[int | str, dict[str, Any]] = {
    status: {"model": Refused, "description": about} for status, about in _REFUSALS.items()
}
