"""Who may ask, and how much. A request that is refused here is never parsed."""

import asyncio
import hmac
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from .replies import Refusal

MOST_BYTES = 16_000_000
MOST_REQUESTS = 64
BODY_SECONDS = 60


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _names_this_machine(authority: str) -> bool:
    try:
        return "@" not in authority and is_loopback(urlsplit(f"//{authority}").hostname or "")
    except ValueError:
        return False


def _check_sender(headers: Headers, token: str | None) -> None:
    host = headers.get("host", "").lower()
    # A web page can point its own name at this machine. It still lacks the token, so with one any name will do.
    if not token and not _names_this_machine(host):
        raise Refusal(403, "The Host is not this machine. Use localhost, or serve with COHERENCE_TOKEN set.")
    if "origin" in headers and headers["origin"].lower() not in (f"http://{host}", f"https://{host}"):
        raise Refusal(403, "The Origin is another site, whose pages may not call this service.")


def _check_token(headers: Headers, token: str) -> None:
    scheme, _, given = headers.get("authorization", "").partition(" ")
    if not hmac.compare_digest(given.strip().encode(), token.encode()) or scheme.lower() != "bearer":
        raise Refusal(401, "The token is missing or wrong. Send the header `Authorization: Bearer TOKEN`.")


async def _body(request: Request) -> bytes:
    too_large = Refusal(413, f"The request has more than {MOST_BYTES:,} bytes. Send it in smaller parts.")
    if int(request.headers.get("content-length", 0)) > MOST_BYTES:
        raise too_large
    body = bytearray()
    try:
        async with asyncio.timeout(BODY_SECONDS):
            async for piece in request.stream():
                body += piece
                if len(body) > MOST_BYTES:
                    raise too_large
    except (TimeoutError, ClientDisconnect):
        raise Refusal(
            408, f"The request did not arrive within {BODY_SECONDS} seconds. Send it again."
        ) from None
    return bytes(body)


class Guard:
    """Only a POST carries or gets any text, so the token and the limits are for those."""

    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app, self._token, self._admitted = app, token, 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        try:
            _check_sender(request.headers, self._token)
            if request.method == "POST":
                await self._admit(request, send)
            else:
                await self._app(scope, receive, send)
        except Refusal as refusal:
            await refusal.reply()(scope, receive, send)

    async def _admit(self, request: Request, send: Send) -> None:
        if self._token:
            _check_token(request.headers, self._token)
        if self._admitted >= MOST_REQUESTS:
            raise Refusal(429, f"{MOST_REQUESTS} requests are waiting already. Try again shortly.")
        self._admitted += 1
        try:
            unread: list[Message] = [{"type": "http.request", "body": await _body(request)}]

            async def receive() -> Message:
                return unread.pop() if unread else await request.receive()

            await self._app(request.scope, receive, send)
        finally:
            self._admitted -= 1
