"""Steering a conversation: stopping, retrying, approving, starting afresh and erasing."""

import time

from agents.summary import summarize
from agents.text import plural
from agents.transcript import Transcript
from bot import steps
from bot.catchup import MESSAGES
from bot.commands.call import FORM, Call, Refusal
from bot.commands.table import TURN, command, hidden
from bot.config import LimitsConfig
from bot.events import Person, Place
from bot.markdown import code, escape, fence
from bot.notices import notify
from bot.overload import overload
from bot.platform import Rate
from bot.sessions import session_id
from bot.ui import Button, File, Reply
from storage import erasing, people, sessions, turns
from storage.database import Transaction
from storage.spend import day_of
from storage.tables import Turn

STEP = hidden("step")
DETAILS_CHARS = 5_000
_BLANK = {"summary": "", "summary_until": 0, "holds_private": False, "holds_outside": False}


@command("agent", "stop", "Stop the answer that is being written", hidden("turn", required=False))
async def stop(call: Call, turn: str = "") -> Reply:
    place, person = call.place, call.person
    if turn and not _may_steer(person, await call.turn(turn)):
        raise Refusal("Only the person who asked, or an admin, can stop this.")

    def meant(each: Turn) -> bool:
        if turn:
            return each.id == turn
        if call.request.sent_at and each.sent_at > call.request.sent_at:
            return False
        if call.in_conversation:
            return each.session == session_id(place) and _may_steer(person, each)
        return each.author == person.id

    stopped = await call.service.dispatcher.stop(place.workspace, place.channel, meant, person.name)
    return Reply("Stopped." if stopped else "Nothing of yours is running here.")


@command("agent", "reset", "Start afresh in this thread")
async def reset(call: Call) -> Reply:
    _needs_conversation(call, "reset")
    await call.service.db.write(_reset, call.place, call.request.sent_at)
    return Reply("Starting afresh: what was said before is out of mind.")


def _reset(tx: Transaction, place: Place, sent_at: float | None) -> None:
    if session := sessions.get(tx, session_id(place)):
        # By the platform's clock, like the messages that it divides.
        until = max(session.reset_at, sent_at or turns.last_handled_at(tx, session.id))
        agent = "" if session.routed else session.agent
        sessions.change(tx, session.id, reset_at=until, agent=agent, **_BLANK)


@command("agent", "leave", "Answer in this thread only when mentioned")
async def leave(call: Call) -> Reply:
    _needs_conversation(call, "leave")
    if call.place.audience == "direct":
        raise Refusal("Here I answer every message.")
    await call.service.db.write(sessions.change, session_id(call.place), asker="")
    return Reply("I will only answer here when mentioned.")


@command("agent", "forget", "Erase this thread, or all your data", hidden("what", required=False))
async def forget(call: Call, what: str = "") -> Reply:
    db, place, person = call.service.db, call.place, call.person
    if what.casefold() == "me":
        erased = await db.write(erasing.erase_person, place.workspace, person.id)
    elif what.casefold() == "thread":
        _needs_conversation(call, "forget")
        if not person.admin and await db.read(turns.authors, session_id(place)) - {person.id}:
            raise Refusal("Others spoke here too, so only an admin can erase the whole thread.")
        erased = await db.write(erasing.erase_session, session_id(place))
    else:
        thread = Button("Erase this thread", "agent forget thread", "danger")
        mine = Button("Erase all my data", "agent forget me", "danger")
        question = "What should I erase from my database? This cannot be undone."
        return Reply(question, (thread, mine) if call.in_conversation else (mine,))
    await call.service.dispatcher.drop(erased)
    return Reply(f"Erased {plural(len(erased), 'message')}. What is posted in the chat stays.")


@command("agent", "details", "", TURN)
async def details(call: Call, turn: str) -> Reply:
    found = await call.turn(turn)
    all_steps = steps.in_full(found.transcript, for_asker=found.author == call.person.id)
    if not all_steps:
        return Reply("There are no steps yet.")
    text = "\n".join(f"**{escape(step.title)}**\n{fence(step.body)}" for step in all_steps)
    if len(text) <= DETAILS_CHARS:
        return Reply(text)
    whole = "\n\n".join(f"{step.title}\n{step.body}" for step in all_steps)
    count = plural(len(all_steps), "step")
    return Reply(f"{count}, in the file.", files=(File("steps.txt", whole.encode()),))


@command("agent", "retry", "", TURN)
async def retry(call: Call, turn: str) -> Reply:
    found = await call.turn(turn)
    if not _may_steer(call.person, found):
        raise Refusal("Only the person who asked, or an admin, can retry this.")
    limits = call.service.config.limits
    a_minute = Rate(f"retry {call.person.id}", limits.user_turns_per_minute, 60)
    if a_minute.count and not await call.service.pacer.take(a_minute):
        raise Refusal("That is too many retries for a minute. Try again shortly.")
    await call.service.db.write(_retry, turn, limits)
    call.service.dispatcher.wake(found.session)
    return Reply("Trying again.")


