"""The agents, for commands that need no model."""

import logging
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager

from agents import sandbox
from agents.agent import Agent
from agents.errors import ThreadshotError
from agents.text import did_you_mean
from bot.config import Config
from bot.events import LOCAL
from bot.registry import Registry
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
        for problem in registry.problems:
            log.error("%s", problem)
        return await registry.agents(LOCAL)


def named(agents: Mapping[str, Agent], name: str) -> Agent:
    if agent := agents.get(name.strip().casefold()):
        return agent
    hint = did_you_mean(name, agents) or " See `threadshot agent list`."
    raise ThreadshotError(f"There is no agent called `{name}`.{hint}")
