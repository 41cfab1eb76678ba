"""Finding, choosing and asking agents."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from agents.agent import Agent
from agents.authoring.parts import to_markdown
from agents.text import did_you_mean, one_line
from bot.choosing import AUTO
from bot.commands.call import Call, Refusal
from bot.commands.table import AGENT, COMMANDS, PAGE, Command, command, hidden
from bot.commands.wording import paged, shown_or_attached
from bot.context import Colleagues
from bot.events import Message, Person, Place
from bot.markdown import code, escape
from bot.sessions import open_session
from bot.ui import Button, Menu, Option, Param, Reply
from storage import sessions, settings
from storage.database import Transaction

if TYPE_CHECKING:
    from bot.service import Service

FIRST_TOPICS = ("writing", "releasing", "teaching")


def options(agents: Mapping[str, Agent], typed: str = "") -> tuple[Option, ...]:
    """Up to 25 agents for a menu or autocomplete, those that start with `typed` first."""
    typed = typed.strip().casefold()
    names = sorted((n for n in agents if typed in n), key=lambda n: not n.startswith(typed))
    return tuple(Option(n, n, one_line(agents[n].description, 70)) for n in names[:25])


async def suggest(service: Service, place: Place, person: Person, typed: str) -> tuple[Option, ...]:
    """The agents that a person may use here, and for an editor those that are not live too."""
    policy = await service.policies.of(place.workspace)
    if policy.blocks(person):
        return ()
    # Discord gives up on a slow suggestion, which must not cancel the first reading of the agents.
    states = await asyncio.shield(service.registry.states(place.workspace))
    resting = {
        name: Agent(name, description=state.status if state.live else "a draft")
        for name, state in states.items()
        if (state.status == "disabled" or (state.status == "enabled" and not state.live))
        and policy.lets_edit(person, name)
    }
    return options({**await Colleagues(service, place, person).agents(), **resting}, typed)


@command("agent", "list", "See the agents", PAGE)
async def list_agents(call: Call, page: str = "") -> Reply:
    items, more = paged(list((await call.agents()).items()), page, "agent list")
    if not (shown := dict(items)):
        return Reply("No agent is open to you here. An admin can add or open one.")
    lines = (
        f"- **{escape(name)}** {escape(one_line(agent.description, 100))}"
        for name, agent in shown.items()
    )
    return Reply("\n".join(lines), (Menu("Use an agent", "agent use", options(shown)), *more))


@command("agent", "use", "Pick who answers you", replace(AGENT, required=False))
async def use(call: Call, name: str = "") -> Reply:
    if not name:
        automatic = Option(AUTO, AUTO, "Whichever fits the question")
        menu = Menu("Use an agent", "agent use", (automatic, *options(await call.agents())[:24]))
        return Reply("Which agent should answer?", (menu,))
    name, who = await agent_or_auto(call, name)
    await call.service.db.write(_choose, call.place, call.person.id, name)
    if call.place.thread:
        return Reply(f"{who} now answers in this thread.")
    if call.place.audience == "direct":
        return Reply(f"{who} now answers in this conversation.")
    return Reply(f"{who} now answers your new questions in this channel.")


async def agent_or_auto(call: Call, typed: str) -> tuple[str, str]:
    """The name to store, and what to call it in a reply."""
    if typed.casefold() == AUTO:
        return AUTO, "The best fitting agent"
    name = (await call.agent(typed)).name
    return name, f"**{escape(name)}**"


def _choose(tx: Transaction, place: Place, person: str, name: str) -> None:
    if not place.thread:
        settings.put(tx, place.workspace, "agent", name, place.channel, person)
    if place.thread or place.audience == "direct":
        session = open_session(tx, place, time.time(), asker=person)
        sessions.change(tx, session.id, agent=name, routed=False, trying=False)


@command("agent", "ask", "Ask one agent", AGENT, Param("text", "The question", "text"))
async def ask(call: Call, name: str, text: str) -> Reply:
    agent, service = await call.agent(name), call.service
    if refusal := call.policy.refusal(call.place):
        raise Refusal(refusal)
    message_id = await call.post(
        f"**{escape(call.person.name)}** asked **{escape(agent.name)}**: {escape(text)}"
    )
    message = Message(call.place, message_id, call.person, text, time.time(), mentioned=True)
    await service.inbox.receive(message, agent=agent.name, literal=True)
    return Reply(f"Asked **{escape(agent.name)}**.")


@command("agent", "show", "Read an agent's file", AGENT)
async def show(call: Call, name: str) -> Reply:
    agent = await call.service.registry.whole(await call.agent(name))
    source = call.service.redact(agent.source or await asyncio.to_thread(to_markdown, agent))
    return shown_or_attached(source, f"{agent.name}.md", "markdown")


@command(
    "agent",
    "help",
    "See what you can do",
    Param("command", "One command to explain", required=False),
)
@command("agent-admin", "help", "", hidden("command", required=False), editors=True)
async def help_(call: Call, command: str = "") -> Reply:
    allowed = [each for each in COMMANDS.values() if each.signature.help and each.allows(call)]
    if named := [each for each in allowed if each.signature.name == command.casefold()]:
        return Reply("\n\n".join(_explained(call, each) for each in named))
    if command:
        hint = did_you_mean(command, [each.signature.name for each in allowed])
        raise Refusal(f"You have no command {code(command[:40])}.{hint}")
    admins = [each for each in allowed if each.signature.group == "agent-admin"]
    if call.request.line.casefold().startswith("agent-admin"):
        # There are too many for a line each, so they go under the name of their module.
        topics: dict[str, list[str]] = {topic: [] for topic in FIRST_TOPICS}
        for each in admins:
            topics.setdefault(each.handler.__module__.rpartition(".")[2], []).append(
                each.signature.name
            )
        lines = [f"- **{t.title()}:** {', '.join(names)}" for t, names in topics.items() if names]
        more = f"{call.spelled('agent help COMMAND')} explains one."
        return Reply("\n".join([f"After {call.spelled('agent-admin')}:", *lines, "", more]))

    own = [each for each in allowed if each not in admins and each.handler is not help_]
    # To fit a phone, only this module's commands get a line each.
    main = [each for each in own if each.handler.__module__ == __name__]
    lines = [f"{call.spelled(each.usage)} {each.signature.help}" for each in main]
    others = ", ".join(each.signature.name for each in own if each not in main)
    lines.append(f"\nAlso {others}. {call.spelled('agent help COMMAND')} explains one.")
    if call.place.audience != "direct":
        lines.insert(0, "Mention me with a question, and I answer in a thread.\n")
    if not call.platform.commands_in_threads:
        lines.append(
            f"\nIn a thread, mention me with {code('use NAME')}, {code('stop')} or {code('reset')}."
        )
    manage = (Button("Managing agents", "agent-admin help"),) if admins else ()
    return Reply("\n".join(lines), manage)


def _explained(call: Call, each: Command) -> str:
    params = (f"\n- {code(p.name.upper())} {p.help}" for p in each.signature.params if p.help)
    return f"{call.spelled(each.usage)} {each.signature.help}." + "".join(params)


@command("agent", "home")
async def home(call: Call) -> Reply:
    shown, more = paged(list((await call.agents()).items()), "", "agent list")
    cards = (
        f"**{escape(name)}** {escape(agent.description)}"
        + "".join(f"\n> {escape(one_line(question, 100))}" for question in agent.questions[:1])
        for name, agent in shown
    )
    return Reply("\n\n".join(("Mention me in a channel, or send me a message.", *cards)), more)
