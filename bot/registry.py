"""The agents of each workspace: the operator's, and those registered there from chat."""

import asyncio
import logging
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from time import monotonic

import agents as core
from agents.agent import Agent
from agents.authoring.checks import missing_agents
from agents.authoring.loading import load_paths
from agents.authoring.markdown import read_agent
from agents.builtins import BUILTINS
from agents.errors import AgentError, Problem, ThreadshotError
from agents.funcs import Func
from agents.sandbox import try_funcs
from agents.text import did_you_mean
from bot.config import Config
from storage import versions
from storage.database import Database, Transaction
from storage.versions import EVERYWHERE

log = logging.getLogger(__name__)

BUNDLED = Path(core.__file__).parent / "bundled"
FRESH_SECONDS = 1
"""How soon an agent that another process added appears here."""


@dataclass
class _Workspace:
    agents: dict[str, Agent] = field(default_factory=dict)
    own: dict[str, Agent] = field(default_factory=dict)
    stamp: float | None = None
    checked_at: float = 0
    loading: asyncio.Lock = field(default_factory=asyncio.Lock)


class Registry:
    def __init__(self, config: Config, db: Database) -> None:
        self._config = config
        self._db = db
        self.funcs: dict[str, Func] = dict(BUILTINS)
        """The host's Funcs, which an agent may list."""
        self._workspaces: dict[str, _Workspace] = {}
        bundled, _ = load_paths([BUNDLED] if config.agents.bundled else [], self.funcs)
        files, self.problems = load_paths(map(config.path, config.agents.paths), self.funcs)
        self._bundled = {agent.name: agent for agent in bundled}
        self._files = {agent.name: agent for agent in files}

    async def agents(self, workspace: str) -> Mapping[str, Agent]:
        """By name, in order of name."""
        return (await self._fresh(workspace)).agents

    async def registered(self, workspace: str) -> Mapping[str, Agent]:
        """Those that belong to the workspace, and can be changed from it."""
        return (await self._fresh(workspace)).own

    async def version(self, workspace: str, name: str, version: int) -> Agent:
        live = (await self.agents(workspace)).get(name)
        if live and live.version == version:
            return live
        for owner in (workspace, EVERYWHERE):
            if source := await self._db.read(versions.source, owner, name, version):
                return self._read(source, name, version)
        raise ThreadshotError(f"The agent {name} is no longer there. Ask again.")

    async def check(self, workspace: str, source: str, name: str = "", file: str = "") -> Agent:
        """Read an agent as it would run here. Raises `AgentError` with all that is wrong."""
        agent = await asyncio.to_thread(read_agent, source, name=name, file=file, funcs=self.funcs)
        await check_agent(agent, self._config, await self.agents(workspace))
        return agent

    async def publish(self, workspace: str, agent: Agent, author: str, after: int | None) -> int:
        """Make a checked agent live. `after` is as for `versions.publish`."""
        if agent.name in self._files:
            raise versions.Conflict(f"`{agent.name}` comes from a file on the server. Edit that.")
        if workspace != EVERYWHERE and agent.name in await self.agents(EVERYWHERE):
            raise versions.Conflict(f"`{agent.name}` is one of the operator's. Pick another name.")
        version = await self._db.write(
            versions.publish, workspace, agent.name, agent.source, author, after
        )
        self._expire()
        return version

    async def remove(self, workspace: str, name: str) -> None:
        await self._db.write(versions.remove, workspace, name)
        self._expire()

    def _expire(self) -> None:
        for known in self._workspaces.values():
            known.checked_at = 0

    async def _fresh(self, workspace: str) -> _Workspace:
        known = self._workspaces.get(workspace) or _Workspace()
        self._workspaces[workspace] = known
        async with known.loading:
            if known.checked_at and monotonic() - known.checked_at < FRESH_SECONDS:
                return known
            known.checked_at = monotonic()
            stamp = await self._db.read(versions.stamp, workspace)
            if stamp != known.stamp:
                known.own = await self._db.read(self._load, workspace, known.own)
                if workspace == EVERYWHERE:
                    agents = self._bundled | known.own | self._files
                else:
                    self._workspaces.get(EVERYWHERE, _Workspace()).checked_at = 0
                    agents = known.own | dict(await self.agents(EVERYWHERE))
                known.agents, known.stamp = dict(sorted(agents.items())), stamp
        return known

    def _load(self, tx: Transaction, workspace: str, known: dict[str, Agent]) -> dict[str, Agent]:
        loaded = {}
        for name, version in versions.live(tx, workspace).items():
            if name in known and known[name].version == version:
                loaded[name] = known[name]
                continue
            try:
                source = versions.source(tx, workspace, name, version) or ""
                loaded[name] = self._read(source, name, version)
            except AgentError as error:
                log.error("The agent %s of %s no longer loads: %s", name, workspace, error)
        return loaded

    def _read(self, source: str, name: str, version: int) -> Agent:
        agent = read_agent(source, name=name, funcs=self.funcs)
        agent.version = version
        return agent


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
