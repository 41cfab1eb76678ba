"""Writing an agent in chat: by form, by file, or from a sentence."""

import asyncio
from collections.abc import Iterator
from dataclasses import replace
from pathlib import PurePath

from agents.agent import Agent
from agents.authoring.loading import decode
from agents.authoring.parts import Parts, join_source, locate, split_source
from agents.authoring.sections import MAX_BYTES
from agents.drafting import draft_agent
from agents.errors import AgentError
from agents.text import plural, shorten
from bot.commands.call import Call, Refusal
from bot.commands.releasing import draft_buttons, release
from bot.commands.table import AGENT, PAGE, command, hidden
from bot.commands.wording import listed, number, paged, shown_or_attached
from bot.markdown import code, escape, size
from bot.ui import Field, File, Form, Param, Reply
from storage.tables import AgentState
from storage.versions import Conflict

MODE = Param("mode", "`draft` saves it without publishing", required=False)
FILE = Param("file", "A Markdown file, in place of the form", "file", required=False)
UPLOAD = Field("file", "Markdown file", "file")
FIELDS = (
    Field("name", "Name", hint="Such as ferry or leave-policy"),
    Field("description", "Description", hint="What it is for. Questions are routed by this."),
    Field("instructions", "Instructions", "text", hint="Who it is, and how it should answer"),
    Field(
        "examples",
        "Examples",
        "text",
        hint="Q: … on a line, then any calls, then A: …",
    ),
    Field("funcs", "Funcs", "text", hint="Python functions, which run in a sandbox"),
    Field("tests", "Tests", "text", hint="Like examples, but A: is a phrase that the answer holds"),
)


@command(
    "agent-admin",
    "create",
    "Have the model draft an agent",
    Param("purpose", "What it should do", "text"),
)
async def create(call: Call, purpose: str) -> Reply:
    registry, workspace = call.service.registry, call.place.workspace
    context = call.context("")
    await call.request.respond(Reply("Drafting…"))
    taken = {*await registry.agents(workspace), *await registry.states(workspace)}
    source = await draft_agent(call.service.redact(purpose.strip("\"“”'")), taken, context)
    draft = await call.save_draft(source, after=0)
    shown = shown_or_attached(source, f"{draft.name}.md", "markdown")
    text = f"Here is a draft of **{escape(draft.name)}**. Check its facts, then try it."
    return replace(shown, text=f"{text}\n{shown.text}", controls=draft_buttons(draft))


@command("agent-admin", "register", "Add an agent, by form or from a file", MODE, FILE)
async def register(call: Call, mode: str = "publish") -> Reply:
    if call.request.files:
        return await save(call, mode)
    return await call.offer(_form(call, Parts(), mode, None), "Describe the new agent.")


@command("agent-admin", "edit", "Change an agent", AGENT, MODE, FILE, editors=True)
async def edit(call: Call, name: str, mode: str = "publish") -> Reply:
    state = await call.editable(name)
    if call.request.files:
        return await save(call, mode, state.name, str(state.head))
    source = await call.source(state.name, state.head)
    form = _form(call, await asyncio.to_thread(split_source, source), mode, state)
    if all(size(field.value) <= call.platform.field_chars for field in form.fields):
        return await call.offer(form, f"Edit **{escape(state.name)}**.")
    too_long = f"**{escape(state.name)}** has outgrown the form. Edit this file, then upload it."
    upload = await call.offer(replace(form, fields=(UPLOAD,)), too_long, "Upload")
    return replace(upload, form=None, files=(File(f"{state.name}.md", source.encode()),))


@command(
    "agent-admin",
    "save",
    "",
    hidden("mode"),
    hidden("name", required=False),
    hidden("base", required=False),
    editors=True,
)
async def save(call: Call, mode: str, name: str = "", base: str = "0") -> Reply:
    """Where both forms, and files, arrive. `base` is the version that was being edited."""
    if not name and not call.person.admin:
        raise Refusal("Only admins can do that.")
    as_draft = _is_draft(mode)
    editing = await call.editable(name) if name else None
    if call.request.files:
        draft = await _save_file(call, name, number(base))
    else:
        typed = {
            f.name: call.request.values[f.name] for f in FIELDS if f.name in call.request.values
        }
        if not typed:
            raise Refusal("No file was chosen, so nothing changed.")
        source = await call.source(name, editing.head) if editing else ""
        before = await asyncio.to_thread(split_source, source) if editing else Parts()
        parts = replace(before, **(typed | ({"name": editing.name} if editing else {})))
        try:
            source = await asyncio.to_thread(join_source, parts)
            draft = await call.save_draft(source, after=number(base), name=name)
        except (AgentError, Conflict) as error:
            form = _form(call, parts, mode, editing)
            if isinstance(error, AgentError):  # They have not yet been told of any newer version.
                form = replace(form, command=call.request.line)
            return await _form_again(call, form, parts, error)
    if not as_draft:
        return await release(call, draft)
    saved = f"Saved version {draft.version} of **{escape(draft.name)}** as a draft."
    return Reply(f"{saved}\n{listed([w.message for w in draft.warnings])}", draft_buttons(draft))


