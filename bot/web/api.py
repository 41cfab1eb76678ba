"""Agents, sessions, messages and commands."""

import asyncio
from collections.abc import AsyncIterator
from math import inf
from time import perf_counter
from typing import Annotated

from fastapi import APIRouter, Header, HTTPException, Query, Request, Response
from pydantic import BaseModel, Field

from agents.text import one_line
from bot.choosing import AUTO
from bot.web import shapes
from bot.web.shapes import Given, Name, Text, Uploads
from bot.web.streams import OR_EVENTS, each_or_last, wants_events
from bot.web.visit import Visit, Visitor
from storage import web
from storage.tables import Session, Turn

UPLOAD_BYTES = 30_000_000

router = APIRouter(prefix="/api", tags=["Agents and sessions"], max_body_size=UPLOAD_BYTES)

Key = Annotated[str, Header(max_length=200, description="Sent again, it gives the same turn")]
Before = Annotated[float | None, Query(description="For the next page: the oldest time seen")]
Limit = Annotated[int, Query(ge=1, le=200)]


class Me(BaseModel):
    person: str
    name: str
    workspace: str
    admin: bool


class Agent(BaseModel):
    name: str
    description: str
    version: int
    funcs: list[str]
    questions: list[str] = Field(description="From its first examples")


class NewSession(Given):
    agent: Name = Field("", description="An agent, `auto` for the router, or empty for the default")


class NewMessage(Given):
    text: Text = Field("", examples=["What is 1234 * 5678?"])
    agent: Name = Field("", description="For this message only")
    files: Uploads = ()


class Decision(Given):
    step: str = Field(pattern=r"^[0-9.]{1,50}$", description="From the turn's `approvals`")
    approved: bool = True


class Command(Given):
    line: Text = Field(max_length=100_000, examples=["agent list"])
    values: dict[Text, Text] | None = Field(None, description="A form's fields, when it comes back")
    files: Uploads = ()


@router.get("/me")
async def identify_the_token(visit: Visitor) -> Me:
    person = visit.person
    return Me(
        person=person.id, name=person.name, workspace=visit.token.workspace, admin=person.admin
    )


@router.get("/agents")
async def list_agents(visit: Visitor) -> list[Agent]:
    """The agents that this token may use."""
    return [
        Agent(
            name=name,
            description=agent.description,
            version=agent.version,
            funcs=list(agent.funcs),
            questions=[example[0].question for example in agent.examples[:3]],
        )
        for name, agent in (await visit.agents()).items()
    ]


@router.get("/sessions")
async def list_sessions(
    visit: Visitor, before: Before = None, limit: Limit = 50
) -> list[shapes.Session]:
    """Your own, the most recently used first."""
    place = visit.place()
    found = await visit.service.db.read(
        web.latest_sessions, place.workspace, place.channel, before or inf, limit
    )
    return [_described(session, title) for session, title in found]


@router.post("/sessions", status_code=201)
async def start_a_session(visit: Visitor, body: NewSession | None = None) -> shapes.Session:
    agent = await visit.agent_name(body.agent if body else "")
    name = (await visit.service.db.write(visit.open)).thread
    if agent:
        await visit.run(name, f"agent use {agent}")
    return _described(await visit.session(name))


@router.get("/sessions/{name}")
async def read_a_session(
    visit: Visitor, name: str, before: Before = None, limit: Limit = 50
) -> shapes.Thread:
    """With its latest turns, the oldest of them first."""
    session = await visit.session(name)
    found = await visit.service.db.read(web.latest_turns, session.id, before or inf, limit)
    shown = [await visit.shown(turn) for turn in found]
    return shapes.Thread(**dict(_described(session)), turns=shown)


@router.delete("/sessions/{name}")
async def erase_a_session(visit: Visitor, name: str) -> shapes.Reply:
    """Erases all that was said in it."""
    await visit.session(name)
    return shapes.Reply.of(await visit.run(name, "agent forget thread"))


@router.post("/sessions/{name}/messages", response_model=shapes.Turn, responses=OR_EVENTS)
async def send_a_message(
    visit: Visitor, request: Request, name: str, body: NewMessage, idempotency_key: Key = ""
) -> Response:
    """Returns the turn once it is done or waits for approval. With `Accept: text/event-stream`,
    each event is the turn as it then stands. Hanging up does not stop it."""
    session = await visit.session(name)
    if not body.text.strip() and not body.files:
        raise HTTPException(422, "The message is empty. Give it `text` or `files`.")
    agent = await visit.agent_name(body.agent)
    files = await shapes.received(body.files)
    turn = await visit.say(session, body.text, agent, idempotency_key, files)
    return await _followed(visit, request, turn)


@router.get("/sessions/{name}/turns/{turn}", response_model=shapes.Turn, responses=OR_EVENTS)
async def read_a_turn(
    visit: Visitor, request: Request, name: str, turn: str
) -> shapes.Turn | Response:
    """As it stands. With `Accept: text/event-stream`, as it goes on."""
    found = await visit.turn(name, turn)
    return await (_followed(visit, request, found) if wants_events(request) else visit.shown(found))


@router.post(
    "/sessions/{name}/turns/{turn}/approve", response_model=shapes.Turn, responses=OR_EVENTS
)
async def approve_or_decline(
    visit: Visitor, request: Request, name: str, turn: str, body: Decision
) -> Response:
    """Decides a call that waits, and follows the turn as sending a message does."""
    found = await visit.turn(name, turn)
    if found.state != "waiting" or body.step not in found.transcript.approvals():
        raise HTTPException(409, "That step is not waiting for a decision.")
    verb = "approve" if body.approved else "decline"
    reply = await visit.run(name, f"agent {verb} {found.id} {body.step}")
    if (await visit.turn(name, turn)).epoch == found.epoch:
        raise HTTPException(403, reply.text)
    return await _followed(visit, request, found)


@router.post("/sessions/{name}/stop")
async def stop(visit: Visitor, name: str) -> shapes.Reply:
    """Stops whatever is queued, running or waiting in the session."""
    await visit.session(name)
    return shapes.Reply.of(await visit.run(name, "agent stop"))


@router.post("/sessions/{name}/commands", response_model=shapes.Reply, responses=OR_EVENTS)
async def run_a_command(visit: Visitor, request: Request, name: str, body: Command) -> Response:
    """Any line that works in chat. As there, a refusal is a reply too."""
    await visit.session(name)
    line = body.line.strip().removeprefix("/") or "agent help"
    replies = visit.replies(name, line, body.values, await shapes.received(body.files))
    return await each_or_last(request, (shapes.Reply.of(reply) async for reply in replies))


async def _followed(visit: Visit, request: Request, turn: Turn) -> Response:
    async def states() -> AsyncIterator[shapes.Turn]:
        async for each in visit.platform.follow(turn):
            wanted = wants_events(request) or each.state in ("done", "waiting")
            if wanted and each.kind != "erased":
                started = perf_counter()
                yield await visit.shown(each)
                if each.state == "running":  # A long draft is dear to draw, so it comes less often.
                    await asyncio.sleep(min(1, 4 * (perf_counter() - started)))

    return await each_or_last(request, states())


def _described(session: Session, title: str = "") -> shapes.Session:
    return shapes.Session(
        name=session.thread,
        agent=AUTO if session.routed else session.agent,
        title=one_line(title, 100),
        draft=session.trying,
        last_message_at=session.last_message_at,
    )
