"""How the service answers, and how it refuses."""

import json
from typing import Any

from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse

RETRY_SECONDS = 2


class Reply(JSONResponse):
    def render(self, content: Any) -> bytes:
        # As ASCII, because a request may hold a lone surrogate, which UTF-8 cannot.
        return json.dumps(content, separators=(",", ":"), default=str).encode()


class Refusal(HTTPException):
    def __init__(self, status: int, reason: str) -> None:
        retry = {"Retry-After": str(RETRY_SECONDS)}
        super().__init__(
            status, reason, {401: {"WWW-Authenticate": "Bearer"}, 429: retry, 503: retry}.get(status)
        )

    def reply(self) -> Reply:
        return Reply({"detail": self.detail}, self.status_code, self.headers)