async def _save_file(call: Call, name: str, after: int) -> Agent:
    upload = call.request.files[0]
    if PurePath(upload.name).suffix.lower() not in (".md", ".markdown", ".txt", ""):
        raise Refusal(f"{code(upload.name)} is not a Markdown file. Upload the agent as `.md`.")
    try:
        source = decode(await call.platform.download(upload, MAX_BYTES), upload.name)
        return await call.save_draft(source, after=after, name=name, file=upload.name)
    except AgentError as error:
        raise Refusal(f"Nothing was saved.\n{listed(error.problems)}") from None


def _is_draft(mode: str) -> bool:
    if mode.casefold() not in ("draft", "publish"):
        raise Refusal(
            f"I did not expect {code(mode[:40])}. Only `draft` may follow; the form comes next."
        )
    return mode.casefold() == "draft"


def _form(call: Call, parts: Parts, mode: str, editing: AgentState | None) -> Form:
    fields = [replace(f, value=getattr(parts, f.name)) for f in FIELDS[1 if editing else 0 :]]
    fields.append(replace(UPLOAD, label="Or a Markdown file, in place of all that"))
    return Form(
        f"Edit {editing.name}" if editing else "Register an agent",
        f"agent-admin save {mode} {editing.name} {editing.head}"
        if editing
        else f"agent-admin save {mode}",
        tuple(fields[: call.platform.form_fields]),
        "Save draft" if _is_draft(mode) else "Publish",
    )


async def _form_again(call: Call, form: Form, parts: Parts, error: AgentError | Conflict) -> Reply:
    """The form as it was typed, with each problem at its field."""
    kinds = {field.name: field.kind for field in form.fields}
    errors: dict[str, list[str]] = {}
    if isinstance(error, Conflict):
        advice = "" if "name" in kinds else " Save again to replace their version with yours."
        errors[form.fields[0].name] = [f"{error}{advice}"]
    for problem in error.problems if isinstance(error, AgentError) else ():
        name, line = await asyncio.to_thread(locate, parts, problem.line)
        where = f"line {line}: " if problem.line and kinds.get(name) != "line" else ""
        if name not in kinds:  # A part that only the file shows.
            name, where = "instructions", f"in its {name}, {where}"
        errors.setdefault(name, []).append(where + problem.message)
    fields = [replace(f, error=shorten(" ".join(errors.get(f.name, ())), 600)) for f in form.fields]
    problems = listed([f"{name.title()}: {each}" for name in errors for each in errors[name]])
    again = replace(form, fields=tuple(fields))
    return await call.offer(again, f"Nothing was saved yet.\n{problems}", "Fix it")


@command("agent-admin", "list", "See the state of each agent", PAGE, editors=True)
async def list_agents(call: Call, page: str = "") -> Reply:
    registry, workspace = call.service.registry, call.place.workspace
    live, states = await registry.agents(workspace), await registry.states(workspace)
    names = sorted(name for name in {*live, *states} if call.policy.lets_edit(call.person, name))
    shown, more = paged(names, page, "agent-admin list")

    def facts(name: str) -> Iterator[str]:
        state = states.get(name)
        if state is None:
            yield "the operator's"
        elif state.status != "enabled":
            yield state.status
        elif state.live:
            yield f"version {state.live}"
        if state and state.draft:
            yield f"draft {state.draft}"
        if name in live:
            yield plural(len(live[name].examples), "example")
            yield plural(len(live[name].tests), "test")

    lines = (" · ".join((f"- **{escape(name)}**", *facts(name))) for name in shown)
    return Reply("\n".join(lines) or "There are no agents yet.", more)
