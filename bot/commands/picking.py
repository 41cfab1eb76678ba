"""Finding, choosing and asking agents."""

import secrets
import time
from collections.abc import Mapping
from dataclasses import replace

from agents.agent import Agent
from agents.authoring.parts import to_markdown
from agents.text import one_line
from bot.choosing import AUTO
from bot.commands.table import AGENT, COMMANDS, Call, command, hidden
from bot.events import Message, Place
from bot.markdown import code, escape, fence
from bot.sessions import open_session
from bot.ui import Button, Control, File, Menu, Option, Param, Post, Reply
from storage import sessions, settings
from storage.database import Transaction

PAGE = 20
SHOWN_CHARS = 3_000


def options(agents: Mapping[str, Agent], typed: str = "") -> tuple[Option, ...]:
    """Up to 25 agents for a menu or autocomplete, those that start with `typed` first."""
    typed = typed.strip().casefold()
    names = sorted((n for n in agents if typed in n), key=lambda n: not n.startswith(typed))
    return tuple(Option(n, n, one_line(agents[n].description, 70)) for n in names[:25])


def paged(
    agents: Mapping[str, Agent], page: str, line: str
) -> tuple[dict[str, Agent], tuple[Control, ...]]:
    """One page of agents, and the button to the next."""
    number = max(1, int(page[:6])) if page.isdecimal() else 1
    shown = dict(list(agents.items())[(number - 1) * PAGE : number * PAGE])
    left = len(agents) - number * PAGE
    return shown, (Button(f"{left:,} more", f"{line} {number + 1}"),) if left > 0 else ()


@command("agent", "list", "See the agents", hidden("page", required=False))
async def list_agents(call: Call, page: str = "") -> Reply:
    shown, more = paged(await call.agents(), page, "agent list")
    if not shown:
        return Reply(f"There are no agents yet. {call.spelled('agent-admin register')} adds one.")
    lines = (
        f"- **{escape(name)}** {escape(one_line(agent.description, 100))}"
        for name, agent in shown.items()
    )
    return Reply("\n".join(lines), (Menu("Use an agent", "agent use", options(shown)), *more))


@command("agent", "use", "Pick the agent that answers you", replace(AGENT, required=False))
async def use(call: Call, name: str = "") -> Reply:
    if not name:
        automatic = Option(AUTO, AUTO, "Whichever fits the question")
        menu = Menu("Use an agent", "agent use", (automatic, *options(await call.agents())[:24]))
        return Reply("Which agent should answer?", (menu,))
    name = AUTO if name.casefold() == AUTO else (await call.agent(name)).name
    await call.service.db.write(_choose, call.place, call.person.id, name)
    who = "The best fitting agent" if name == AUTO else f"**{escape(name)}**"
    if call.place.thread:
        return Reply(f"{who} now answers in this thread.")
    if call.place.audience == "direct":
        return Reply(f"{who} now answers in this conversation.")
    return Reply(f"{who} now answers your new questions in this channel.")


def _choose(tx: Transaction, place: Place, person: str, name: str) -> None:
    if not place.thread:
        settings.put(tx, place.workspace, "agent", name, place.channel, person)
    if place.thread or place.audience == "direct":
        session = open_session(tx, place, time.time(), asker=person)
        sessions.change(tx, session.id, agent=name, routed=False)


@command("agent", "ask", "Ask one agent a question", AGENT, Param("text", "The question", "text"))
async def ask(call: Call, name: str, text: str) -> Reply:
    agent, service = await call.agent(name), call.service
    # A command leaves no message of its own for the answer to go under.
    asked = f"**{escape(call.person.name)}** asked **{escape(agent.name)}**: {escape(text)}"
    post = Post(text=call.platform.split(service.redact(asked))[0])
    await service.pacer.wait_for(call.platform.rate("post", call.place))
    message_id = await call.platform.post(call.place, post, secrets.token_hex(10))
    message = Message(call.place, message_id, call.person, text, time.time(), mentioned=True)
    await service.inbox.receive(message, agent=agent.name, literal=True)
    return Reply(f"Asked **{escape(agent.name)}**.")


@command("agent", "show", "Read how an agent is written", AGENT)
async def show(call: Call, name: str) -> Reply:
    agent = await call.agent(name)
    source = call.service.redact(agent.source or to_markdown(agent))
    text = fence(source, "markdown") if len(source) <= SHOWN_CHARS else ""
    summary = f"**{escape(agent.name)}** {escape(agent.description)}"
    return Reply(
        text or summary, files=() if text else (File(f"{agent.name}.md", source.encode()),)
    )


@command("agent", "help", "See what you can do")
@command("agent-admin", "help", "See what admins can do")
async def help_(call: Call) -> Reply:
    group = call.request.line.split()[0].casefold()
    lines = [
        f"- {call.spelled(each.usage)} {each.signature.help}"
        for each in COMMANDS.values()
        if each.signature.group == group and each.signature.help and each.handler is not help_
        if each.allows(call.person)
    ]
    if group == "agent-admin":
        return Reply("\n".join(lines))
    if call.place.audience != "direct":
        lines.insert(0, "Mention me with a question, and I answer in a thread.\n")
    if not call.platform.commands_in_threads:
        lines.append(f"\nIn a thread, mention me with the command, as in {code('use dice')}.")
    if call.person.admin:
        lines.append(f"\nFor admins: {call.spelled('agent-admin help')}")
    return Reply("\n".join(lines))


@command("agent", "home")
async def home(call: Call) -> Reply:
    shown, _ = paged(await call.agents(), "", "agent list")
    cards = (
        f"**{escape(name)}** {escape(agent.description)}"
        + "".join(f"\n> {escape(one_line(question, 100))}" for question in agent.questions[:1])
        for name, agent in shown.items()
    )
    return Reply("\n\n".join(("Mention me in a channel, or send me a message.", *cards)))
