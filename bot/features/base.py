"""The places where a feature joins in. All are optional."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from agents.agent import Agent
from agents.errors import Problem
from agents.funcs import Func

if TYPE_CHECKING:
    from bot.context import ChatContext
    from bot.service import Service


class Feature:
    funcs: Sequence[Func] = ()
    """For the operator's agents to list. Those made in chat need `agents.chat_funcs`."""
    harmless: Sequence[Func] = ()
    """For any agent to list."""

    def __init__(self, service: Service) -> None:
        self.service = service

    async def start(self) -> None:
        """Done before any message is taken in."""

    async def check(self, agent: Agent, workspace: str) -> Sequence[Problem]:
        """What is wrong with an agent that is about to be stored."""
        return ()

    async def equip(self, agent: Agent, context: ChatContext) -> Sequence[Func]:
        """Further Funcs for this run. Called for every run, so be quick, and keep the objects."""
        return ()

    async def recall(self, agent: Agent, context: ChatContext) -> str:
        """What the model should know before the conversation. Called for every turn."""
        return ""

    async def work(self) -> None:
        """Runs in the background for as long as the service does."""

    async def close(self) -> None: ...
