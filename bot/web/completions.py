"""OpenAI's Chat Completions, where each agent is a model. Each request is a session of its own."""

import json
from collections.abc import AsyncIterator, Sequence
from dataclasses import replace
from hashlib import sha256
from typing import Any, Literal

from fastapi import APIRouter, HTTPException, Response
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field

from agents.transcript import Transcript
from bot.choosing import AUTO
from bot.web.api import Key
from bot.web.shapes import Name, Text
from bot.web.streams import OR_EVENTS, events
from bot.web.visit import Visit, Visitor
from storage import web
from storage.tables import Turn, new_id

router = APIRouter(prefix="/v1", tags=["OpenAI clients"])

Json = dict[str, Any]


class Part(BaseModel):
    type: Literal["text"]
    text: Text


class ChatMessage(BaseModel):
    role: Literal["user", "assistant", "system", "developer"]
    content: Text | list[Part] | None = None

    @property
    def text(self) -> str:
        parts = self.content or ""
        return parts if isinstance(parts, str) else "\n".join(part.text for part in parts)


class StreamOptions(BaseModel):
    include_usage: bool = False


class ChatRequest(BaseModel):
    """Other parameters are ignored: the agent has its own settings and Funcs."""

    model: Name = Field(examples=["assistant"], description="An agent, or `auto` for the router")
    messages: list[ChatMessage] = Field(
        min_length=1, max_length=1_000, examples=[[{"role": "user", "content": "Hello"}]]
    )
    stream: bool | None = False
    stream_options: StreamOptions | None = None


@router.get("/models")
async def list_models(visit: Visitor) -> Json:
    """The agents that this token may use, and `auto`."""
    return {"object": "list", "data": [_model(name) for name in (AUTO, *await visit.agents())]}


@router.get("/models/{name}")
async def read_a_model(visit: Visitor, name: str) -> Json:
    return _model(await visit.agent_name(name))


@router.post("/chat/completions", responses=OR_EVENTS)
async def complete_a_chat(visit: Visitor, body: ChatRequest, idempotency_key: Key = "") -> Response:
    """The agent makes its own calls. One that needs approval is declined."""
    *earlier, last = body.messages
    if last.role != "user" or not last.text.strip():
        raise HTTPException(400, "The last message must be the user's, with some text.")
    agent, key = await visit.agent_name(body.model), idempotency_key or new_id()
    name = f"completion-{sha256(key.encode()).hexdigest()[:24]}"
    session = await visit.service.db.write(visit.open, name)
    turn = await visit.say(session, last.text, agent, key, earlier=_history(visit, earlier))
    if body.stream and not (turn.state == "done" and _fault(turn)):
        return events(_chunks(visit, name, turn, body))
    async for each in _states(visit, name, turn):
        turn = each
    if fault := _fault(turn):
        # Clients try again unasked, which would repeat the calls that were made.
        retry = {"x-should-retry": "false"} if turn.transcript.steps else None
        raise HTTPException(*fault, headers=retry)
    message = {"role": "assistant", "content": turn.transcript.answer}
    choice = {"index": 0, "message": message, "finish_reason": _finish(turn)}
    return JSONResponse(_envelope(turn, "chat.completion", [choice]) | _usage(turn))


def _history(visit: Visit, earlier: Sequence[ChatMessage]) -> list[Transcript]:
    past: list[Transcript] = []
    for message in earlier:
        if not (text := visit.service.redact(message.text).strip()):
            continue
        if message.role != "assistant":
            past.append(Transcript(text))
        elif past and not past[-1].answer:
            past[-1] = replace(past[-1], answer=text, outcome="answered")
        else:
            past.append(Transcript("…", answer=text, outcome="answered"))
    return past


async def _states(visit: Visit, name: str, turn: Turn) -> AsyncIterator[Turn]:
    service, each, declined_at = visit.service, turn, -1
    try:
        while True:
            async for each in visit.platform.follow(turn):
                yield each
            if each.state != "waiting" or each.epoch == declined_at:  # Or declining was refused.
                return
            declined_at = each.epoch
            for step in each.transcript.approvals():
                await visit.run(name, f"agent decline {turn.id} {step}")
    finally:
        if each.state != "done":  # Hanging up is how an OpenAI client stops a stream.
            service.background.start(visit.run(name, "agent stop"))
        service.db.write(web.drop_talk, turn.session)


async def _chunks(visit: Visit, name: str, turn: Turn, body: ChatRequest) -> AsyncIterator[str]:
    def chunk(delta: Json, finish: str | None = None) -> str:
        choice = {"index": 0, "delta": delta, "finish_reason": finish}
        return json.dumps(_envelope(turn, "chat.completion.chunk", [choice]))

    yield chunk({"role": "assistant", "content": ""})
    sent, last = "", turn
    async for last in _states(visit, name, turn):
        draft = await visit.platform.draft_of(last)
        answer = last.transcript.answer if last.state == "done" else ""
        text = (draft.text if draft else answer).strip()
        if text == sent or not text or (draft and sent.startswith(text)):
            yield ""
            continue
        # What was sent cannot be taken back, so words before a call stay as a paragraph.
        yield chunk({"content": text[len(sent) :] if text.startswith(sent) else f"\n\n{text}"})
        sent = text
    if fault := _fault(last):
        yield json.dumps({"error": {"code": fault[0], "message": fault[1]}})
        return
    yield chunk({}, _finish(last))
    if body.stream_options and body.stream_options.include_usage:
        yield json.dumps(_envelope(turn, "chat.completion.chunk", []) | _usage(last))
    yield "[DONE]"


def _fault(turn: Turn) -> tuple[int, str] | None:
    """The status and the reason, for a turn that ended with no answer to give."""
    transcript = turn.transcript
    if transcript.outcome == "answered":
        return None
    if transcript.outcome == "limit":
        return None if transcript.answer else (429 if turn.retryable else 400, transcript.note)
    note = transcript.note or "It ended with no answer."
    return 502 if transcript.outcome == "failed" else 403, note


def _finish(turn: Turn) -> str:
    return "stop" if turn.transcript.outcome == "answered" else "length"


def _envelope(turn: Turn, kind: str, choices: list[Json]) -> Json:
    head = {"id": f"chatcmpl-{turn.id}", "object": kind, "created": int(turn.sent_at)}
    return head | {"model": turn.agent or AUTO, "choices": choices}


def _usage(turn: Turn) -> Json:
    used = turn.transcript.usage
    counts = {"prompt_tokens": used.input_tokens, "completion_tokens": used.output_tokens}
    return {"usage": counts | {"total_tokens": used.total}}


def _model(name: str) -> Json:
    return {"id": name, "object": "model", "created": 0, "owned_by": "threadshot"}