def _retry(tx: Transaction, turn_id: str, limits: LimitsConfig) -> None:
    turn = turns.get(tx, turn_id)
    if not turn or not turn.retryable:
        raise Refusal("That has been retried already.")
    if refusal := overload(tx, turn, time.time(), limits):
        raise Refusal(refusal)
    _queue_again(tx, turn)


@command("agent", "approve", "", TURN, STEP)
async def approve(call: Call, turn: str, step: str) -> Reply:
    return await _decide(call, turn, step, approved=True)


@command("agent", "decline", "", TURN, STEP)
async def decline(call: Call, turn: str, step: str) -> Reply:
    return await _decide(call, turn, step, approved=False)


async def _decide(call: Call, turn_id: str, path: str, *, approved: bool) -> Reply:
    await call.turn(turn_id)
    func = await call.service.db.write(_record, turn_id, path, call, approved)
    call.service.dispatcher.wake(session_id(call.place))
    return Reply(f"{'Approved' if approved else 'Declined'} {code(func)}.")


def _record(tx: Transaction, turn_id: str, path: str, call: Call, approved: bool) -> str:
    turn, person = turns.get(tx, turn_id), call.person
    step = turn.transcript.approvals().get(path) if turn and turn.state == "waiting" else None
    if not turn or not step:
        raise Refusal("That is no longer waiting for a decision.")
    if step.approver in ("editor", "admin"):
        edits = call.policy.lets_edit(person, turn.transcript.caller(step))
        entitled = edits if step.approver == "editor" else person.admin
        # The asker may always call their own request off.
        if not entitled and (approved or person.id != turn.author):
            raise Refusal(f"Only an {step.approver} can decide this.")
    elif person.id != turn.author:
        raise Refusal("Only the person who asked can decide this.")
    step.decide(approved, person.name or person.id)
    if turn.transcript.approvals():
        turns.take_over(tx, turn)  # It goes on when all its cards are settled.
    else:
        _queue_again(tx, turn)
    return step.func


def _queue_again(tx: Transaction, turn: Turn) -> None:
    turn.state, turn.retryable, turn.tries = "queued", False, 0
    turn.asked_again_at = time.time()
    turns.take_over(tx, turn)


@command("agent", "person", "", TURN)
async def get_a_person(call: Call, turn: str) -> Reply:
    found, group = await call.turn(turn), call.policy.channel(call.place).helpers
    if not group:
        raise Refusal("Nobody is on call in this channel.")
    await call.service.db.write(sessions.change, found.session, asker="")
    text = f"{escape(call.person.name)} would like a person here. I will only answer if mentioned."
    key = f"person {call.place.thread or turn} {day_of(time.time())}"
    called = await notify(call.service, call.place, key, text, ping=group)
    return Reply("I have called them." if called else "They have been called already.")


@command("agent", "summarize")
async def summarize_thread(call: Call) -> Reply:
    service, place = call.service, call.place
    if refusal := call.policy.refusal(place) or (
        "" if await call.agents() else "No agent is open to you here."
    ):
        raise Refusal(refusal)
    _needs_conversation(call, "summarize this")
    await call.request.respond(Reply("Reading the thread…"))
    await service.pacer.wait_for(call.platform.rate("read", place))
    said = {
        message.id: (
            message.sent_at,
            Transcript(service.redact(message.text), speaker=message.author.name),
        )
        for message in await call.platform.read(place, 0, MESSAGES)
    }
    # The platform gives what others said. Our answers are in the stored turns.
    for turn in await service.db.read(turns.history, session_id(place), 0):
        said[turn.message_id] = turn.sent_at, turn.transcript
    if not said:
        raise Refusal("I can see nothing in this thread.")
    in_order = [transcript for _, transcript in sorted(said.values(), key=lambda pair: pair[0])]
    return Reply(await summarize("", in_order, service.model, call.context("")))


@command("agent", "form", "", hidden("form"))
async def reopen(call: Call, form: str) -> Reply:
    kept = await call.service.db.read(people.form, call.place.workspace, call.person.id, form)
    if kept is None:
        raise Refusal("That form has expired. Run the command again.")
    again = Button("Open the form", f"agent form {form}", "primary")
    return Reply("The form is ready.", (again,), form=FORM.validate_json(kept))


def _may_steer(person: Person, turn: Turn) -> bool:
    return person.admin or person.id == turn.author


def _needs_conversation(call: Call, name: str) -> None:
    if not call.in_conversation:
        typed = "use it there" if call.platform.commands_in_threads else f"mention me with `{name}`"
        raise Refusal(f"That is for a thread: {typed}. Each new thread starts afresh anyway.")
