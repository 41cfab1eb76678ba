"""Who may do what, and how the bot behaves in a channel."""

import time
from collections.abc import Mapping
from dataclasses import replace

from bot.commands.call import Call, Refusal
from bot.commands.picking import agent_or_auto
from bot.commands.table import AGENT, command
from bot.commands.wording import names
from bot.markdown import escape
from bot.policy import Access, Channel, Policy
from bot.sessions import open_session
from bot.ui import Button, Field, Form, Option, Reply
from storage import settings

ANSWERS = (
    Option("mentions", "Only mentions"),
    Option("everything", "Every new post", "A help desk"),
    Option("nothing", "Nothing"),
)
REPLIES = (Option("thread", "In threads"), Option("inline", "In the channel"))
YES_NO = (Option("yes", "Yes"), Option("no", "No"))
ALL = "Leave it empty for all."


@command("agent-admin", "default", "Set the agent that answers in this channel", AGENT)
async def default(call: Call, name: str) -> Reply:
    name, who = await agent_or_auto(call, name)
    place = call.place
    await call.service.db.write(settings.put, place.workspace, "agent", name, place.channel)
    await call.audit(f"made {name} the agent of {await names(call, place.channel)}")
    return Reply(f"{who} now answers new threads in this channel, for all who picked no other.")


@command("agent-admin", "channel", "Choose what I answer in this channel, and where")
async def channel(call: Call) -> Reply:
    if not call.request.submitted:
        now = call.policy.channel(call.place)
        fields = (
            _choice("answers", "Answer", ANSWERS, now.answers),
            _choice("replies", "Reply", REPLIES, "inline" if now.inline else "thread"),
            Field(
                "helpers",
                'The group that "Get a person" calls',
                "groups",
                now.helpers,
                "Leave it empty for no such button.",
            ),
        )
        return await call.offer(Form("This channel", "agent-admin channel", fields), "Choose.")

    values, helpers = call.request.values, _ids(call, "helpers")
    if len(helpers) > 1:
        raise Refusal('"Get a person" calls one group. Run the command again and pick one.')
    chosen = Channel.model_validate(
        {
            "answers": values.get("answers"),
            "inline": values.get("replies") == "inline",
            "helpers": "".join(helpers),
        }
    )
    what = "every new post" if chosen.answers == "everything" else chosen.answers
    how = f"answer {what}, {'in the channel' if chosen.inline else 'in threads'}"
    if helpers:
        how += f', and "Get a person" calls {await names(call, *helpers)}'
    await call.change_policy(
        f"set {await names(call, call.place.channel)} to {how}",
        lambda policy: policy.channels.update({call.place.channel: chosen}),
    )
    # From now on, posts that are missed here in an outage are looked for.
    await call.service.db.write(open_session, replace(call.place, thread=""), time.time())
    return Reply(escape(f"Here I now {how}."))


@command("agent-admin", "access", "Name an agent's editors, and limit who uses it where", AGENT)
async def access(call: Call, name: str) -> Reply:
    name = (await call.edited_agent(name)).name
    if not call.request.submitted:
        now = call.policy.access.get(name, Access())
        fields = (
            Field("editors", "Editors", "people", ",".join(now.editors)),
            Field("editor_groups", "Groups of editors", "groups", ",".join(now.editor_groups)),
            Field("channels", "Only in these channels", "channels", ",".join(now.channels), ALL),
            Field("groups", "Only for these groups", "groups", ",".join(now.groups), ALL),
            _choice("guests", "Open to guests", YES_NO, "yes" if now.guests else "no"),
        )
        return await call.offer(
            Form(f"Access to {name}", f"agent-admin access {name}", fields), "Choose."
        )

    lists = {key: _ids(call, key) for key in ("editors", "editor_groups", "channels", "groups")}
    chosen = Access(**lists, guests=call.request.values.get("guests") == "yes")
    facts = await _facts(
        call,
        {
            "edited by": chosen.editors + chosen.editor_groups,
            "only in": chosen.channels,
            "only for": chosen.groups,
        },
    )
    summary = "; ".join([*facts, f"{'open' if chosen.guests else 'closed'} to guests"])
    await call.change_policy(
        f"set access to {name}: {summary}", lambda policy: policy.access.update({name: chosen})
    )
    return Reply(f"Saved access to **{escape(name)}**: {escape(summary)}.")


@command("agent-admin", "rules", "Block people, turn off direct messages, pick an alerts channel")
async def rules(call: Call) -> Reply:
    if not call.request.submitted:
        now = call.policy
        fields = (
            Field("blocked", "Blocked people", "people", ",".join(now.blocked)),
            Field("blocked_groups", "Blocked groups", "groups", ",".join(now.blocked_groups)),
            _choice(
                "direct", "Answer direct messages", YES_NO, "yes" if now.direct_messages else "no"
            ),
            Field("alerts", "Channel for alerts", "channels", now.alerts, "Invite me to it first."),
        )
        return await call.offer(Form("Rules", "agent-admin rules", fields), "Choose.")

    if len(alerts := _ids(call, "alerts")) > 1:
        raise Refusal("Alerts go to one channel. Run the command again and pick one.")
    people, groups = _ids(call, "blocked"), _ids(call, "blocked_groups")
    direct = call.request.values.get("direct") != "no"

    def apply(policy: Policy) -> None:
        policy.blocked, policy.blocked_groups = people, groups
        policy.direct_messages, policy.alerts = direct, "".join(alerts)

    facts = await _facts(call, {"blocked": people + groups, "alerts go to": alerts})
    summary = "; ".join([*facts, f"direct messages {'on' if direct else 'off'}"])
    await call.change_policy(f"set the rules: {summary}", apply)
    return Reply(f"Saved the rules: {escape(summary)}.")


@command("agent-admin", "pause", "Stop answering anyone, or start again")
async def pause(call: Call) -> Reply:
    if call.policy.paused:
        return await resume(call)
    await call.change_policy("paused the bot", lambda policy: setattr(policy, "paused", True))
    undo = Button("Resume", "agent-admin resume", "primary")
    return Reply("Paused. To resume, press this, or run the command again.", (undo,))


@command("agent-admin", "resume")
async def resume(call: Call) -> Reply:
    await call.change_policy("resumed the bot", lambda policy: setattr(policy, "paused", False))
    return Reply("Answering again.")


def _choice(name: str, label: str, choices: tuple[Option, ...], value: str) -> Field:
    return Field(name, label, "choice", value, required=True, options=choices)


def _ids(call: Call, field: str) -> list[str]:
    return call.request.values.get(field, "").replace(",", " ").split()


async def _facts(call: Call, ids: Mapping[str, list[str]]) -> list[str]:
    return [f"{label} {await names(call, *keys)}" for label, keys in ids.items() if keys]
