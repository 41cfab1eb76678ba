"""Connecting MCP servers and remote agents, and waiving approvals."""

import asyncio
import json
from collections.abc import Iterator, Sequence
from hashlib import sha256

from agents.errors import ThreadshotError
from agents.models.base import Json
from agents.text import one_line
from bot.commands.call import Call, Refusal
from bot.commands.forms import offer_again, typed_values
from bot.commands.releasing import release
from bot.commands.table import PAGE, command, hidden
from bot.commands.wording import page_number, paged
from bot.features.browsing.settings import host_of
from bot.features.systems.feature import Systems
from bot.features.systems.servers import Offer, Servers
from bot.markdown import code, escape
from bot.ui import Button, Control, Field, Form, Menu, Option, Reply
from storage import systems
from storage.systems import Server

NAME = hidden("name")
KINDS = {"mcp": "MCP server", "agent": "Remote agent"}

FORM = Form(
    "Connect a server",
    "agent-admin server-add",
    (
        Field("name", "Name", hint="Such as desk", required=True),
        Field(
            "kind",
            "Kind",
            "choice",
            "mcp",
            required=True,
            options=tuple(Option(*each) for each in KINDS.items()),
        ),
        Field("url", "Address", hint="Such as https://desk.example.com/mcp", required=True),
        Field("secret", "The name of its stored secret", hint="The name, not the value"),
    ),
    "Connect",
)


@command("agent-admin", "connect", "Connect MCP servers and remote agents", PAGE)
async def connect(call: Call, page: str = "") -> Reply:
    servers = [*(await _servers(call).of(call.place.workspace)).values()]
    if not servers:
        return await add_server(call)
    shown, more = paged(servers, page, "agent-admin connect")
    lines = (f"- {code(s.name)} · {KINDS[s.kind]} · {_where(s)}" for s in shown)
    add = Button("Connect another", FORM.command, "primary")
    choose = Menu("Open", "agent-admin server", tuple(Option(s.name, s.name) for s in shown))
    return Reply("\n".join(lines), (add, choose, *more))


@command("agent-admin", "server-add")
async def add_server(call: Call) -> Reply:
    if not call.request.submitted:
        return await call.offer(FORM, "Describe the server.")
    typed, errors = typed_values(call, FORM)
    workspace, name, secret = call.place.workspace, typed["name"], typed["secret"].lower()
    if name in await _servers(call).of(workspace):
        errors["name"] = "That name is taken. Pick another, or disconnect that server first."
    if secret and not await call.service.db.read(systems.secret, workspace, secret):
        errors["secret"] = "No secret has that name. Store one first, and give its name here."
        typed["secret"] = ""  # It may be the value itself.
    if typed["kind"] not in KINDS:
        errors["kind"] = "Choose mcp or agent."
    if not errors:
        server = Server.model_validate(typed | {"workspace": workspace, "secret": secret})
        try:
            return await _read_again(call, server, new=True)
        except ThreadshotError as error:
            errors["url"] = one_line(str(error), 400)
    return await offer_again(call, FORM, typed, errors)


@command("agent-admin", "server", "", NAME, PAGE)
async def show_server(call: Call, name: str, page: str = "") -> Reply:
    server = await _server(call, name)
    return _shown(server, page) if server.url else await _read_again(call, server, page=page)


@command("agent-admin", "server-read", "", NAME)
async def read_server(call: Call, name: str) -> Reply:
    return await _read_again(call, await _server(call, name))


@command("agent-admin", "server-drop", "", NAME)
async def drop_server(call: Call, name: str) -> Reply:
    await call.service.db.write(systems.drop_server, call.place.workspace, name)
    await call.audit(f"disconnected the server {name}")
    return Reply(f"Disconnected {code(name)}. Calls to it now fail.")


@command("agent-admin", "waive", "", NAME, hidden("page"), hidden("tool"))
async def waive(call: Call, name: str, page: str, tool: str) -> Reply:
    return await _set_waiver(call, name, page, tool, waived=True)


@command("agent-admin", "unwaive", "", NAME, hidden("page"), hidden("tool"))
async def unwaive(call: Call, name: str, page: str, tool: str) -> Reply:
    return await _set_waiver(call, name, page, tool, waived=False)


