"""Registering, editing and removing a workspace's agents."""

from dataclasses import replace
from pathlib import PurePath

from agents.agent import Agent
from agents.authoring.loading import decode
from agents.authoring.parts import Parts, join_source, locate, split_source
from agents.authoring.sections import MAX_BYTES
from agents.errors import AgentError, Problem
from agents.text import one_line, plural, shorten
from bot.choosing import AUTO
from bot.commands.picking import paged
from bot.commands.table import AGENT, Call, Refusal, command, hidden
from bot.markdown import code, escape, size
from bot.ui import Field, File, Form, Param, Reply
from storage import settings
from storage.versions import Conflict

FILE = Param("file", "A Markdown file, in place of the form", "file", required=False)
UPLOAD = Field("file", "Markdown file", "file")
FIELDS = (
    Field("name", "Name", hint="Such as ferry or leave-policy"),
    Field("description", "Description", hint="What it is for. Questions are routed by this."),
    Field("instructions", "Instructions", "text", hint="Who it is, and how it should answer"),
    Field("examples", "Examples", "text", hint="Q: … then Ask Func[x]: …, Func[x] says: …, A: …"),
    Field("funcs", "Funcs", "text", hint="Python functions, which run in a sandbox"),
)
LISTED_PROBLEMS = 10


@command("agent-admin", "register", "Add an agent, by form or from a file", FILE)
async def register(call: Call) -> Reply:
    if call.request.files:
        return await save(call)
    return await call.offer(_form(call, Parts(), None), "Describe the new agent.")


@command("agent-admin", "edit", "Change an agent", AGENT, FILE)
async def edit(call: Call, name: str) -> Reply:
    agent = await _own(call, name)
    if call.request.files:
        return await save(call, agent.name, str(agent.version))
    form = _form(call, split_source(agent.source), agent)
    if all(size(field.value) <= call.platform.field_chars for field in form.fields):
        return await call.offer(form, f"Edit **{escape(agent.name)}**.")
    too_long = f"**{escape(agent.name)}** has outgrown the form. Edit this file, then upload it."
    upload = await call.offer(replace(form, fields=(UPLOAD,)), too_long, "Upload")
    return replace(upload, form=None, files=(File(f"{agent.name}.md", agent.source.encode()),))


@command("agent-admin", "save", "", hidden("name", required=False), hidden("base", required=False))
async def save(call: Call, name: str = "", base: str = "0") -> Reply:
    """Where both forms, and files, arrive. `base` is the version that was being edited."""
    editing = await _own(call, name) if name else None
    after = int(base) if base.isdecimal() else 0
    if call.request.files:
        return await _save_file(call, editing, after)
    typed = {f.name: call.request.values[f.name] for f in FIELDS if f.name in call.request.values}
    if not typed:
        raise Refusal("No file was chosen, so nothing changed.")
    parts = replace(split_source(editing.source) if editing else Parts(), **typed)
    parts.name = editing.name if editing else parts.name
    try:
        return await _publish(call, join_source(parts), "", editing, after)
    except AgentError as error:
        problems = [(*locate(parts, problem.line), problem) for problem in error.problems]
    except Conflict as error:
        advice = " Save again to replace their version." if editing else ""
        problems = [("instructions" if editing else "name", 0, Problem(f"{error}{advice}"))]
    return await _form_again(call, _form(call, parts, editing), problems)


async def _save_file(call: Call, editing: Agent | None, after: int) -> Reply:
    upload = call.request.files[0]
    if PurePath(upload.name).suffix.lower() not in (".md", ".markdown", ".txt", ""):
        raise Refusal(f"{code(upload.name)} is not a Markdown file. Upload the agent as `.md`.")
    try:
        source = decode(await call.platform.download(upload, MAX_BYTES), upload.name)
        return await _publish(call, source, upload.name, editing, after)
    except AgentError as error:
        raise Refusal(f"Nothing was saved.\n{_listed(list(map(str, error.problems)))}") from None


