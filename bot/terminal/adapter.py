"""The platform. It only keeps what was posted, for whoever draws it."""

import getpass
from pathlib import Path

from bot.events import LOCAL, Attachment, Person, Place
from bot.platform import Listener, Platform, PlatformError
from bot.render import MOST_CHARS
from bot.ui import Post


class Terminal(Platform):
    name = LOCAL
    field_chars = 1_000_000
    durable = False
    draft_seconds = 0.08

    def __init__(self) -> None:
        self.user = Person("operator", _login_name(), admin=True)
        self.posts: dict[Place, dict[str, Post]] = {}
        """What is new or changed in each conversation. Whoever prints posts takes them out."""

    async def start(self, listener: Listener) -> None:
        pass

    async def close(self) -> None:
        pass

    def split(self, markdown: str) -> list[str]:
        text = markdown.rstrip()
        return [text[at : at + MOST_CHARS] for at in range(0, len(text), MOST_CHARS)]

    async def post(self, place: Place, post: Post, key: str) -> str:
        await self.edit(place, key, post, key)
        return key

    async def edit(self, place: Place, message_id: str, post: Post, key: str) -> None:
        self.posts.setdefault(place, {})[message_id] = post

    async def delete(self, place: Place, message_id: str) -> None:
        self.posts.get(place, {}).pop(message_id, None)

    async def person(self, workspace: str, person_id: str) -> Person:
        return self.user

    async def download(self, attachment: Attachment, limit: int) -> bytes:
        try:
            with Path(attachment.url).open("rb") as file:
                content = file.read(limit + 1)
        except OSError as error:
            raise PlatformError(f"Cannot read {attachment.name}: {error.strerror}.") from None
        if len(content) > limit:
            raise PlatformError(f"{attachment.name} is over {limit:,} bytes. Make it smaller.")
        return content


def _login_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container may run under an id that has no name.
        return "operator"
