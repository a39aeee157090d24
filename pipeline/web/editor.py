"""The page for writers and its two routes. A file comes as bytes: its name is never taken as a path."""

import io
import re
from functools import partial
from pathlib import PurePosixPath
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request
from fastapi.responses import HTMLResponse, Response
from pydantic import BaseModel

from ..errors import InputError
from ..explain.page import page_json, render
from ..explain.run import explain_batch
from ..readers import Passage, files, streams
from ..readers.passage import Prose
from ..readers.streams import InputFile
from ..scoring.inputs import Input
from ..scoring.scorer import Scorer, map_documents
from .batching import Queue
from .guard import AsciiJSONResponse

CORPUS = "service"
_DRAFT = "The draft"
# What Markdown would take for markup: anywhere, at the start of a line, and after the number of a list item.
_MARKUP = re.compile(
    r"[\\`*_\[<$|]|&(?=#?\w+;)|^[#>+=~-]|(?<=^\d)[.)](?= )|(?<=^\d\d)[.)](?= )", re.MULTILINE
)


class Draft(BaseModel, extra="forbid", strict=True):
    text: str
    markdown: bool = False


def routes(scorer: Scorer, queue: Queue) -> APIRouter:
    router, html = APIRouter(include_in_schema=False), render("web/assets/editor.html")

    @router.get("/")
    async def page() -> Response:
        # The rest of the policy is in the page. This part works only as a header.
        return HTMLResponse(html, headers={"Content-Security-Policy": "frame-ancestors 'none'"})

    @router.post("/page/check")
    async def check(draft: Draft, request: Request) -> Response:
        return AsciiJSONResponse(await queue.call(request, partial(explain_draft, scorer, draft)))

    @router.post("/page/open")
    async def open_file(name: Annotated[str, Query(max_length=1_000)], request: Request) -> Response:
        return AsciiJSONResponse(
            await queue.call(request, partial(_file_as_draft, name, await request.body()))
        )

    return router


def explain_draft(scorer: Scorer, draft: Draft) -> dict[str, Any]:
    """What the report would draw, and each sentence's span in the draft."""
    try:
        streams.check_document(len(draft.text))
        passage = Passage(_DRAFT, CORPUS, draft.text)
        if draft.markdown:
            prose = _read("markdown", InputFile(_DRAFT, io.BytesIO(draft.text.encode(errors="replace"))))
            passage = Passage(_DRAFT, CORPUS, **prose._asdict())
    except InputError as error:
        raise InputError(f"{_DRAFT}: {error}") from None
    [explanation] = map_documents(scorer, partial(explain_batch, shuffle_test=False), Input([passage]))
    spans = [passage.source_map.span(sentence.start, sentence.end) for sentence in explanation.sentences]
    return page_json(explanation) | {"spans": spans}


def _read(kind: str, source: InputFile) -> Prose:
    prose = files.read_document(kind, source)
    streams.check_document(len(prose.content))
    return prose


def _file_as_draft(name: str, data: bytes) -> dict[str, object]:
    """Text and Markdown as they are, and of other formats the prose with its headings."""
    try:
        source = InputFile(name, io.BytesIO(data))
        kind = files.detect_format(PurePosixPath(name), source)
        if kind in files.RECORD_FORMATS or kind == "conll":
            raise InputError(
                "it is a corpus, not one document. Run `coherence explain FILE --html OUT` on it."
            )
        prose = _read(kind, source)
        if not prose.content.strip():
            raise InputError("it holds no prose. Check that it is the right file.")
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    if kind in ("text", "markdown"):
        text = (prose.source_map.source or prose.content).removeprefix("\ufeff")
        return {"text": text, "markdown": kind == "markdown"}
    markdown = bool(prose.headings or prose.items)
    return {"text": _to_markdown(prose) if markdown else prose.content, "markdown": markdown}


def _to_markdown(prose: Prose) -> str:
    def escaped(text: str) -> str:
        return _MARKUP.sub(r"\\\g<0>", text.strip())

    headings = [
        (offset, f"{'#' * min(level, 6)} {escaped(text)}\n\n") for offset, text, level in prose.headings
    ]
    marks = sorted(
        [(0, ""), *headings, *((offset, "- ") for offset in prose.items)], key=lambda mark: mark[0]
    )
    ends = [*(offset for offset, _ in marks[1:]), len(prose.content)]
    parts = (mark + escaped(prose.content[start:end]) for (start, mark), end in zip(marks, ends, strict=True))
    return "\n\n".join(filter(None, map(str.strip, parts)))
