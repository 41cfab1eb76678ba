"""Finding the attachment that a model names, and getting its bytes."""

import re

from agents.errors import FuncError
from agents.text import one_line
from bot.context import ChatContext
from bot.events import Attachment
from bot.sessions import session_id
from storage import files
from storage.files import StoredFile

MOST_BYTES = 20_000_000

_KEY = re.compile(r"\b(?:doc|image)\d+\b")


async def attached(context: ChatContext) -> list[StoredFile]:
    return await context.service.db.read(files.attached, session_id(context.place))


async def find(text: str, context: ChatContext) -> StoredFile:
    """The newest file with this name, or else the one whose key the text holds."""
    here, text = await attached(context), text.strip().casefold()
    named = [file for file in here if file.name.casefold() == text]
    found = named or [file for file in here if file.key in _KEY.findall(text)[:1]]
    if not found:
        known = ", ".join(f"#{file.key} ({one_line(file.name, 60)})" for file in here[-20:])
        raise FuncError(f"name one of the files: {known}." if here else "no file is attached here.")
    return found[-1]


async def download(file: StoredFile, context: ChatContext) -> bytes:
    db, platform = context.service.db, context.service.platforms[context.place.platform]
    if file.size > MOST_BYTES:
        raise FuncError(f"{file.name} is over {MOST_BYTES // 10**6} MB. Attach a smaller file.")
    if not file.url:
        return await db.read(files.content, file.id) or b""
    source = Attachment(file.name, file.size, file.url, file.media_type)
    content = await platform.download(source, MOST_BYTES)
    await db.write(files.keep, file.id, content)
    return content


async def opened(file: StoredFile, context: ChatContext) -> bytes:
    """The bytes, for a model to learn from."""
    await context.took_in("private")
    return await download(file, context)
