"""What a command is given: who asks, where, and what they may reach from there."""

from __future__ import annotations

import secrets
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import PurePath
from typing import TYPE_CHECKING

from pydantic import TypeAdapter

from agents.agent import Agent
from agents.errors import ThreadshotError
from agents.text import did_you_mean
from bot.context import ChatContext, Colleagues
from bot.events import Person, Place, Request
from bot.markdown import code
from bot.platform import Platform
from bot.policy import Policy
from bot.sessions import session_id
from bot.ui import Button, Form, Post, Reply
from storage import audit, people, turns, versions
from storage.tables import AgentState, Turn

if TYPE_CHECKING:
    from bot.service import Service

FORM = TypeAdapter(Form)


class Refusal(ThreadshotError):
    """A command cannot be done. The message, in Markdown, is its reply."""


@dataclass(frozen=True)
class Call:
    service: Service
    request: Request
    policy: Policy

    @property
    def place(self) -> Place:
        return self.request.place

    @property
    def person(self) -> Person:
        return self.request.person

    @property
    def platform(self) -> Platform:
        return self.service.platforms[self.place.platform]

    @property
    def in_conversation(self) -> bool:
        place = self.place
        return bool(place.thread) or place.audience == "direct" or self.policy.channel(place).inline

    def spelled(self, line: str) -> str:
        """A command line as it is typed on this platform, in a code span."""
        return code(self.platform.slash + line.removeprefix("agent"))

    async def agents(self) -> Mapping[str, Agent]:
        """Those that this person may use here."""
        return await Colleagues(self.service, self.place, self.person).agents()

    async def agent(self, name: str) -> Agent:
        agents, name = await self.agents(), _tidy(name)
        if name not in agents:
            hint = did_you_mean(name, agents) or f" See {self.spelled('agent list')}."
            raise Refusal(f"There is no agent called {code(name[:60])}.{hint}")
        return agents[name]

    async def editable(self, name: str, *, removed: bool = False) -> AgentState:
        """One of the workspace's own agents, which this person may change."""
        states, name = await self.service.registry.states(self.place.workspace), _tidy(name)
        if not self.policy.lets_edit(self.person, name):
            raise Refusal("Only the agent's editors can do that.")
        if name in states and (removed or states[name].status != "removed"):
            return states[name]
        if name in await self.service.registry.agents(self.place.workspace):
            copy = self.spelled(f"agent show {name}")
            raise Refusal(f"{code(name)} is the operator's. To make your own, copy {copy}.")
        hint = did_you_mean(name, [n for n in states if states[n].status != "removed"])
        raise Refusal(f"There is no agent called {code(name[:60])}.{hint}")

    async def edited_agent(self, name: str) -> Agent:
        """The latest version of an agent that this person edits, be it the operator's."""
        registry, workspace, name = self.service.registry, self.place.workspace, _tidy(name)
        live = (await registry.agents(workspace)).get(name)
        if (
            live
            and name not in await registry.states(workspace)
            and self.policy.lets_edit(self.person, name)
        ):
            return await registry.whole(live)
        return await self.version(name, (await self.editable(name)).head)

    async def version(self, name: str, version: int) -> Agent:
        return await self.service.registry.version(self.place.workspace, name, version)

    async def source(self, name: str, version: int) -> str:
        source = await self.service.db.read(versions.source, self.place.workspace, name, version)
        if source is None:
            raise Refusal(f"There is no version {version} of {code(name)}.")
        return source

    async def save_draft(self, source: str, *, after: int, name: str = "", file: str = "") -> Agent:
        """Check and store the next version of the agent `name`, or with none the first of a new."""
        registry, workspace = self.service.registry, self.place.workspace
        draft = await self.service.check(workspace, source, name or PurePath(file).stem, file)
        if name and draft.name != name:
            raise Refusal(f"That is the agent {code(draft.name)}, not {code(name)}.")
        await registry.add_draft(workspace, draft, self.person.name, after)
        if not name and draft.name in self.policy.access:  # Those of a removed namesake.
            what = f"cleared the access rules of {draft.name}"
            await self.change_policy(what, lambda policy: policy.access.pop(draft.name, None))
        await self.audit(f"wrote version {draft.version} of {draft.name}")
        return draft

    async def audit(self, what: str) -> None:
        by = self.person
        await self.service.db.write(audit.record, self.place.workspace, by.id, by.name, what)

    async def change_policy(self, what: str, change: Callable[[Policy], object]) -> None:
        await self.service.policies.change(self.place.workspace, self.person, what, change)

    def context(self, agent: str) -> ChatContext:
        """For asking a model on this person's budget."""
        return ChatContext.of(self.service, self.place, self.person, agent)

    async def post(self, text: str) -> str:
        """Say something here for all to see, since a command leaves no message to answer under."""
        post = Post(text=self.platform.split(self.service.redact(text[:5_000]))[0])
        await self.service.pacer.wait_for(self.platform.rate("post", self.place))
        return await self.platform.post(self.place, post, secrets.token_hex(10))

    async def turn(self, turn_id: str) -> Turn:
        """A turn of the conversation that the click came from, whatever id it carried."""
        turn = await self.service.db.read(turns.get, turn_id)
        if turn is None or turn.session != session_id(self.place) or turn.kind == "erased":
            raise Refusal("That is no longer stored.")
        return turn

    async def offer(
        self, form: Form, text: str, label: str = "Open the form", turn: str = ""
    ) -> Reply:
        """A form, and for where none can open just now, a button that opens it as it stands."""
        kept = FORM.dump_json(form).decode()
        owner = (self.place.workspace, self.person.id)
        form_id = await self.service.db.write(people.keep_form, *owner, kept, turn)
        return Reply(text, (Button(label, f"agent form {form_id}", "primary"),), form=form)


def _tidy(name: str) -> str:
    return name.casefold().strip("`*\"'“”‘’@")
