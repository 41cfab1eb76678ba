"""From draft to live and back: trying, testing, publishing and undoing."""

import asyncio
import difflib
import time
from dataclasses import replace

from agents.agent import Agent
from agents.authoring.stanzas import write_example
from agents.testing import Verdict, run_tests, squeezed
from agents.text import one_line, plural
from bot.commands.call import Call, Refusal
from bot.commands.table import AGENT, PAGE, command, hidden
from bot.commands.wording import number, paged, shown_or_attached, when
from bot.events import Place
from bot.markdown import code, escape
from bot.notices import notify
from bot.sessions import open_session
from bot.ui import Button, File, Param, Reply
from storage import sessions, versions
from storage.database import Transaction

VERSION = Param("version", "A version's number, from history", required=False)
PROGRESS_SECONDS = 5
LISTED = 10


@command("agent-admin", "try", "Open a thread on an agent's draft", AGENT, editors=True)
async def try_draft(call: Call, name: str) -> Reply:
    state = await call.editable(name)
    place, name = call.place, escape(state.name)
    here = bool(place.thread) or place.audience == "direct"
    if not here:
        text = f"**{escape(call.person.name)}** is trying version {state.head} of **{name}**."
        place = replace(place, thread=await call.post(text))
        await call.platform.open_thread(place, f"Trying {state.name}")
    await call.service.db.write(_start_trying, place, call.person.id, state.name)
    if here:
        return Reply(f"The draft of **{name}** now answers you here.")
    await notify(call.service, place, f"try {place.thread}", "Ask here, and the draft answers.")
    return Reply(f"I opened a thread on the draft of **{name}**.")


def _start_trying(tx: Transaction, place: Place, person: str, name: str) -> None:
    session = open_session(tx, place, time.time(), asker=person)
    sessions.change(tx, session.id, agent=name, routed=False, trying=True)


@command(
    "agent-admin",
    "publish",
    "Test an agent's draft and make it live",
    AGENT,
    hidden("version", required=False),
    editors=True,
)
async def publish(call: Call, name: str, version: str = "") -> Reply:
    return await release(call, await _draft(call, name, version))


async def release(call: Call, draft: Agent) -> Reply:
    """Publish a stored draft, unless it fails a test that the live version does not."""
    state = await call.editable(draft.name)
    live = await call.version(state.name, state.live) if state.live else None
    results = await _compare(call, draft, live)
    if unsure := next((new for new, _ in results if new.inconclusive), None):
        why = f"The tests could not run. {escape(unsure.actual)}"
        return Reply(f"{why} Your changes are kept as a draft.", draft_buttons(draft))
    report = _report(results, state.live)
    regressions = sum(
        not new.passed and (old is None or old.passed or old.inconclusive) for new, old in results
    )
    if not regressions:
        return await _go_live(call, draft, "", report)
    blocked = f"**Not published:** version {draft.version} fails {plural(regressions, 'test')}."
    override = Button(
        "Publish anyway", f"agent-admin override {draft.name} {draft.version}", "danger"
    )
    buttons = (*draft_buttons(draft)[:2], *([override] if call.person.admin else []))
    return Reply(f"{blocked} It is kept as a draft.\n\n{report}", buttons)


@command("agent-admin", "override", "", AGENT, hidden("version"))
async def override(call: Call, name: str, version: str) -> Reply:
    draft = await _draft(call, name, version)
    undo = call.spelled(f"agent-admin rollback {draft.name}")
    note = "You overrode its tests, and the audit log says so."
    if (await call.editable(name)).live:
        note += f" To go back: {undo}"
    return await _go_live(call, draft, ", overriding its tests", note)


def draft_buttons(draft: Agent) -> tuple[Button, ...]:
    return (
        Button("Try", f"agent-admin try {draft.name}"),
        Button("Edit", f"agent-admin edit {draft.name}"),
        Button("Publish", f"agent-admin publish {draft.name} {draft.version}", "primary"),
    )


async def _draft(call: Call, name: str, version: str) -> Agent:
    state = await call.editable(name)
    if not state.draft:
        raise Refusal(f"**{escape(state.name)}** has no draft. Version {state.live} is the latest.")
    if version and number(version) != state.draft:
        diff = call.spelled(f"agent-admin diff {state.name}")
        raise Refusal(f"The draft has changed since. See {diff}, then publish again.")
    return await call.version(state.name, state.draft)


async def _go_live(call: Call, draft: Agent, how: str, report: str) -> Reply:
    await call.service.registry.publish(call.place.workspace, draft)
    await call.audit(f"published version {draft.version} of {draft.name}{how}")
    sample = one_line(next(iter(draft.questions), "Hello"), 80)
    example = call.spelled(f"agent ask {draft.name} {sample}")
    done = f"**{escape(draft.name)}** is live as version {draft.version}.\nTry {example}"
    if (await call.editable(draft.name)).status == "disabled":
        done = f"Published version {draft.version}, but an admin has disabled {code(draft.name)}."
    warnings = "\n".join(f"- {warning.message}" for warning in draft.warnings[:LISTED])
    return Reply("\n\n".join(filter(None, (done, report, warnings))))


