"""The Funcs that read a thread's files, each offered only where there is a file for it."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress

from agents.agent import Agent
from agents.errors import ThreadshotError
from agents.funcs import Func
from agents.replies import model_for
from bot.context import ChatContext
from bot.features.attachments.charts import chart
from bot.features.attachments.fetching import attached, download, find, opened
from bot.features.attachments.images import view_image
from bot.features.attachments.layout import NoTable
from bot.features.attachments.querying import is_table, query_table
from bot.features.base import Feature
from bot.features.documents.converting import Section, convert, kind_of
from bot.features.documents.passages import PASSAGE_CHARS, split
from bot.features.documents.ranking import best_passages
from storage.files import StoredFile

WHOLE_CHARS = 12_000
EARLY_FILES = 10
EARLY_SECONDS = 30


async def read_file(file: str, context: ChatContext, query: str = "") -> str:
    """Read an attached file, such as #doc1. A long one is searched for query."""
    found = await find(file, context)
    if found.key.startswith("image"):
        return await view_image(file, query or "Describe it.", context)
    if not is_table(found):
        return await _read(found, query, context)
    try:
        return await query_table(file, context)
    except NoTable as error:  # A spreadsheet may also be a form or a page of notes.
        return f"It has no totals: {error} As text:\n\n{await _read(found, query, context)}"


async def _read(found: StoredFile, query: str, context: ChatContext) -> str:
    media_type = "" if kind_of(found.name) else found.media_type  # A platform's is a guess.
    sections = await convert(found.name, await opened(found, context), media_type)
    room = min(WHOLE_CHARS, (await model_for(context.agent, context).features()).context_tokens)
    if (size := sum(len(each.text) + len(each.page) + 5 for each in sections)) <= room:
        return _quoted(sections)
    passages, count = await asyncio.to_thread(split, sections), min(6, room // PASSAGE_CHARS) or 1
    long = f"{found.name} has {size:,} characters, too many to read whole."
    if not query:
        return f"{long} Give a query to search it. It begins:\n\n{_quoted(passages[:count])}"
    best = await best_passages(query, passages, context.service.embedder, count)
    return f"{long} The passages that best match:\n\n{_quoted(best)}"


async def fixie_query_embed(query: str, context: ChatContext) -> str:
    """Ask about the attachment that the query names, such as #doc1."""
    return await read_file(query, context, query)


READ, VIEW, QUERY, EMBED = (
    Func.of(function, repeatable=True, long_running=True)
    for function in (read_file, view_image, query_table, fixie_query_embed)
)
CHART = Func.of(chart, repeatable=True)


class Attachments(Feature):
    harmless = (READ, VIEW, QUERY, EMBED, CHART)

    async def equip(self, agent: Agent, context: ChatContext) -> Sequence[Func]:
        turn = context.turn
        if not turn or (
            turn.message_id == context.place.thread and "[#" not in turn.transcript.question
        ):
            return ()  # A thread's first message, with no file: there is nothing to look up.
        here = await attached(context)
        # Discord's links expire. What fails now is tried again, and reported, when it is read.
        with suppress(TimeoutError):
            async with asyncio.timeout(EARLY_SECONDS):
                for file in filter(lambda file: file.url, here[-EARLY_FILES:]):
                    with suppress(ThreadshotError):
                        await download(file, context)
        documents = any(file.key.startswith("doc") for file in here)
        images = any(file.key.startswith("image") for file in here)
        tables = any(map(is_table, here))
        offers = (READ, documents), (VIEW, images), (QUERY, tables), (CHART, tables)
        return [func for func, matters in offers if matters and func.name not in agent.funcs]


def _quoted(sections: Sequence[Section]) -> str:
    return "\n\n".join(f"[{s.page}]\n{s.text}" if s.page else s.text for s in sections)
