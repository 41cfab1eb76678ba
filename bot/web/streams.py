"""Answering with each state of something as server-sent events, or with only its last as JSON."""

from collections.abc import AsyncIterator
from time import monotonic
from typing import Any

from fastapi import HTTPException, Request
from fastapi.responses import Response, StreamingResponse
from pydantic import BaseModel

EVENTS = "text/event-stream"
OR_EVENTS: dict[int | str, dict[str, Any]] = {200: {"content": {EVENTS: {}}}}
"""For the schema."""
QUIET_SECONDS = 15


def wants_events(request: Request) -> bool:
    return EVENTS in request.headers.get("accept", "")


def events(data: AsyncIterator[str]) -> Response:
    """An event for each line of data. An empty one now and then keeps proxies from hanging up."""

    async def framed() -> AsyncIterator[str]:
        sent_at = monotonic()
        async for each in data:
            if each or monotonic() - sent_at > QUIET_SECONDS:
                sent_at = monotonic()
                yield f"data: {each}\n\n" if each else ":\n\n"

    return StreamingResponse(framed(), media_type=EVENTS, headers={"X-Accel-Buffering": "no"})


async def each_or_last(request: Request, states: AsyncIterator[BaseModel]) -> Response:
    async def changes() -> AsyncIterator[str]:
        before = None
        async for state in states:
            yield "" if state == before else state.model_dump_json()
            before = state

    if wants_events(request):
        return events(changes())
    last = None
    async for state in states:
        last = state
    if last is None:
        raise HTTPException(410, "That was erased before it was finished.")
    return Response(last.model_dump_json(), media_type="application/json")
