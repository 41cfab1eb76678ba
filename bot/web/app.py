"""The routes put together, with the page's own files and signing in."""

from importlib.metadata import version
from typing import Annotated

from fastapi import APIRouter, Body, Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp

from agents.errors import LimitReached, ThreadshotError
from agents.models.base import ModelError
from agents.text import shorten
from bot.web import api, completions, inside, studio, tasks
from bot.web.adapter import Web
from bot.web.gate import PAGES, STATIC, Gate, cookie_name, refusal
from bot.web.shapes import Failure
from bot.web.visit import Visitor
from storage import web

BODY_BYTES = 4_000_000


def application(platform: Web) -> ASGIApp:
    app = FastAPI(
        title="Threadshot",
        version=version("threadshot"),
        docs_url=None,  # FastAPI's own pages load their scripts from elsewhere.
        redoc_url=None,
        max_body_size=BODY_BYTES,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    for module in (api, completions, studio, inside, tasks):
        app.include_router(
            module.router,
            dependencies=[Depends(HTTPBearer(auto_error=False))],  # For the schema. `Gate` checks.
            responses={"4XX": {"model": Failure}},
        )
    app.include_router(_pages(platform), include_in_schema=False)
    app.mount("/static", StaticFiles(directory=STATIC))

    async def explain(request: Request, error: Exception) -> Response:
        match error:
            case HTTPException():
                response = refusal(error.status_code, error.detail)
                response.headers.update(error.headers or {})
                return response
            case RequestValidationError(body=bytes()):
                return refusal(422, "Send JSON, with `Content-Type: application/json`.")
            case RequestValidationError():
                faults = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
                return refusal(422, shorten("; ".join(faults), 1_000))
        status = {LimitReached: 429, ModelError: 502}
        code = next((code for kind, code in status.items() if isinstance(error, kind)), 400)
        return refusal(code, platform.service.redact(str(error)))

    for kind in (HTTPException, RequestValidationError, ThreadshotError):
        app.add_exception_handler(kind, explain)
    return Gate(app, platform)


def _pages(platform: Web) -> APIRouter:
    router, db = APIRouter(max_body_size=1_000), platform.service.db

    async def page() -> Response:
        return FileResponse(STATIC / "index.html")

    for path in PAGES:
        router.get(path)(page)

    @router.get("/signin")
    async def sign_in_page() -> Response:
        return FileResponse(STATIC / "signin.html")

    @router.post("/signin", status_code=204)
    async def sign_in(link: Annotated[str, Body(embed=True)], response: Response) -> None:
        """A link's secret follows its `#`, so no log sees it and no preview uses it up."""
        if not (
            await db.read(web.token_for, link) and (secret := await db.write(web.redeem, link))
        ):
            raise HTTPException(401, "That link has expired or has been used.")
        response.set_cookie(
            cookie_name(platform),
            secret,
            max_age=web.BROWSER_SECONDS,
            secure=platform.server.url.startswith("https"),
            httponly=True,
            samesite="strict",
        )

    @router.post("/signout", status_code=204)
    async def sign_out(visit: Visitor, response: Response) -> None:
        await db.write(web.revoke, visit.token.id)
        response.delete_cookie(cookie_name(platform))

    return router