async def _set_waiver(call: Call, name: str, page: str, digest: str, *, waived: bool) -> Reply:
    server = await _server(call, name)
    tool = next((tool["name"] for tool in server.tools if _digest(tool) == digest), None)
    if tool is None:
        raise Refusal("That tool has changed since it was shown. Open the server again.")
    server.waived = await call.service.db.write(
        systems.waive, server.workspace, server.name, tool, waived
    )
    await call.audit(f"{'waived' if waived else 'restored'} approval for {tool} of {server.name}")
    return _shown(server, page)


async def _read_again(call: Call, server: Server, *, new: bool = False, page: str = "") -> Reply:
    """Store a server as it describes itself now. For a remote agent, that is a new version."""
    servers, draft = _servers(call), None
    await call.request.respond(Reply(f"Asking {code(server.name)}…"))
    if server.kind == "mcp":
        tools = await servers.list_tools(server)
    else:
        handshake = await (await servers.remote(server)).handshake()
        tools = handshake.tools()
    server.waived = [tool["name"] for tool in tools if Offer(server, tool).waived]
    server.tools = tools
    await call.service.db.write(systems.put_server, server)
    if server.kind == "agent":
        state = (await call.service.registry.states(server.workspace)).get(server.name)
        # A new server must not replace an agent of the same name that is in use.
        after = state.head if state and (not new or state.status == "removed") else 0
        earlier = await call.source(server.name, after) if after and not new else ""
        try:
            source = await asyncio.to_thread(handshake.source, server.name, earlier)
            draft = await call.save_draft(source, after=after, name=server.name if earlier else "")
        except ThreadshotError:
            if new:
                await call.service.db.write(systems.drop_server, server.workspace, server.name)
            raise
    if server.url:
        await call.audit(f"connected the server {server.name} at {host_of(server.url)}")
    return await release(call, draft) if draft else _shown(server, page)


def _shown(server: Server, page: str) -> Reply:
    name = server.name
    tools, more = paged(server.tools, page, f"agent-admin server {name}")
    controls: list[Control] = [*more]
    lines = [f"**{escape(name)}** · {KINDS[server.kind]} · {_where(server)}"]
    if server.kind == "agent":
        lines += (f"- {code(tool['name'])}" for tool in tools)
    else:
        lines += _tool_lines(server, tools)
        for verb, label in ("waive", "Waive approval for"), ("unwaive", "Need approval for"):
            options = tuple(
                Option(_digest(tool), tool["name"], _claim(tool))
                for tool in tools
                if (tool["name"] in server.waived) == (verb == "unwaive")
            )
            line = f"agent-admin {verb} {name} {page_number(page)}"
            controls += [Menu(label, line, options)] if options else []
    if server.url:
        controls.append(Button("Read it again", f"agent-admin server-read {name}"))
        controls.append(Button("Disconnect", f"agent-admin server-drop {name}", "danger"))
    return Reply("\n".join(lines), tuple(controls))


def _tool_lines(server: Server, tools: Sequence[Json]) -> Iterator[str]:
    for tool in tools:
        state = "**runs without approval**" if tool["name"] in server.waived else "needs approval"
        about = escape(one_line(tool["description"], 100))
        yield f"- {code(tool['name'])} {state}. {_claim(tool)}. {about}"
    if tools:
        sample = code(f"mcp: {{{server.name}: [{tools[0]['name']}]}}")
        yield f"\nI cannot check a server's claims. An agent lists its tools as in {sample}."


def _claim(tool: Json) -> str:
    return f"The server {'says' if tool['read_only'] else 'does not say'} that it only reads"


def _digest(tool: Json) -> str:
    """Short enough for a menu, and good only for the tool as it was shown."""
    return sha256(json.dumps(tool, sort_keys=True).encode()).hexdigest()[:16]


def _where(server: Server) -> str:
    return code(host_of(server.url)) if server.url else "the operator's"


def _servers(call: Call) -> Servers:
    return call.service.feature(Systems).servers


async def _server(call: Call, name: str) -> Server:
    if server := (await _servers(call).of(call.place.workspace)).get(name):
        return server
    raise Refusal(f"There is no server called {code(name[:60])}.")
