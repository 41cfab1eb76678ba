"""An agent's documents: how their index stands, uploading and removing them."""

from pathlib import PurePath

from agents.errors import ThreadshotError
from agents.text import one_line, plural
from bot.commands.call import Call, Refusal
from bot.commands.table import AGENT, PAGE, command, hidden
from bot.commands.wording import listed, number, page_number, when
from bot.features.documents.converting import MAX_BYTES, convert
from bot.features.documents.entries import Entry
from bot.features.documents.feature import Documents
from bot.markdown import code, escape
from bot.ui import Button, Control, Field, Form, Menu, Option, Param, Reply
from storage import documents
from storage.documents import Document, Source

FILE = Param("file", "A document to add", "file", required=False)
MOST_UPLOADS = 500
MENU = 25


@command(
    "agent-admin",
    "documents",
    "See, upload and remove an agent's documents",
    AGENT,
    FILE,
    PAGE,
    editors=True,
)
async def show(call: Call, name: str, page: str = "") -> Reply:
    if call.request.files:
        return await upload(call, name)
    return await _status(call, name, page=page_number(page))


@command("agent-admin", "upload-documents", "", AGENT, editors=True)
async def upload(call: Call, name: str) -> Reply:
    name = (await call.edited_agent(name)).name
    if not call.request.files:
        if call.request.submitted:
            raise Refusal("No file was chosen, so nothing changed.")
        hint = f"Everyone who can use {name} will be able to read it."
        fields = (Field("file", "Document", "file", hint=hint, required=True),)
        form = Form(
            f"Documents of {name}", f"agent-admin upload-documents {name}", fields, "Upload"
        )
        return await call.offer(form, "Choose a PDF, Word, PowerPoint, Excel, HTML or text file.")
    await call.request.respond(Reply("Reading…"))
    notes = []
    for file in call.request.files:
        title, before = one_line(file.name, 200), await _uploads(call, name)
        try:
            if len(before) >= MOST_UPLOADS and title not in before:
                raise Refusal(f"An agent can hold {MOST_UPLOADS} uploads. Remove one first.")
            text = await convert(title, await call.platform.download(file, MAX_BYTES))
        except ThreadshotError as error:
            notes.append(escape(str(error)))
            continue
        await call.service.feature(Documents).upload(call.place.workspace, name, title, text)
        await call.audit(f"uploaded {title} to {name}")
        notes.append(f"{'Replaced' if title in before else 'Added'} {code(title)}.")
    return await _status(call, name, *notes)


@command("agent-admin", "remove-document", "", AGENT, hidden("document"), editors=True)
async def remove(call: Call, name: str, document: str) -> Reply:
    name = (await call.edited_agent(name)).name
    uploads = {each.id: each for each in (await _uploads(call, name)).values()}
    if not (found := uploads.get(number(document))):
        raise Refusal("That document is no longer there.")
    await call.service.feature(Documents).remove(found)
    await call.audit(f"removed {found.name} from {name}")
    return await _status(call, name, f"Removed {code(found.name)}.")


@command("agent-admin", "index-documents", "", AGENT, editors=True)
async def index_again(call: Call, name: str) -> Reply:
    feature = call.service.feature(Documents)
    for source in await _sources(call, name):
        feature.indexer.tend(source, now=True)
    return await _status(call, name, "Looking for changes.")


async def _sources(call: Call, name: str) -> list[Source]:
    agent = await call.edited_agent(name)
    return (await call.service.feature(Documents).sources(agent, call.place.workspace))[0]


async def _uploads(call: Call, name: str) -> dict[str, Document]:
    source = await call.service.db.read(documents.source, call.place.workspace, "", name)
    return await call.service.db.read(documents.documents_of, source.id) if source else {}


async def _status(call: Call, name: str, *notes: str, page: int = 1) -> Reply:
    feature, agent = call.service.feature(Documents), await call.edited_agent(name)
    sources, problems = await feature.sources(agent, call.place.workspace)
    name, lines = agent.name, []
    for source in sources:
        feature.indexer.tend(source)
        held = (await call.service.db.read(documents.documents_of, source.id)).values()
        problems += [*source.problems, *(each.problem for each in held if each.problem)]
        facts = [plural(sum(not each.problem for each in held), "document")]
        if job := feature.indexer.jobs.get(source.id):
            facts.append(f"indexing: {job.progress}")
        elif source.read_at:
            facts.append(f"read {when(source.read_at)}")
        if source.entry or held:
            lines.append(f"- {_title(source)}: {', '.join(facts)}")
    if lines and feature.indexer.embedding_problem:
        problems.append(f"Only keywords are searched. {feature.indexer.embedding_problem}")
    heading = f"**{escape(name)}** {'searches:' if lines else 'has no documents yet.'}"
    trouble = ["", "**Problems**", listed([*map(escape, problems)])] if problems else []

    controls: list[Control] = [Button("Upload", f"agent-admin upload-documents {name}", "primary")]
    if lines:
        controls.append(Button("Index again", f"agent-admin index-documents {name}"))
        controls.append(Button("Refresh", f"agent-admin documents {name}"))
    uploads = [*(await _uploads(call, name)).values()][(page - 1) * MENU :]
    if options := tuple(Option(str(each.id), each.name) for each in uploads[:MENU]):
        controls.append(Menu("Remove an upload", f"agent-admin remove-document {name}", options))
    if uploads[MENU:]:
        controls.append(Button("More uploads", f"agent-admin documents {name} {page + 1}"))
    return Reply("\n".join([*notes, heading, *lines, *trouble]), tuple(controls))


def _title(source: Source) -> str:
    if not source.entry:
        return "Uploads"
    entry = Entry.parse(source.entry)
    return code(entry.target if entry.on_web else PurePath(entry.target).name)
