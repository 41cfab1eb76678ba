"""What the editor and the charts read. Saving and publishing are commands, as in chat."""

import asyncio
import json
from dataclasses import replace
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Query, Response
from pydantic import BaseModel

from agents.agent import Agent
from agents.authoring.parts import to_markdown
from agents.errors import AgentError, Problem
from agents.testing import run_tests
from bot.web.shapes import Given, Name, Text
from bot.web.visit import Admin, Visit
from storage import spend, versions

router = APIRouter(prefix="/playground", tags=["The playground's own, for admins"])


class Entry(BaseModel):
    name: str
    editable: bool
    """False for the operator's agents."""
    live: int = 0
    draft: int = 0


class Source(Entry):
    source: str


class Draft(Given):
    source: Text
    name: Name = ""


class Checked(BaseModel):
    name: str
    problems: list[Problem]


class Verdict(BaseModel):
    question: str
    passed: bool
    inconclusive: bool
    expected: str
    actual: str
    seconds: float


@router.get("/agents")
async def list_agents_and_drafts(visit: Admin) -> list[Entry]:
    states = await visit.service.registry.states(visit.token.workspace)
    own = {
        name: Entry(name=name, editable=True, live=state.live, draft=state.draft)
        for name, state in states.items()
        if state.status != "removed"
    }
    others = [Entry(name=name, editable=False) for name in await visit.agents() if name not in own]
    return [*own.values(), *others]


@router.get("/agents/{name}")
async def read_an_agent(visit: Admin, name: str) -> Source:
    """Its latest version, as Markdown."""
    service = visit.service
    entry = next((each for each in await list_agents_and_drafts(visit) if each.name == name), None)
    if entry is None:
        raise HTTPException(404, "There is no agent of that name.")
    if entry.editable:
        head = entry.draft or entry.live
        source = await service.db.read(versions.source, visit.token.workspace, name, head)
    else:
        agent = await service.registry.whole((await visit.agents())[name])
        source = service.redact(agent.source or await asyncio.to_thread(to_markdown, agent))
    return Source(**dict(entry), source=source or "")


@router.post("/check")
async def check_a_draft(visit: Admin, draft: Draft) -> Checked:
    """Its errors and warnings, by line. Nothing is stored."""
    try:
        agent = await _read(visit, draft)
    except AgentError as error:
        return Checked(name="", problems=error.problems)
    return Checked(name=agent.name, problems=agent.warnings)


@router.post("/tests")
async def run_the_tests_of_a_draft(visit: Admin, draft: Draft) -> list[Verdict]:
    agent = await _read(visit, draft)
    verdicts = await run_tests(agent, replace(await visit.context(agent.name), background=True))
    return [Verdict.model_validate(each, from_attributes=True) for each in verdicts]


@router.get("/usage", response_model=list[dict[str, Any]])
async def read_usage(visit: Admin, days: Annotated[int, Query(ge=1, le=366)] = 30) -> Response:
    """The workspace's figures, by day in UTC and by agent."""
    found = await visit.service.db.read(spend.figures, visit.token.workspace, days)
    # Row by row in a thread: a thousand agents make too many to write in one go.
    rows = (
        json.dumps({"day": day, "agent": agent, **vars(each)})
        for (day, agent), each in found.items()
    )
    return Response(f"[{await asyncio.to_thread(','.join, rows)}]", media_type="application/json")


async def _read(visit: Visit, draft: Draft) -> Agent:
    return await visit.service.check(visit.token.workspace, draft.source, draft.name)
