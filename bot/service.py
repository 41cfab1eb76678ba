"""The parts of the service, put together. Adapters know it as their `Listener`."""

import asyncio
import logging
from collections import Counter
from collections.abc import Sequence
from typing import TypeVar

from agents import sandbox
from agents.agent import Agent
from agents.authoring.checks import settle
from agents.embeddings import embedder
from agents.errors import ThreadshotError
from agents.models.base import Model
from agents.models.settings import connect
from agents.routing import Router
from agents.text import did_you_mean
from bot import commands
from bot.catchup import sweep
from bot.choosing import AUTO
from bot.config import Config, ConfigError
from bot.delivery import Courier
from bot.dispatcher import CONCURRENCY, DRAIN_SECONDS, Dispatcher
from bot.events import Message, Person, Place, Request
from bot.features.base import Feature
from bot.features.installed import FEATURES
from bot.housekeeping import keep_house
from bot.inbox import Inbox
from bot.pacer import Pacer
from bot.platform import Platform, Rate, Throttled, Unavailable
from bot.policy import Policies
from bot.redaction import Redactor
from bot.registry import Registry
from bot.sessions import session_id
from bot.spend import Ledger
from bot.tasks import Tasks
from bot.ui import Option, Signature
from storage import erasing, sessions, settings, versions
from storage.database import Database
from storage.versions import EVERYWHERE

log = logging.getLogger(__name__)

F = TypeVar("F", bound=Feature)

CONNECT_PAUSES = (0.25, 1, 2, 4)


class Service:
    def __init__(
        self,
        config: Config,
        platforms: Sequence[Platform],
        *,
        receives: bool = True,
        concurrency: int = CONCURRENCY,
    ) -> None:
        """On PostgreSQL, a worker `receives` nothing, and a `serve` has no `concurrency`."""
        self.config = config
        self.platforms = {platform.name: platform for platform in platforms}
        self.durable = [platform.name for platform in platforms if platform.durable]
        self.receives = receives
        self.model, self.models = connect_models(config)
        self.embedder = embedder(config.embeddings, config.env)
        self.router = Router(self.embedder)
        self.redact = Redactor(config)
        self.db = Database(config.database)
        self.registry = Registry(config, self.db)
        self.policies = Policies(self.db)
        self.inbox = Inbox(self)
        self.dispatcher, self.pacer, self.ledger = Dispatcher(self), Pacer(), Ledger(self.db)
        if self.db.shared:
            from bot.cluster import share_the_work

            share_the_work(self, concurrency)
        self.courier = Courier(self)
        self.background = Tasks()
        self.features = [feature(self) for feature in FEATURES]
        self.connections: Counter[str] = Counter()
        """How often each platform has connected."""

    async def start(self) -> None:
        """Connect the platforms, and take up the work that the last process left on them."""
        agents = await self.registry.agents(EVERYWHERE)
        for problem in self.registry.files.problems:
            log.error("%s", problem)
        default = self.config.agents.default
        if default != AUTO and default not in agents:
            hint = did_you_mean(default, agents) or " Name one that loads, or `auto`."
            raise ConfigError(f"`agents.default` is `{default}`, which is no agent.{hint}")

        await asyncio.gather(*(feature.start() for feature in self.features))
        if self.receives:
            self.db.write(sessions.mark_unread, self.durable)
        await self.dispatcher.open()
        await asyncio.gather(*map(self._connect, self.platforms.values()))
        await self.dispatcher.start()
        self.background.keep_going(lambda: keep_house(self))
        self.background.keep_going(self.registry.files.watch)
        for feature in self.features:
            self.background.keep_going(feature.work)

    async def _connect(self, platform: Platform) -> None:
        """A passing fault is tried again. A wrong token is not."""
        start = platform.start if self.receives else platform.start_sending
        for pause in CONNECT_PAUSES:
            try:
                return await start(self)
            except Unavailable as error:
                log.warning("Not connected to %s yet. %s", platform.name.title(), error)
                await asyncio.sleep(error.retry_after if isinstance(error, Throttled) else pause)
        return await start(self)

    async def warm_up(self) -> None:
        """Load what the first question would otherwise wait for."""
        workspaces = {EVERYWHERE, *await self.db.read(versions.workspaces)}
        agents = {a for each in workspaces for a in (await self.registry.agents(each)).values()}
        await self.model.start()
        if self.dispatcher.runs_turns and self.config.agents.default == AUTO and len(agents) > 1:
            try:
                await self.router.prepare([*agents], self.config.beside("vectors"))
            except ThreadshotError as error:
                log.warning("Not routing: %s", error)

    async def close(self, drain_seconds: float = DRAIN_SECONDS) -> None:
        await self.dispatcher.drain(drain_seconds)
        await self.courier.tasks.cancel()
        await self.background.cancel()
        # First, since they finish the commands that they have taken.
        await asyncio.gather(*(platform.close() for platform in self.platforms.values()))
        await asyncio.gather(
            self.dispatcher.close(),
            *(model.close() for model in (self.model, *self.models.values())),
            *(feature.close() for feature in self.features),
            self.embedder.close(),
            sandbox.close(),
        )
        await self.db.close()

    async def check(self, workspace: str, source: str, name: str = "", file: str = "") -> Agent:
        """Read an agent that is written in a workspace. Raises `AgentError` with all its faults."""
        agent = await self.registry.check(workspace, self.redact(source), name, file)
        found = [p for feature in self.features for p in await feature.check(agent, workspace)]
        agent.warnings += settle(found, file)
        return agent

    def feature(self, kind: type[F]) -> F:
        return next(feature for feature in self.features if isinstance(feature, kind))

    # What adapters call.

    async def follows(self, place: Place) -> bool:
        return await self.inbox.follows(place)

    async def receive(self, message: Message) -> None:
        await self.inbox.receive(message)

    async def deleted(self, platform: str, channel: str, message_id: str) -> None:
        await self.inbox.deleted(platform, channel, message_id)

    async def thread_deleted(self, place: Place) -> None:
        if erased := await self.db.write(erasing.erase_session, session_id(place)):
            await self.dispatcher.drop(erased)

    async def first_to_hear(self, event: str) -> bool:
        return await self.pacer.take(Rate(f"event {event}", 1, 900))

    async def act(self, request: Request) -> None:
        self.db.expire()
        await commands.act(self, request)

    async def suggest(self, place: Place, person: Person, typed: str) -> Sequence[Option]:
        return await commands.suggest(self, place, person, typed)

    def signatures(self) -> Sequence[Signature]:
        return commands.signatures()

    async def choose_workspace(self, person: str, among: Sequence[str]) -> str | None:
        chosen = await self.db.read(settings.applying, EVERYWHERE, "workspace", person=person)
        return next((workspace for workspace in chosen if workspace in among), None)

    async def remember_workspace(self, person: str, workspace: str) -> None:
        await self.db.write(settings.put, EVERYWHERE, "workspace", workspace, person=person)

    def reconnected(self, platform: str) -> None:
        self.connections[platform] += 1
        marked = self.db.write(sessions.mark_unread, [platform])
        if not self.dispatcher.draining:  # It would outlive the connections that it uses.
            self.background.start(sweep(self, platform, marked))


def connect_models(config: Config) -> tuple[Model, dict[str, Model]]:
    """The main model, and the further ones by name."""
    main = connect(config.model, config.env)
    named = {name: connect(each, config.env, main=False) for name, each in config.models.items()}
    for model, each in zip(
        (main, *named.values()), (config.model, *config.models.values()), strict=True
    ):
        model.fallback = named[each.fallback] if each.fallback else None
    return main, named
