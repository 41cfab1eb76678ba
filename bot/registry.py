"""The agents of each workspace: the operator's, and those registered there from chat."""

import asyncio
import logging
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from time import monotonic
from typing import Any

from agents.agent import Agent
from agents.authoring.checks import missing_agents
from agents.authoring.markdown import read_agent
from agents.errors import AgentError, Problem, ThreadshotError
from agents.sandbox import try_funcs
from agents.text import did_you_mean
from bot.agent_files import AgentFiles
from bot.config import Config
from bot.outlines import Outline, read_outline, write_outline
from storage import versions
from storage.database import Database, Transaction
from storage.tables import AgentState
from storage.versions import EVERYWHERE

log = logging.getLogger(__name__)


@dataclass
class _Workspace:
    agents: dict[str, Agent] = field(default_factory=dict)
    own: dict[str, Outline] = field(default_factory=dict)
    states: dict[str, AgentState] = field(default_factory=dict)
    stamp: object = None
    checked_at: float = 0
    loading: asyncio.Lock = field(default_factory=asyncio.Lock)


class Registry:
    def __init__(self, config: Config, db: Database) -> None:
        self._config = config
        self._db = db
        self._workspaces: dict[str, _Workspace] = {}
        self.files = AgentFiles(config)

    async def agents(self, workspace: str) -> Mapping[str, Agent]:
        """The live agents, in order of name, the stored ones as outlines.

        `Policy.usable` says which a person may have.
        """
        return (await self._fresh(workspace)).agents

    async def whole(self, agent: Agent) -> Agent:
        """The agent behind an outline, read when it is first wanted. Any other is itself."""
        if not isinstance(agent, Outline):
            return agent
        if agent.reading is None:
            agent.reading = asyncio.create_task(self._fill(agent))
        return await asyncio.shield(agent.reading)  # One asker's Stop must not fail the others.

    async def states(self, workspace: str) -> Mapping[str, AgentState]:
        """Every agent that was ever registered here, and so can be changed from here."""
        return (await self._fresh(workspace)).states

    async def version(self, workspace: str, name: str, version: int) -> Agent:
        live = (await self.agents(workspace)).get(name)
        if live and live.version == version:
            return await self.whole(live)
        for owner in (workspace, EVERYWHERE):
            if source := await self._db.read(versions.source, owner, name, version):
                return await asyncio.to_thread(self._read, owner, source, name, version)
        raise ThreadshotError(f"There is no version {version} of `{name}`.")

    async def check(self, workspace: str, source: str, name: str = "", file: str = "") -> Agent:
        """Read an agent as it would run here. Raises `AgentError` with all that is wrong."""
        agent = await asyncio.to_thread(self._read, workspace, source, name, file=file)
        await check_agent(agent, self._config, await self.agents(workspace))
        return agent

    async def add_draft(self, workspace: str, agent: Agent, author: str, after: int | None) -> None:
        """Store a checked agent as its next version. `after` is as for `versions.add_draft`."""
        if agent.name in self.files.own:
            raise versions.Conflict(f"`{agent.name}` comes from a file on the server. Edit that.")
        if workspace != EVERYWHERE and agent.name in await self.agents(EVERYWHERE):
            raise versions.Conflict(f"`{agent.name}` is one of the operator's. Pick another name.")
        texts = agent.source, write_outline(agent)
        agent.version = await self._db.write(
            versions.add_draft, workspace, agent.name, *texts, author, after
        )
        self._expire()

    async def publish(self, workspace: str, draft: Agent) -> None:
        await self._db.write(versions.publish, workspace, draft.name, draft.version)
        self._expire()

    async def change(self, workspace: str, name: str, **state: Any) -> None:
        await self._db.write(versions.change, workspace, name, **state)
        self._expire()

    def _expire(self) -> None:
        for known in self._workspaces.values():
            known.checked_at = 0

    async def _fresh(self, workspace: str) -> _Workspace:
        known = self._workspaces[workspace] = self._workspaces.get(workspace) or _Workspace()
        async with known.loading:
            if self._db.is_fresh(known.checked_at):
                return known
            known.checked_at = monotonic()
            stamp = await self._db.read(versions.stamp, workspace), self.files.revision
            if stamp != known.stamp:
                known.states, known.own = await self._db.read(_load, workspace, known.own)
                own = {name: agent for name, agent in known.own.items() if not agent.broken}
                if workspace == EVERYWHERE:
                    agents = self.files.bundled | own | self.files.own
                else:
                    self._workspaces.get(EVERYWHERE, _Workspace()).checked_at = 0
                    agents = own | dict(await self.agents(EVERYWHERE))
                known.agents, known.stamp = dict(sorted(agents.items())), stamp
        return known

    async def _fill(self, outline: Outline) -> Agent:
        workspace, name, version = outline.workspace, outline.name, outline.version
        try:
            source = await self._db.read(versions.source, workspace, name, version) or ""
            return await asyncio.to_thread(self._read, workspace, source, name, version)
        except AgentError as error:
            log.error("The agent %s of %s no longer loads: %s", name, workspace, error)
            outline.broken = True
            for known in self._workspaces.values():
                known.stamp, known.checked_at = None, 0
            raise ThreadshotError(f"The agent {name} no longer loads: {error}") from None
        except Exception:
            outline.reading = None  # The database may be back for the next asker.
            raise

    def _read(
        self, workspace: str, source: str, name: str, version: int = 0, file: str = ""
    ) -> Agent:
        funcs = self.files.funcs if workspace == EVERYWHERE else self.files.chat_funcs
        agent = read_agent(source, name=name, file=file, funcs=funcs)
        agent.version = version
        return agent


def _load(
    tx: Transaction, workspace: str, known: dict[str, Outline]
) -> tuple[dict[str, AgentState], dict[str, Outline]]:
    outlines = {}
    for name, version, text in versions.live_outlines(tx, workspace):
        same = name in known and known[name].version == version
        outlines[name] = known[name] if same else read_outline(text, workspace, name, version)
    return versions.states(tx, workspace), outlines


async def check_agent(agent: Agent, config: Config, others: Mapping[str, Agent]) -> None:
    """What reading alone cannot tell. Raises `AgentError`, or adds to the agent's warnings."""
    problems = await try_funcs(agent.funcs.values())
    if agent.model and agent.model not in config.models:
        known = ", ".join(config.models) or "none"
        hint = did_you_mean(agent.model, config.models) or f" The operator has named: {known}."
        problems.append(Problem(f"There is no model `{agent.model}`.{hint}"))
    if problems:
        raise AgentError([replace(problem, file=agent.file) for problem in problems])
    agent.warnings += missing_agents(agent, {agent.name, *others})
