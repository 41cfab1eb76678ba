"""What the fake Slack and the fake Discord have in common, so that one suite drives both.

A fake is a loopback server that the real SDK talks to. A test acts in it as people would, and
reads back what they would see. These people exist on each: `admin`, `alice`, `bob`, `guest`,
`stranger` (Slack Connect, or in no served server) and `otherbot`; and these channels: `general`,
`random` and `secret` (private, for `admin` and `alice`). `channel="dm"` is the person's direct
messages with the bot. `elsewhere`, a second served workspace or server where the platform has
them, holds the channel `elsewhere` and its admin `outsider`.
"""

import asyncio
from abc import ABC, abstractmethod
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Spot:
    """Where people talk: a channel's top level, or a thread in it."""

    channel: str
    thread: str = ""


@dataclass
class Seen:
    """A message as people see it. A fake keeps it up to date through edits."""

    id: str
    spot: Spot
    """With the platform's ids, so that it can be passed back as `where`."""
    author: str
    """A person's name, or `bot`."""
    text: str = ""
    steps: str = ""
    """The folded line."""
    footer: str = ""
    controls: list[str] = field(default_factory=list)
    """The labels of its buttons and menus."""
    files: dict[str, bytes] = field(default_factory=dict)
    versions: list[str] = field(default_factory=list)
    """Every text that it has had."""

    @property
    def thread(self):
        """The thread that it is in, or would start."""
        return Spot(self.spot.channel, self.spot.thread or self.id)


@dataclass
class SeenForm:
    title: str
    values: dict[str, str]
    """By field name."""
    errors: dict[str, str] = field(default_factory=dict)


@dataclass
class Response:
    """What one person gets back from a command, a click or a form. Kept up to date."""

    messages: list[Seen] = field(default_factory=list)
    form: SeenForm | None = None

    @property
    def text(self):
        errors = self.form.errors.values() if self.form else ()
        return "\n".join([*(message.text for message in self.messages), *errors])


@dataclass
class Fault:
    """What happens to a call in place of success."""

    kind: str
    """`error` (Slack's 200 with ok false, Discord's 500), `429`, `503`, `drop` (the connection
    closes), `archived`, `gone` or `forbidden`."""
    after_effect: bool = False


class FakeChat(ABC):
    """Use as `async with`. Wherever `where` is taken, it is a channel's name or a `Spot`."""

    name: str
    env: dict[str, str]
    """The tokens."""
    config: dict
    """This platform's section of `config.toml`."""
    violations: list[str]
    """Whatever the real service would have refused as malformed or too large."""
    pings: list[str]
    """Whatever would have notified someone or unfurled a link."""
    calls: list[tuple[str, dict]]
    """Each API call. Posts, edits, deletions and reads go by `post`, `edit`, `delete`, `read`."""
    throttled: int
    """How many calls got a 429 for being over the documented rate."""
    enforce_rates = False
    fault = None
    """A function from a call's name to a `Fault` or None, asked for each call."""

    @abstractmethod
    async def say(
        self, person, text, where="general", *, mention=False, files=None, deliver=True, age=0
    ) -> Seen:
        """Post a message. `@name` in the text mentions that person.

        With `deliver` off, or no socket open, it only enters the history, `age` seconds ago.
        """

    @abstractmethod
    async def edit(self, message, text): ...

    @abstractmethod
    async def delete(self, message): ...

    @abstractmethod
    async def redeliver(self, message): ...

    @abstractmethod
    async def command(self, person, line, where="general", *, files=None) -> Response:
        """Type `/agent use dice` or the like, and wait for the first reply."""

    @abstractmethod
    async def click(self, person, message, label, value=None) -> Response:
        """Press a button, or choose `value` in a menu. `message` may be a `Response`."""

    @abstractmethod
    async def shortcut(self, person, message, label) -> Response: ...

    @abstractmethod
    async def submit(self, person, response, values=None, files=None) -> Response:
        """Send the response's form back, with `values` typed over what it held."""

    @abstractmethod
    async def unfold(self, person, message) -> str:
        """The steps' details, opened in this platform's way."""

    @abstractmethod
    def messages(self, where) -> list[Seen]:
        """What everyone there sees now, oldest first."""

    @abstractmethod
    def id_of(self, name) -> str:
        """The platform's id for a person, a channel, or the group `helpers`, which `bob` is in."""

    @abstractmethod
    def set_admin(self, person, admin): ...

    @property
    @abstractmethod
    def sockets(self) -> int:
        """How many connections are open and ready for events."""

    @abstractmethod
    async def drop_sockets(self, *, silently=False):
        """Close every connection, or leave them open and never speak on them again."""

    def posts(self, where):
        return [message for message in self.messages(where) if message.author == "bot"]


async def until(condition, seconds=60, every=0.01):
    """Wait for a condition and return its value. The limit only keeps a failure from hanging."""
    async with asyncio.timeout(seconds):
        while not (value := condition()):
            await asyncio.sleep(every)
    return value
