"""The agents, for commands that need no model."""

import logging
from collections.abc import AsyncIterator, Iterable, Mapping
from contextlib import asynccontextmanager
from dataclasses import replace
from pathlib import Path

from agents import sandbox
from agents.agent import Agent
from agents.authoring.loading import load_paths
from agents.errors import AgentError, Problem, ThreadshotError
from agents.text import did_you_mean
from bot.agent_files import AgentFiles
from bot.config import Config
from bot.events import LOCAL
from bot.registry import Registry, check_agent
from storage.database import Database

log = logging.getLogger(__name__)


@asynccontextmanager
async def open_registry(config: Config) -> AsyncIterator[Registry]:
    db = Database(config.database)
    try:
        yield Registry(config, db)
    finally:
        await sandbox.close()
        await db.close()


async def all_agents(config: Config) -> Mapping[str, Agent]:
    """Those that answer in the terminal. Files that do not load are reported."""
    async with open_registry(config) as registry:
        for problem in registry.files.problems:
            log.error("%s", problem)
        return await registry.agents(LOCAL)


async def check_files(config: Config, paths: Iterable[Path]) -> tuple[list[Agent], list[Problem]]:
    """The sound agents in these files and folders, and every error and warning. No database."""
    files = AgentFiles(config)
    agents, problems = load_paths(paths, files.funcs)
    others = files.bundled | files.own | {agent.name: agent for agent in agents}
    sound = []
    try:
        for agent in agents:
            try:
                await check_agent(agent, config, others)
                sound.append(agent)
            except AgentError as error:
                problems += error.problems
            problems += (replace(each, file=each.file or agent.file) for each in agent.warnings)
    finally:
        await sandbox.close()
    return sound, problems


def named(agents: Mapping[str, Agent], name: str) -> Agent:
    if agent := agents.get(name.strip().casefold()):
        return agent
    hint = did_you_mean(name, agents) or " See `threadshot agent list`."
    raise ThreadshotError(f"There is no agent called `{name}`.{hint}")
