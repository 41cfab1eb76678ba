"""Serving one agent's examples and Funcs to a bot elsewhere. The bot runs the model."""

import hmac
from collections.abc import Awaitable, Callable
from dataclasses import replace

from aiohttp import web
from pydantic import ValidationError

from agents.agent import Agent
from agents.authoring.stanzas import write_example
from agents.calls import make_calls
from agents.context import Asker, Context
from agents.delegation import FUNCS as DELEGATION
from agents.errors import explain
from agents.transcript import Step, Transcript
from bot.features.systems.remote import Answer, Handshake, Query, RemoteFunc, Said
from bot.userdata import StoredUserStore
from storage.database import Database


def agent_app(agent: Agent, token: str, context: Context, db: Database) -> web.Application:
    # Other agents are the bot's to ask.
    theirs = {func.call for func in DELEGATION}
    funcs = {
        name: func
        for name, func in agent.funcs.items()
        if func.call not in theirs and not name.startswith("fixie_")
    }

    @web.middleware
    async def authorized(
        request: web.Request, handler: Callable[[web.Request], Awaitable[web.StreamResponse]]
    ) -> web.StreamResponse:
        given = request.headers.get("Authorization", "").encode(errors="replace")
        if not hmac.compare_digest(given, f"Bearer {token}".encode()):
            return web.json_response({"detail": "The token is missing or wrong."}, status=403)
        return await handler(request)

    async def handshake(request: web.Request) -> web.Response:
        described = Handshake(
            base_prompt=agent.instructions,
            description=agent.description,
            few_shots=[write_example(example, agent.funcs) for example in agent.examples],
            funcs=[
                RemoteFunc(
                    name=name,
                    description=func.description
                    if func.text_parameter
                    else f"{func.description} Write name=value pairs for {func.signature}.",
                    approval=func.approval,
                    repeatable=func.repeatable,
                    private=func.private,
                )
                for name, func in funcs.items()
            ],
        )
        return web.json_response({"type": "code_shot"} | described.model_dump())

    async def call(request: web.Request) -> web.Response:
        name = request.match_info["func"]
        try:
            query = Query.model_validate_json(await request.read())
        except ValidationError as error:
            return web.json_response({"detail": explain(error)}, status=422)
        if name not in funcs:
            return _answer(f"There is no Func `{name}`.", 404, "ERR_FUNC_NOT_DEFINED")
        if not (asker := query.asker) and funcs[name].private:
            return _answer(f"`{name}` needs an `asker`.", 400, "ERR_USERSTORAGE_REQUIRES_USER")

        # The bot was told which Funcs need approval, and has asked for it.
        step = Step(name, text=query.message.text, decided_by="the bot")
        turn = Transcript("", [step])
        own = replace(context, stack=((agent, turn),))
        if asker:
            own.asker = Asker(asker.id, asker.name, asker.timezone)
            own.store = StoredUserStore(db, asker.workspace)
        await make_calls(turn, own)
        if step.status == "done":
            return _answer(step.result or "")
        fault = (step.result or "It cannot wait for a decision here.").removeprefix("Error: ")
        return _answer(fault, 500, "ERR_AGENT_UNHANDLED_EXCEPTION")

    app = web.Application(middlewares=[authorized])
    app.add_routes([web.get("/", handshake), web.post("/{func}", call)])
    return app


def _answer(text: str, status: int = 200, code: str = "") -> web.Response:
    error = {"code": code, "message": text, "details": {}} if code else None
    answer = Answer(message=Said(text=text), error=error)
    return web.json_response(answer.model_dump(), status=status)