async def _publish(call: Call, source: str, file: str, editing: Agent | None, after: int) -> Reply:
    registry, workspace = call.service.registry, call.place.workspace
    name = editing.name if editing else PurePath(file).stem
    agent = await registry.check(workspace, source, name, file)
    if editing and agent.name != editing.name:
        raise Refusal(f"That file is for {code(agent.name)}, not for {code(editing.name)}.")
    await registry.publish(workspace, agent, call.person.id, after)
    sample = one_line(next(iter(agent.questions), "Hello"), 80)
    done = (
        f"**{escape(agent.name)}** is live. Try {call.spelled(f'agent ask {agent.name} {sample}')}"
    )
    return Reply("\n".join((done, _listed([warning.message for warning in agent.warnings]))))


def _form(call: Call, parts: Parts, editing: Agent | None) -> Form:
    fields = [replace(field, value=getattr(parts, field.name)) for field in FIELDS]
    if editing:
        del fields[0]
    if len(fields) < call.platform.form_fields:
        fields.append(replace(UPLOAD, label="Or a Markdown file, in place of all that"))
    if editing:
        line = f"agent-admin save {editing.name} {editing.version}"
        return Form(f"Edit {editing.name}", line, tuple(fields))
    return Form("Register an agent", "agent-admin save", tuple(fields), "Register")


async def _form_again(call: Call, form: Form, problems: list[tuple[str, int, Problem]]) -> Reply:
    """The form as it was typed, with each problem at its field."""
    kinds = {field.name: field.kind for field in form.fields}
    errors: dict[str, list[str]] = {}
    for name, line, problem in problems:
        at_line = problem.line and kinds.get(name) != "line"
        where = f"line {line}: " if at_line else ""
        if name not in kinds:  # The tests and settings, which only the file shows.
            name, where = "instructions", f"in its {name}, {where}"
        errors.setdefault(name, []).append(where + problem.message)
    fields = [replace(f, error=shorten(" ".join(errors.get(f.name, ())), 600)) for f in form.fields]
    listed = _listed([f"{name.title()}, {each}" for name in errors for each in errors[name]])
    return await call.offer(
        replace(form, fields=tuple(fields)), f"Nothing was saved yet.\n{listed}", "Fix it"
    )


@command("agent-admin", "remove", "Take an agent away", AGENT)
async def remove(call: Call, name: str) -> Reply:
    agent = await _own(call, name)
    await call.service.registry.remove(call.place.workspace, agent.name)
    backup = File(f"{agent.name}.md", agent.source.encode())
    return Reply(f"Removed **{escape(agent.name)}**. This file brings it back.", files=(backup,))


@command("agent-admin", "list", "See where each agent comes from", hidden("page", required=False))
async def list_agents(call: Call, page: str = "") -> Reply:
    shown, more = paged(await call.agents(), page, "agent-admin list")
    own = await call.service.registry.registered(call.place.workspace)
    lines = (
        f"- **{escape(name)}** "
        + (f"version {agent.version}" if own.get(name) is agent else "the operator's")
        + f", {plural(len(agent.examples), 'example')}, {plural(len(agent.funcs), 'Func')}"
        for name, agent in shown.items()
    )
    return Reply("\n".join(lines) or "There are no agents yet.", more)


@command("agent-admin", "default", "Set the agent that answers in this channel", AGENT)
async def default(call: Call, name: str) -> Reply:
    name = AUTO if name.casefold() == AUTO else (await call.agent(name)).name
    place = call.place
    await call.service.db.write(settings.put, place.workspace, "agent", name, place.channel)
    who = "The best fitting agent" if name == AUTO else f"**{escape(name)}**"
    return Reply(f"{who} now answers new threads in this channel, for all who picked no other.")


async def _own(call: Call, name: str) -> Agent:
    agent = await call.agent(name)
    if (await call.service.registry.registered(call.place.workspace)).get(agent.name) is not agent:
        copy = call.spelled(f"agent show {agent.name}")
        raise Refusal(f"{code(agent.name)} is the operator's. To make your own, copy {copy}.")
    return agent


def _listed(problems: list[str]) -> str:
    lines = [f"- {one_line(problem, 300)}" for problem in problems[:LISTED_PROBLEMS]]
    rest = len(problems) - LISTED_PROBLEMS
    return "\n".join([*lines, f"- and {rest:,} more"] if rest > 0 else lines)
