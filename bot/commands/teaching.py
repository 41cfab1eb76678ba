"""Making an agent better from the thread where it went wrong."""

import asyncio
from collections.abc import Mapping
from dataclasses import replace
from typing import Literal

from agents.agent import Agent
from agents.authoring.parts import add_example
from agents.authoring.stanzas import parse_examples, write_example
from agents.errors import AgentError, Problem
from agents.prompt import trimmed
from agents.text import cut_middle, plural, shorten
from agents.transcript import Transcript
from bot.commands.call import Call, Refusal
from bot.commands.picking import options
from bot.commands.releasing import draft_buttons
from bot.commands.table import AGENT, TURN, command, hidden
from bot.commands.wording import listed
from bot.markdown import escape, fence, size
from bot.ui import Button, Control, Field, Form, Menu, Option, Reply
from storage import erasing, feedback, sessions, turns
from storage.tables import Turn
from storage.versions import Conflict

AUDIENCE = "Everyone who can use the agent will be able to read this. Take out anything private."
KINDS = (
    Option("example", "An example", "The model is shown it"),
    Option("test", "A test", "It must pass before the agent is published"),
)


@command("agent", "good", "", TURN)
async def good(call: Call, turn: str) -> Reply:
    return await _rate(call, await call.turn(turn), good=True)


@command("agent", "bad", "", TURN)
async def bad(call: Call, turn: str) -> Reply:
    return await _rate(call, await call.turn(turn), good=False)


async def _rate(call: Call, turn: Turn, *, good: bool) -> Reply:
    await call.service.db.write(feedback.rate, turn, call.person.id, good)
    text, controls = "Thanks.", list[Control]()
    private = not await _is_open(call, turn)
    if private and turn.author == call.person.id:
        text += " This was said in private, so the agent's editors see it only if you share it."
        controls.append(Button("Share with editors", f"agent share {turn.id}"))
    elif not good and not private:
        text += " The agent's editors will see this answer."
    if call.policy.lets_edit(call.person, turn.agent):
        controls += await _editor_controls(call, turn)
    if call.person.admin and not good:
        controls.append(Button("Delete answer", f"agent-admin delete {turn.id}", "danger"))
    return Reply(text, tuple(controls))


@command("agent", "share", "", TURN)
async def share(call: Call, turn: str) -> Reply:
    found = await call.turn(turn)
    if found.author != call.person.id:
        raise Refusal("Only the person who asked can share this.")
    await call.service.db.write(turns.change, turn, shared=True)
    return Reply(f"The editors of **{escape(found.agent)}** can now see this and learn from it.")


@command(
    "agent-admin",
    "review",
    "Go through answers that failed or got a thumbs down",
    AGENT,
    hidden("seen", required=False),
    editors=True,
)
async def review(call: Call, name: str, seen: str = "") -> Reply:
    agent = await call.edited_agent(name)
    if seen:
        await call.service.db.write(turns.change, (await _teachable(call, seen)).id, reviewed=True)
    turn, count = await call.service.db.read(
        feedback.to_review, call.place.workspace, agent.name, call.person.id
    )
    if turn is None:
        return Reply(f"Nothing to review for **{escape(agent.name)}**.")
    why = escape(turn.transcript.note) or "It got a thumbs down."
    stanza = fence(_stanza(turn.transcript, agent, 1_500))
    onward = Button("Dismiss", f"agent-admin review {agent.name} {turn.id}")
    text = f"**{plural(count, 'answer')} to review.** {why}\n{stanza}"
    return Reply(text, (onward, *await _editor_controls(call, turn)))


@command("agent-admin", "teach", "", TURN, editors=True)
async def teach(call: Call, turn: str) -> Reply:
    found = await _teachable(call, turn)
    stanza = _stanza(
        found.transcript, await call.edited_agent(found.agent), call.platform.field_chars
    )
    return await call.offer(_form(found, {"stanza": stanza}), "Correct it in the form.", turn=turn)


