"""Inside a turn: what was asked of the model and why, and how it would go another way."""

from copy import copy
from dataclasses import replace
from time import perf_counter
from typing import Annotated

from fastapi import APIRouter, HTTPException, Path
from pydantic import BaseModel, Field

from agents.agent import Agent
from agents.authoring.stanzas import write_example
from agents.errors import ThreadshotError
from agents.examples import choose_examples
from agents.loop import run
from agents.models.base import Completion, DialectName, Features, Model, OnText, Request
from agents.replies import model_for
from agents.routing import Match
from agents.testing import recorded
from agents.transcript import Transcript
from bot.context import Colleagues
from bot.web import shapes, studio
from bot.web.visit import Admin, Visit
from storage import turns, versions, web
from storage.tables import Turn

router = APIRouter(prefix="/playground/sessions/{name}/turns/{turn}", tags=studio.router.tags)

RANKED = 5


class Inside(BaseModel):
    turn: shapes.Turn
    seconds: float
    requests: list[web.Trace]
    examples: list[str]
    all_examples: int
    routing: list[Match] = Field(description="As the router ranks the agents now, if it chose")
    models: dict[str, str] = Field(description="Those that it can be run again on, by key")
    versions: list[int]


class Exchange(BaseModel):
    request: str
    reply: str


class Variation(shapes.Given):
    model: shapes.Text | None = Field(None, description="Empty for the main one; null for its own")
    dialect: DialectName = "auto"
    version: int = Field(0, ge=0, lt=2**31, description="0 for the one that answered")


class Again(shapes.Run):
    seconds: float


class Speaking(Model):
    """A model held to one dialect, whatever its settings say."""

    def __init__(self, model: Model, dialect: DialectName) -> None:
        super().__init__(model.name, dialect=dialect)
        self._model, self.queue = model, model.queue

    async def complete(self, request: Request, on_text: OnText) -> Completion:
        return await self._model.complete(request, on_text)

    async def features(self) -> Features:
        return await self._model.features()


@router.get("")
async def see_inside(visit: Admin, name: str, turn: str) -> Inside:
    service, found = visit.service, await visit.turn(name, turn)
    question = found.transcript.question
    try:
        agent = await _agent(visit, found)
    except ThreadshotError:  # None was chosen, or it has gone since.
        agent = Agent(found.agent)
    routed = (found.routed or (await visit.session(name)).routed) and len(await visit.agents()) > 1
    try:
        colleagues = Colleagues(service, visit.place(), visit.person)
        routing = await colleagues.rank(question) if routed else []
    except ThreadshotError:
        routing = []
    history = await service.db.read(versions.history, found.workspace, found.agent)
    return Inside(
        turn=await visit.shown(found),
        seconds=max(0, found.changed_at - max(found.sent_at, found.asked_again_at)),
        requests=await service.db.read(web.traces_of, found.id),
        examples=[
            service.redact(write_example(example, agent.funcs))
            for example in await choose_examples(agent, question)
        ],
        all_examples=len(agent.examples),
        routing=routing[:RANKED],
        models={key: model.name for key, model in _models(visit).items()},
        versions=[each.version for each in history[:50]],
    )


@router.get("/requests/{request}")
async def read_an_exact_request(
    visit: Admin, name: str, turn: str, request: Annotated[int, Path(ge=0, lt=2**63)]
) -> Exchange:
    found = await visit.service.db.read(web.exchange, (await visit.turn(name, turn)).id, request)
    if found is None:
        raise HTTPException(404, "That request is no longer kept.")
    return Exchange(**found)


@router.post("/again")
async def run_again(visit: Admin, name: str, turn: str, variation: Variation) -> Again:
    """The recorded results stand in for the Funcs, so nothing is acted on. Nothing is stored."""
    found, models = await visit.turn(name, turn), _models(visit)
    if variation.model is not None and variation.model not in models:
        raise HTTPException(404, "No model of that name is configured.")
    agent = copy(await _agent(visit, found, variation.version))
    context = await visit.context(agent.name)
    model = model_for(agent, context) if variation.model is None else models[variation.model]
    agent.model = None
    context = replace(
        context,
        model=model if variation.dialect == "auto" else Speaking(model, variation.dialect),
        stand_in=recorded(await context.equipped(agent), found.transcript.steps),
    )
    reset_at = (await visit.session(name)).reset_at
    past = await visit.service.db.read(
        turns.history, found.session, reset_at if reset_at < found.sent_at else 0
    )
    before = [each.transcript for each in past if each.sent_at < found.sent_at]
    again = Transcript(found.transcript.question, speaker=found.transcript.speaker)
    started = perf_counter()
    await run(agent, again, context, [*await context.recalled(agent), *before])
    return Again(**shapes.Run.parts_of(again), seconds=perf_counter() - started)


async def _agent(visit: Visit, turn: Turn, version: int = 0) -> Agent:
    version = version or turn.agent_version
    return await visit.service.registry.version(turn.workspace, turn.agent, version)


def _models(visit: Visit) -> dict[str, Model]:
    return {"": visit.service.model, **visit.service.models}
