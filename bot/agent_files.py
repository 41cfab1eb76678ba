"""The agents that the operator keeps in files, reloaded when those change."""

import asyncio
import logging
from contextlib import suppress
from functools import cache
from pathlib import Path

import agents as core
from agents.agent import Agent
from agents.authoring.loading import agent_files, load_paths
from agents.builtins import BUILTINS
from agents.errors import Problem
from agents.funcs import Func
from agents.text import did_you_mean
from bot.config import Config
from bot.features.installed import FEATURES

log = logging.getLogger(__name__)

BUNDLED = (Path(core.__file__).parent / "bundled", Path(__file__).parent / "bundled")
"""The library's agents, and those that need the service's Funcs."""
WATCH_SECONDS = 2


def host_funcs() -> dict[str, Func]:
    return _harmless() | {func.name: func for feature in FEATURES for func in feature.funcs}


def _harmless() -> dict[str, Func]:
    return BUILTINS | {func.name: func for feature in FEATURES for func in feature.harmless}


@cache
def _bundled() -> dict[str, Agent]:
    return {agent.name: agent for agent in load_paths(BUNDLED, host_funcs())[0]}


class AgentFiles:
    def __init__(self, config: Config) -> None:
        self._paths = [config.path(path) for path in config.agents.paths]
        self._shared = config.agents.chat_funcs
        self.funcs = host_funcs()
        """The host's Funcs, which the operator's agents may list."""
        self.chat_funcs: dict[str, Func] = {}
        """Those that agents made in chat may list."""
        self.bundled = _bundled() if config.agents.bundled else {}
        self.own: dict[str, Agent] = {}
        self.problems: list[Problem] = []
        self.revision = 0
        self._seen = self._look()
        self._load()

    async def watch(self) -> None:
        while self._paths:
            await asyncio.sleep(WATCH_SECONDS)
            if (seen := await asyncio.to_thread(self._look)) != self._seen:
                self._seen = seen
                await asyncio.to_thread(self._load)
                log.info("Reloaded the agents' files.")
                for problem in self.problems:
                    log.error("%s", problem)

    def _look(self) -> dict[Path, tuple[int, int]]:
        seen = {}
        for file in agent_files(self._paths):
            with suppress(OSError):
                seen[file] = (status := file.stat()).st_mtime_ns, status.st_size
        return seen

    def _load(self) -> None:
        loaded, self.problems = load_paths(self._paths, self.funcs)
        # A file that is saved half-edited must not take its agent away.
        broken = {problem.file for problem in self.problems}
        kept = [agent for agent in self.own.values() if agent.file in broken]
        self.own = {
            agent.name: agent
            for agent in (*kept, *loaded)
            if Path(agent.file).exists() or not agent.file
        }

        offered = self.funcs | {
            f"{agent.name}.{name}": func
            for agent in self.own.values()
            for name, func in agent.funcs.items()
        }
        shared = [offered[name] for name in self._shared if name in offered]
        self.chat_funcs = _harmless() | {func.name: func for func in shared}
        self.problems += (
            Problem(f"`agents.chat_funcs` names `{name}`, no Func.{did_you_mean(name, offered)}")
            for name in self._shared
            if name not in offered
        )
        self.revision += 1
