"""The two sides of an adapter: what a platform does for us, and whom it tells."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Protocol, TypeAlias

from agents.errors import ThreadshotError
from agents.models import base as models
from bot.events import Attachment, Message, Person, Place, Request
from bot.ui import Option, Post, Signature

Operation: TypeAlias = Literal["post", "edit", "delete", "read", "typing"]


@dataclass(frozen=True, slots=True)
class Rate:
    """At most `count` calls in any `seconds`, among all the calls that share `key`."""

    key: str
    count: int
    seconds: float


@dataclass(frozen=True, slots=True)
class Finding:
    """One line of `doctor`."""

    text: str
    fix: str = ""
    """Empty when all is well."""
    warning: bool = False


class PlatformError(ThreadshotError):
    """Trying again will not help: no permission, a locked thread, a wrong token."""


class Unavailable(PlatformError):
    """Worth another try. The call may have taken effect all the same."""


class Throttled(Unavailable):
    def __init__(self, retry_after: float) -> None:
        super().__init__(f"Rate limited for {retry_after:g} s.")
        self.retry_after = retry_after


class MessageGone(PlatformError):
    """The message cannot be edited any more, though a new post may work."""


class Listener(Protocol):
    """The service, as an adapter sees it."""

    async def follows(self, place: Place) -> bool:
        """Whether a message here matters without a mention. Cheap: ask before any look-up."""

    async def receive(self, message: Message) -> None:
        """Take a new or edited message, by anyone but us. Acknowledge it only once this returns.

        Repeats are harmless, and an edit never starts a turn.
        """

    async def deleted(self, platform: str, channel: str, message_id: str) -> None:
        """A message is gone. `channel` is as in `Place`."""

    async def thread_deleted(self, place: Place) -> None:
        """A thread is gone, with all that was said in it."""

    async def first_to_hear(self, event: str) -> bool:
        """Whether this process is the one to act on an event that every `serve` is sent."""

    async def act(self, request: Request) -> None:
        """Run a command. Never raises. The adapter acknowledges in time if this is slow."""

    async def suggest(self, place: Place, person: Person, typed: str) -> Sequence[Option]:
        """At most 25 agents, for autocomplete."""

    def signatures(self) -> Sequence[Signature]:
        """The slash commands."""

    async def choose_workspace(self, person: str, among: Sequence[str]) -> str | None:
        """The workspace that a person picked for their direct messages, if it is `among` these."""

    async def remember_workspace(self, person: str, workspace: str) -> None: ...

    def reconnected(self, platform: str) -> None:
        """Events may have been missed. Call on every new connection, the first included."""


class Platform(ABC):
    """Each method makes one attempt and raises a `PlatformError`. Pacing and retries are shared."""

    name: str
    field_chars: int
    """The most that a form's field holds."""
    form_fields: int = 100
    commands_in_threads: bool = True
    durable: bool = True
    """Whether its conversations outlive this process, so that the next must finish their turns."""
    draft_seconds: float = 1.0
    """The least time between two edits of a draft."""
    slash: str = "/agent"
    """How people type the command here. The admins' is this with `-admin`."""

    @abstractmethod
    async def start(self, listener: Listener) -> None:
        """Return once connected, and reconnect from then on."""

    async def start_sending(self, listener: Listener) -> None:
        """As `start`, for a worker: it posts and looks things up, but is sent no events."""
        await self.start(listener)

    @abstractmethod
    async def close(self) -> None: ...

    @abstractmethod
    def split(self, markdown: str) -> list[str]:
        """Text in this platform's markup, inert, in parts that each fit a post beside its steps."""

    @abstractmethod
    async def post(self, place: Place, post: Post, key: str) -> str:
        """Returns the new message's id. `key`, of at most 25 characters, lets `find` know it."""

    @abstractmethod
    async def edit(self, place: Place, message_id: str, post: Post, key: str) -> None: ...

    @abstractmethod
    async def delete(self, place: Place, message_id: str) -> None:
        """Succeeds if the message is already gone."""

    @abstractmethod
    async def person(self, workspace: str, person_id: str) -> Person: ...

    @abstractmethod
    async def download(self, attachment: Attachment, limit: int) -> bytes:
        """Refuses a file of more than `limit` bytes."""

    async def name_of(self, workspace: str, key: str) -> str:
        """A channel, group or person as plain text, such as `#general`. Failing that, the id."""
        return key

    async def find(self, place: Place, key: str, since: float) -> str | None:
        """The id of our post with this key, when we do not know whether it was made."""
        return None

    async def read(self, place: Place, since: float, limit: int) -> list[Message]:
        """The newest messages of others sent after `since`, oldest first.

        In a thread, its first message is included whenever it was sent after `since`.
        """
        return []

    async def open_thread(self, place: Place, title: str) -> None:  # noqa: B027 - optional
        """Make sure that `place.thread` exists. Safe to repeat."""

    async def typing(self, place: Place, active: bool) -> None:  # noqa: B027 - optional
        """Show or clear a sign of life that is not a message."""

    def trace(  # noqa: B027 - optional
        self,
        turn: str,
        model: models.Model,
        request: models.Request,
        reply: models.Completion | Exception,
        seconds: float,
    ) -> None:
        """Hears each exact request of its turns. Only the playground keeps them."""

    def rate(self, operation: Operation, place: Place) -> Rate | None:
        """The budget that a call spends."""
        return None

    @property
    def healthy(self) -> bool:
        """Whether events are getting through."""
        return True
