"""Refusing requests before they are parsed: by sender, token, size, number and slowness."""

import asyncio
import hmac
import json
from collections.abc import Iterator
from contextlib import contextmanager
from ipaddress import ip_address
from typing import Any
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from uvicorn.protocols.http.h11_impl import H11Protocol

MAX_BYTES = 16_000_000
MAX_REQUESTS = 64
HEADER_SECONDS, BODY_SECONDS = 20, 60
_RETRY = {"Retry-After": "2"}


class AsciiJSONResponse(JSONResponse):
    """A request may hold a lone surrogate, which UTF-8 cannot encode."""

    def render(self, content: Any) -> bytes:
        return json.dumps(content, separators=(",", ":"), default=str).encode()


class HttpError(HTTPException):
    def __init__(self, status: int, detail: str) -> None:
        headers = {401: {"WWW-Authenticate": "Bearer"}, 429: _RETRY, 503: _RETRY}
        super().__init__(status, detail, headers.get(status))

    def response(self) -> AsciiJSONResponse:
        return AsciiJSONResponse({"detail": self.detail}, self.status_code, self.headers)


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _is_local(authority: str) -> bool:
    try:
        return "@" not in authority and is_loopback(urlsplit(f"//{authority}").hostname or "")
    except ValueError:
        return False


def _check_sender(headers: Headers, token: str | None) -> None:
    host = headers.get("host", "").lower()
    # Against DNS rebinding. Such a page still lacks the token, so with one any name will do.
    if not token and not _is_local(host):
        raise HttpError(
            403, "The Host is not this machine. Use localhost, or serve with COHERENCE_TOKEN set."
        )
    if "origin" in headers and headers["origin"].lower() not in (f"http://{host}", f"https://{host}"):
        raise HttpError(403, "The Origin is another site, whose pages may not call this service.")


def _check_token(headers: Headers, token: str) -> None:
    scheme, _, given = headers.get("authorization", "").partition(" ")
    if not hmac.compare_digest(given.strip().encode(), token.encode()) or scheme.lower() != "bearer":
        raise HttpError(401, "The token is missing or wrong. Send the header `Authorization: Bearer TOKEN`.")


async def _read_body(request: Request) -> bytes:
    too_large = HttpError(413, f"The request has more than {MAX_BYTES:,} bytes. Send it in smaller parts.")
    if int(request.headers.get("content-length", 0)) > MAX_BYTES:
        raise too_large
    body = bytearray()
    try:
        async with asyncio.timeout(BODY_SECONDS):
            async for chunk in request.stream():
                body += chunk
                if len(body) > MAX_BYTES:
                    raise too_large
    except (TimeoutError, ClientDisconnect):
        raise HttpError(
            408, f"The request did not arrive within {BODY_SECONDS} seconds. Send it again."
        ) from None
    return bytes(body)


class Guard:
    """ASGI middleware. Only a POST carries or gets any text, so the token and the limits are for those."""

    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app, self._token, self._admitted = app, token, 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        with request.state.connection.headers_received():
            try:
                _check_sender(request.headers, self._token)
                if request.method == "POST":
                    await self._admit(request, send)
                else:
                    await self._app(scope, receive, send)
            except HttpError as error:
                await error.response()(scope, receive, send)

    async def _admit(self, request: Request, send: Send) -> None:
        if self._token:
            _check_token(request.headers, self._token)
        if self._admitted >= MAX_REQUESTS:
            raise HttpError(429, f"{MAX_REQUESTS} requests are waiting already. Try again shortly.")
        self._admitted += 1
        try:
            unread: list[Message] = [{"type": "http.request", "body": await _read_body(request)}]

            async def receive() -> Message:
                return unread.pop() if unread else await request.receive()

            await self._app(request.scope, receive, send)
        finally:
            self._admitted -= 1


class HeaderTimeoutProtocol(H11Protocol):
    """uvicorn has no deadline for headers, and one byte stops its keep-alive timer.

    The timer starts as a connection opens, or at its first byte after a reply, and `Guard` stops it.
    """

    def __init__(self, *, app_state: dict[str, Any], **others: Any) -> None:
        super().__init__(app_state=app_state | {"connection": self}, **others)
        self._timer: asyncio.TimerHandle | None = None
        self._requests = 0

    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        self._close = transport.close
        self._start_timer()

    def data_received(self, data: bytes) -> None:
        self._start_timer()
        super().data_received(data)

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_timer()
        super().connection_lost(exc)

    def _start_timer(self) -> None:
        if not self._timer and not self._requests:
            self._timer = asyncio.get_running_loop().call_later(HEADER_SECONDS, self._close)

    def _stop_timer(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None

    @contextmanager
    def headers_received(self) -> Iterator[None]:
        self._stop_timer()
        self._requests += 1
        try:
            yield
        finally:
            self._requests -= 1
