"""A deadline for a request's headers. uvicorn has none, and one byte stops its keep-alive timer."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from starlette.types import ASGIApp, Receive, Scope, Send
from uvicorn.protocols.http.h11_impl import H11Protocol

HEADER_SECONDS = 20
# Longer than proxies keep an idle connection, so that they close it first.
IDLE_SECONDS = 75


class TimedProtocol(H11Protocol):
    """The clock starts as a connection opens, or at its first byte after a reply, and stops at a request."""

    def __init__(self, *, app_state: dict[str, Any], **others: Any) -> None:
        # Each request gets this as `scope["state"]`.
        super().__init__(app_state=app_state | {"connection": self}, **others)
        self._clock: asyncio.TimerHandle | None = None
        self._requests = 0

    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        self._close = transport.close
        self._start_clock()

    def data_received(self, data: bytes) -> None:
        self._start_clock()
        super().data_received(data)

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_clock()
        super().connection_lost(exc)

    def _start_clock(self) -> None:
        if not self._clock and not self._requests:
            self._clock = asyncio.get_running_loop().call_later(HEADER_SECONDS, self._close)

    def _stop_clock(self) -> None:
        if self._clock:
            self._clock.cancel()
            self._clock = None

    @contextmanager
    def answering(self) -> Iterator[None]:
        self._stop_clock()
        self._requests += 1
        try:
            yield
        finally:
            self._requests -= 1


class StopsClock:
    """Middleware, which is reached once a request's headers are whole."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with scope["state"]["connection"].answering():
            await self._app(scope, receive, send)
