"""What every request must get past before its body is parsed: Host, Origin, a token and size."""

import asyncio
import json
from pathlib import Path

from fastapi import HTTPException, Request
from fastapi.responses import FileResponse, JSONResponse, Response
from starlette.datastructures import URL, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from bot.platform import PlatformError
from bot.web.adapter import Web
from bot.web.visit import Visit
from storage import web

STATIC = Path(__file__).parent / "static"
PAGES = ("/", "/docs")
OPEN = ("/signin", "/static/signin.js", "/static/style.css", "/static/icon.svg")
"""Signing in needs these, and they hold no data."""
MOST_VALUES = 20_000
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class Gate:
    def __init__(self, app: ASGIApp, platform: Web) -> None:
        self._app = app
        self._platform = platform

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        request, app = Request(scope), self._app
        try:
            self._check_addresses(request)
            if scope["path"] not in OPEN:
                request.state.visit = await self._admit(request)
        except HTTPException as error:
            app = refusal(error.status_code, error.detail)
            if error.status_code == 401:
                if scope["path"] in PAGES:
                    app = FileResponse(STATIC / "signin.html", 401)
                app.headers["WWW-Authenticate"] = "Bearer"
        await app(scope, _bounded(receive) if request.method == "POST" else receive, with_headers)

    def _check_addresses(self, request: Request) -> None:
        """Another site may point its name at our address, or have a browser post to us."""
        server, host = self._platform.server, request.headers.get("host", "").lower()
        name = host.partition("]")[0][1:] if host.startswith("[") else host.partition(":")[0]
        public = URL(server.url)
        ours = ("localhost", "127.0.0.1", "::1", public.hostname)
        if name not in ours and (name != server.settings.address[0] or name in ("0.0.0.0", "::")):
            raise HTTPException(400, "That Host is not this server's. Name it in `[web] url`.")
        # Where a name is served with TLS, a page under it without TLS is not ours.
        scheme = public.scheme if host == public.netloc else "http"
        if request.headers.get("origin") not in (None, server.url, f"{scheme}://{host}"):
            raise HTTPException(403, "Requests from other sites' pages are refused.")

    async def _admit(self, request: Request) -> Visit:
        platform, service = self._platform, self._platform.service
        scheme, _, secret = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer":
            secret = request.cookies.get(cookie_name(platform), "")
            if secret and request.method not in ("GET", "HEAD") and "origin" not in request.headers:
                raise HTTPException(403, "A browser's token is only good with an Origin.")
        token = await service.db.read(web.token_for, secret.strip()) if secret else None
        if token is None or token.kind == "link":
            raise HTTPException(
                401, "Send `Authorization: Bearer TOKEN`, with one from `threadshot token new`."
            )
        if request.headers.get("threadshot-workspace", token.workspace) != token.workspace:
            raise HTTPException(409, f"You have since signed in to {token.workspace}. Reload.")
        try:
            person = await platform.holder(token)
        except PlatformError as error:
            raise HTTPException(503, f"Your rights cannot be checked. {error}") from None
        if token.vouched_by and not person.admin:
            await service.db.write(web.revoke, token.id)
            raise HTTPException(401, "You are no longer an admin of this workspace.")
        return Visit(platform, token, person)


def _bounded(receive: Receive) -> Receive:
    """Parsing costs by the value, not by the byte, and chat waits while it goes on."""
    chunks: list[bytes] = []

    async def checked() -> Message:
        message = await receive()
        chunks.append(message.get("body", b""))
        if not message.get("more_body"):
            body, chunks[:] = b"".join(chunks), []
            # A value takes a byte at least, so a short body needs no counting.
            if len(body) > MOST_VALUES and await asyncio.to_thread(_values, body) > MOST_VALUES:
                raise HTTPException(413, f"That JSON holds over {MOST_VALUES:,} values. Send less.")
        return message

    return checked


def _values(body: bytes) -> int:
    """About how many a JSON text holds, going by the punctuation outside its strings."""
    text = body.decode(json.detect_encoding(body), "replace")
    unescaped = text.replace("\\\\", "").replace('\\"', "")
    outside = "".join(unescaped.split('"', 4 * MOST_VALUES)[::2])
    return sum(map(outside.count, ",[{"))


def cookie_name(platform: Web) -> str:
    """Browsers share cookies between a host's ports."""
    return f"threadshot-{URL(platform.server.url).port or ''}"


def refusal(status: int, message: str) -> Response:
    """In OpenAI's shape, so that its clients show the message."""
    return JSONResponse({"error": {"message": message, "code": status}}, status)
