"""The Funcs `fetch` and `search`."""

from __future__ import annotations

from typing import TYPE_CHECKING, cast

from agents.context import Context
from agents.errors import FuncError
from agents.funcs import Func
from bot.features.base import Feature
from bot.features.browsing.leaks import clear_to_send, landed, reading
from bot.features.browsing.pages import HTML
from bot.features.browsing.settings import host_of
from bot.features.documents import converting

if TYPE_CHECKING:
    from bot.context import ChatContext
    from bot.features.browsing.guard import Response

PART_CHARS = 8_000


async def fetch(url: str, context: Context, part: int = 1) -> str:
    """Read a web page. A long one comes in parts."""
    from bot.features.browsing.guard import request, web_address

    chat = cast("ChatContext", context)
    network, url = chat.service.config.network, url.strip().strip("<>")
    address = web_address(url if "://" in url else f"https://{url}")
    internal = host_of(address) in network.allow_hosts
    roam = await clear_to_send(chat, configured=internal)
    async with reading(chat, private=internal):
        reply = await request(network, "GET", address, roam=roam)
        await landed(chat, reply.url)
        text = await _text_of(reply)
    size = min(PART_CHARS, context.limits.result_chars // 2 or PART_CHARS)
    parts = [text[start : start + size] for start in range(0, len(text), size)]
    if not parts:
        raise FuncError("the page has no text. It may need a browser to run its scripts.")
    if not 1 <= part <= len(parts):
        raise FuncError(f"`part` must be from 1 to {len(parts)} for this page.")
    which = f" (part {part} of {len(parts)})" if len(parts) > 1 else ""
    return f"Source: {reply.url}{which}\n\n{parts[part - 1]}"


async def markdown_of(page: Response) -> str:
    sections = await converting.sections_of(
        page.url, page.body, converting.WHOLE_PAGE, page.charset
    )
    return "".join(
        f"# {each.page}\n\n{each.text}" if each.page and each.text[:2] != "# " else each.text
        for each in sections
    )


async def _text_of(reply: Response) -> str:
    if not reply.ok:
        raise FuncError(f"{host_of(reply.url)} answered with status {reply.status}.")
    if reply.media_type in HTML:
        return await markdown_of(reply)
    if reply.media_type.startswith("text/") or reply.media_type.endswith(("json", "xml")):
        return reply.text.strip()
    raise FuncError(f"that is a file ({reply.media_type}), not a page. It can be attached instead.")


async def search(query: str, context: Context) -> str:
    """Search the web. Gives titles, addresses and extracts."""
    from bot.features.browsing.engines import find

    chat = cast("ChatContext", context)
    config = chat.service.config
    await clear_to_send(chat, configured=bool(config.search.model_fields_set))
    async with reading(chat, private=False):
        hits = await find(config, query)
    lines = (
        f"{number}. {hit.title} <{hit.url}>\n{hit.snippet}" for number, hit in enumerate(hits, 1)
    )
    return "\n".join(lines) or "Nothing was found. Try other words."


class Browsing(Feature):
    funcs = (Func.of(fetch, repeatable=True), Func.of(search, repeatable=True))