async def _compare(
    call: Call, draft: Agent, live: Agent | None
) -> list[tuple[Verdict, Verdict | None]]:
    """Each test's verdict on the draft and on the live version."""
    # Deleting or spoiling a test is no way to pass it: only one that passes can replace it.
    kept = {write_example(test, {}) for test in draft.tests}
    dropped = [t for t in (live.tests if live else ()) if write_example(t, {}) not in kept]
    tests, agents = [*draft.tests, *dropped], [draft, *([live] if live else [])]
    if not tests:
        return []
    done: list[Verdict] = []

    async def show_progress() -> None:
        while True:
            share = f"{len(done)} of {len(tests) * len(agents)} runs done"
            await call.request.respond(Reply(f"Testing **{escape(draft.name)}**: {share}…"))
            await asyncio.sleep(PROGRESS_SECONDS)

    context = replace(call.context(draft.name), background=True)
    progress = asyncio.create_task(show_progress())
    try:
        new, *old = [await run_tests(agent, context, tests, done.append) for agent in agents]
    finally:
        progress.cancel()
    replaced = {squeezed(each.question) for each in new[: len(draft.tests)] if each.passed}
    return [
        (verdict, old[0][index] if old else None)
        for index, verdict in enumerate(new)
        if index < len(draft.tests) or squeezed(verdict.question) not in replaced
    ]


def _report(results: list[tuple[Verdict, Verdict | None]], live: int) -> str:
    if not results:
        return ""
    tally = f"Tests: {sum(new.passed for new, _ in results)} of {len(results)} pass"
    if results[0][1]:
        tally += f" (version {live} passes {sum(bool(old and old.passed) for _, old in results)})"
    lines = [f"{tally}."]
    for new, old in sorted(results, key=lambda pair: pair[0].passed)[:LISTED]:
        before = ""
        if old and not (old.passed and new.passed):
            before = f" ({'passes' if old.passed else 'fails'} on version {live})"
        lines.append(f"{'✓' if new.passed else '✗'} {escape(one_line(new.question, 80))}{before}")
        if not new.passed:
            lines.append(f"> Expected {code(one_line(new.expected, 200))}")
            lines.append(f"> Got {code(one_line(new.actual, 200))}\n")
    return "\n".join(lines)


@command("agent-admin", "history", "List an agent's versions", AGENT, PAGE, editors=True)
async def history(call: Call, name: str, page: str = "") -> Reply:
    state = await call.editable(name, removed=True)
    stored = await call.service.db.read(versions.history, state.workspace, state.name)
    shown, more = paged(stored, page, f"agent-admin history {state.name}")
    live = "live" if state.status == "enabled" else state.status
    marks = {state.live: f" · **{live}**", state.draft: " · **draft**"}
    lines = (
        f"- Version {v.version} · {escape(v.author)} · {when(v.created_at)}"
        + marks.get(v.version, "" if v.published else " · never published")
        for v in shown
    )
    return Reply("\n".join(lines), more)


@command("agent-admin", "diff", "See what changed in an agent", AGENT, VERSION, editors=True)
async def diff(call: Call, name: str, version: str = "") -> Reply:
    """The latest version against the one named, else the live one, else the one before."""
    state = await call.editable(name)
    base = number(version) if version else state.live if state.draft else state.live - 1
    old = await call.source(state.name, base) if base else ""
    new = await call.source(state.name, state.head)
    names = (f"version {base}", f"version {state.head}")
    changes = await asyncio.to_thread(
        lambda: "\n".join(
            difflib.unified_diff(old.splitlines(), new.splitlines(), *names, n=1, lineterm="")
        )
    )
    return (
        shown_or_attached(changes, f"{state.name}.diff", "diff")
        if changes
        else Reply("Nothing changed.")
    )


@command("agent-admin", "rollback", "Go back to an earlier version", AGENT, VERSION, editors=True)
async def rollback(call: Call, name: str, version: str = "") -> Reply:
    state = await call.editable(name)
    stored = await call.service.db.read(versions.history, state.workspace, state.name)
    wanted = (v.version == number(version) if version else v.version < state.live for v in stored)
    target = next(
        (v.version for v, fits in zip(stored, wanted, strict=True) if fits and v.published), 0
    )
    if not target:
        listing = call.spelled(f"agent-admin history {state.name}")
        raise Refusal(f"There is no such version that was live before. See {listing}.")
    await call.version(state.name, target)  # It must still load.
    await call.service.registry.change(state.workspace, state.name, live=target)
    await call.audit(f"rolled {state.name} back from version {state.live} to {target}")
    undo = Button("Undo", f"agent-admin rollback {state.name} {state.live}")
    return Reply(f"Version {target} of **{escape(state.name)}** is live again.", (undo,))


@command("agent-admin", "export", "Download an agent as a file", AGENT, VERSION, editors=True)
async def export(call: Call, name: str, version: str = "") -> Reply:
    state = await call.editable(name, removed=True)
    chosen = number(version) if version else state.head
    file = File(f"{state.name}.md", (await call.source(state.name, chosen)).encode())
    return Reply(f"Version {chosen} of **{escape(state.name)}**.", files=(file,))


@command("agent-admin", "disable", "Turn an agent off, or on again", AGENT)
async def disable(call: Call, name: str) -> Reply:
    if (await call.editable(name)).status == "disabled":
        return await restore(call, name)
    return await _set_status(call, name, "disabled")


@command("agent-admin", "remove", "Take an agent away, or bring it back", AGENT)
async def remove(call: Call, name: str) -> Reply:
    state = await call.editable(name, removed=True)
    if state.status == "removed":
        back = Button("Bring it back", f"agent-admin restore {state.name}")
        return Reply(f"**{escape(state.name)}** is already removed.", (back,))
    return await _set_status(call, name, "removed")


@command("agent-admin", "restore", "", AGENT)
async def restore(call: Call, name: str) -> Reply:
    return await _set_status(call, name, "enabled")


async def _set_status(call: Call, name: str, status: str) -> Reply:
    state = await call.editable(name, removed=True)
    await call.service.registry.change(state.workspace, state.name, status=status)
    await call.audit(f"{status} {state.name}")
    undo = () if status == "enabled" else (Button("Undo", f"agent-admin restore {state.name}"),)
    return Reply(f"**{escape(state.name)}** is {status}.", undo)