@command("agent-admin", "learn", "", TURN, editors=True)
async def learn(call: Call, turn: str) -> Reply:
    found, values = await _teachable(call, turn), call.request.values
    agent = await call.edited_agent(found.agent)
    section: Literal["Examples", "Tests"] = "Tests" if values.get("kind") == "test" else "Examples"
    try:
        stanza = _corrected(values, agent, as_test=section == "Tests")
        if agent.name not in await call.service.registry.states(call.place.workspace):
            where = f"**{escape(agent.name)}** is the operator's. Ask them to add this to its file"
            return Reply(f"{where}, under {section}:\n{fence(stanza)}")
        source = await asyncio.to_thread(add_example, agent.source, stanza, section)
        draft = await call.save_draft(source, after=agent.version, name=agent.name)
    except (AgentError, Conflict, Refusal) as error:
        faults = (
            [p.message for p in error.problems] if isinstance(error, AgentError) else [str(error)]
        )
        form = _form(found, values, " ".join(faults))
        return await call.offer(
            form, f"Nothing was saved yet.\n{listed(faults)}", "Fix it", turn=turn
        )
    await call.service.db.write(turns.change, turn, reviewed=True)
    onward = Button("Review more", f"agent-admin review {agent.name}")
    added = f"Added to the {section.lower()} of **{escape(agent.name)}**, in draft {draft.version}."
    return Reply(f"{added} It takes effect when you publish.", (*draft_buttons(draft), onward))


@command("agent-admin", "reroute", "", TURN, AGENT, editors=True)
async def reroute(call: Call, turn: str, name: str) -> Reply:
    found, right = await _teachable(call, turn), await call.agent(name)
    await call.service.db.write(turns.change, found.id, meant_for=right.name, reviewed=True)
    await call.audit(f"taught the router a question for {right.name}")
    return Reply(f"Questions like this one will go to **{escape(right.name)}**.")


@command("agent-admin", "delete", "", TURN)
async def delete(call: Call, turn: str) -> Reply:
    found = await call.turn(turn)
    await call.service.dispatcher.drop(await call.service.db.write(erasing.erase_answer, turn))
    await call.audit(f"deleted an answer of {found.agent} to {found.transcript.speaker}")
    return Reply("Deleted.")


async def _editor_controls(call: Call, turn: Turn) -> list[Control]:
    controls: list[Control] = [Button("Teach", f"agent-admin teach {turn.id}", "primary")]
    others = {name: agent for name, agent in (await call.agents()).items() if name != turn.agent}
    if others:
        line = f"agent-admin reroute {turn.id}"
        controls.append(Menu("This was for another agent", line, options(others)))
    return controls


async def _is_open(call: Call, turn: Turn) -> bool:
    session = await call.service.db.read(sessions.get, turn.session)
    return turn.shared or bool(session and session.audience == "public")


async def _teachable(call: Call, turn_id: str) -> Turn:
    """A turn of an agent that this person edits, which they may see from anywhere."""
    turn = await call.service.db.read(turns.get, turn_id)
    if turn is None or turn.workspace != call.place.workspace or turn.kind != "question":
        raise Refusal("That is no longer stored.")
    if not call.policy.lets_edit(call.person, turn.agent):
        raise Refusal("Only the agent's editors can do that.")
    if turn.author != call.person.id and not await _is_open(call, turn):
        raise Refusal("That was said in private. Its asker can share it, behind the thumbs.")
    return turn


def _stanza(transcript: Transcript, agent: Agent, chars: int) -> str:
    """The turn as an example, without what only its asker may see, and shortened to fit."""
    public = [
        step
        for step in transcript.steps
        if not any(s.private for _, s in Transcript("", [step]).walk())
    ]
    shown, each = replace(transcript, steps=public), chars
    while size(stanza := write_example([shown], agent.funcs)) > chars and each > 20:
        each //= 2
        question, answer = (cut_middle(t, each) for t in (transcript.question, transcript.answer))
        shown = trimmed(replace(transcript, steps=public, question=question, answer=answer), each)
    return shorten(stanza, chars // 2) if size(stanza) > chars else stanza


def _form(turn: Turn, values: Mapping[str, str], error: str = "") -> Form:
    fields = (
        Field(
            "stanza",
            "Correct the call or the answer",
            "text",
            hint=AUDIENCE,
            required=True,
            error=shorten(error, 600),
        ),
        Field("kind", "Save it as", "choice", "example", required=True, options=KINDS),
        Field("phrase", "Key phrase", hint="Only for a test: words that a right answer contains"),
    )
    filled = tuple(replace(field, value=values.get(field.name, field.value)) for field in fields)
    return Form(f"Teach {turn.agent}", f"agent-admin learn {turn.id}", filled)


def _corrected(values: Mapping[str, str], agent: Agent, *, as_test: bool) -> str:
    examples, problems = parse_examples(values.get("stanza", ""))
    if errors := [Problem(str(problem)) for problem in problems if not problem.warning]:
        raise AgentError(errors)
    if not examples:
        raise Refusal("Start with `Q:` and the question, and end with `A:` and the answer.")
    if as_test:
        if not (phrase := values.get("phrase", "").strip()):
            raise Refusal("A test needs a phrase that a right answer holds, such as a number.")
        examples[-1][-1].answer = phrase
    return "\n\n".join(write_example(example, agent.funcs) for example in examples)
