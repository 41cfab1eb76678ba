"""Who may do what, where."""

import re
from dataclasses import replace

import pytest

from agents import call
from bot.commands.table import COMMANDS
from bot.events import Person, Request
from bot.sessions import place_of
from storage import sessions
from tests.fakes.chat import until


async def fill(chat, line, where="general", **values):
    return await chat.submit("admin", await chat.command("admin", line, where), values)


async def test_a_help_desk_answers_every_post_until_a_person_is_called(bot, chat, model):
    helpers = chat.id_of("helpers")
    await fill(chat, "/agent-admin channel", answers="everything", helpers=helpers)
    answer = await bot.ask("my printer is on fire", mention=False)
    await chat.say("alice", "elsewhere", "random")
    assert "called them" in (await chat.click("alice", answer, "Get a person")).text
    assert "already" in (await chat.click("alice", answer, "Get a person")).text
    await bot.handled(await chat.say("alice", "still burning", answer.spot))
    await bot.idle()
    assert len(model.requests) == 1
    [ping] = chat.pings
    assert helpers in ping
    chat.pings.clear()


async def test_a_channel_can_have_inline_replies_or_none(bot, chat, model):
    await fill(chat, "/agent-admin channel", replies="inline")
    await fill(chat, "/agent-admin channel", "random", answers="nothing")
    await chat.say("alice", "hello?", "random", mention=True)
    await chat.command("bob", "/agent use dice")
    for person in "alice", "bob":
        await bot.handled(await chat.say(person, f"I am {person}", mention=True))
        await chat.say(person, "table talk")
    assert [post.footer for post in chat.posts("general")] == ["assistant", "dice"]
    assert "I am alice" in bot.prompt()
    assert len(model.requests) == 2


async def test_a_thread_is_summarized_privately(bot, chat, model):
    root = await chat.say("bob", "Shall we ship Friday?")
    await chat.say("alice", "Monday is safer", root.thread)
    model.script("They chose Monday.")
    reply = await chat.shortcut("bob", root, "Summarize thread")
    await until(lambda: "They chose Monday." in reply.text)
    assert "bob: Shall we ship Friday?\n\nalice: Monday is safer" in bot.prompt()
    assert (chat.posts(root.thread), bot.sql("SELECT * FROM turn")) == ([], [])


@pytest.mark.parametrize("limit", ["groups", "channels"])
async def test_a_limited_agent_is_out_of_reach_by_every_way(bot, chat, model, limit):
    await chat.command("admin", "/agent-admin default dice")
    only = chat.id_of("helpers" if limit == "groups" else "random")
    await fill(chat, "/agent-admin access dice", **{limit: only})
    for line in "use dice", "show dice", "ask dice hi":
        assert "no agent called" in (await chat.command("alice", f"/agent {line}")).text
    assert "dice" not in (await chat.command("alice", "/agent list")).text
    if chat.name == "discord":
        assert "dice" not in str(await chat.autocomplete("alice", "/agent use d"))
    model.script(call("ask_agent", agent="dice", question="d6"), "No dice")
    assert (await bot.ask("roll")).footer == "assistant"
    assert "no agent `dice`" in bot.prompt()
    assert "dice" in (await chat.command("bob", "/agent list", "random")).text


async def test_guests_get_only_what_is_opened_to_them(bot, chat):
    if chat.name != "slack":
        assert (await bot.ask("hi", person="guest")).text == "OK"  # Discord has no guests.
        return
    assert "No agent is open" in (await bot.ask("hi", person="guest")).text
    await fill(chat, "/agent-admin access dice", guests="yes")
    assert (await bot.ask("hi", person="guest")).footer == "dice"


async def test_blocking_closing_direct_messages_and_pausing(bot, chat, model):
    await fill(chat, "/agent-admin rules", blocked_groups=chat.id_of("helpers"), direct="no")
    await chat.say("bob", "hello", mention=True)
    assert "blocked" in (await chat.command("bob", "/agent list")).text
    assert "turned off" in (await bot.ask("hello", "dm", mention=False)).text
    paused = await chat.command("admin", "/agent-admin pause")
    asked = await chat.say("alice", "anyone?", mention=True)
    notice = await bot.answer_to(asked)
    assert ("paused" in notice.text, model.requests) == (True, [])
    await chat.click("admin", paused, "Resume")
    await chat.click("alice", notice, "Retry")
    assert (await bot.answer_to(asked)).text == "OK"


async def test_an_admin_can_delete_an_answer(bot, chat):
    answer = await bot.ask("say something rude")
    await chat.click("admin", await chat.click("admin", answer, "👎"), "Delete answer")
    await until(lambda: not chat.posts(answer.spot))


async def test_chat_made_agents_get_only_the_funcs_that_the_operator_shares(unstarted, chat):
    bot = unstarted
    bot.add_file("crm.py", CRM)
    bot.settings["agents"]["chat_funcs"] = ["crm.look_up"]
    await bot.start()
    for func, outcome in ("look_up", "is live"), ("wipe", "Nothing was saved"):
        files = {"mine.md": f"---\nname: {func}\nfuncs: [{func}]\n---\nHi".encode()}
        assert outcome in (await chat.command("admin", "/agent-admin register", files=files)).text


CRM = """
from agents import CodeShotAgent
agent = CodeShotAgent("CRM")
agent.register_func(lambda: 1, func_name="look_up")
agent.register_func(lambda: 2, func_name="wipe")
"""

ANYONE = {"admin", "editor", "member", "guest", "outsider"}
INSIDE = ANYONE - {"outsider"}
MEMBERS = INSIDE - {"guest"}
EDITORS, ADMINS, ASKER = {"admin", "editor"}, {"admin"}, {"member"}
# Every command, button and form, and who gets past its checks. The outsider is another
# workspace's admin, so what they may do is only ever done there. `member` asked the turn.
RIGHTS = {
    **dict.fromkeys(("list", "help", "home", "usage", "stop", "reset", "leave", "forget"), ANYONE),
    **dict.fromkeys(("use ours", "show ours", "ask ours hi"), MEMBERS),
    **dict.fromkeys(("details {turn}", "good {turn}", "bad {turn}", "person {turn}"), INSIDE),
    **dict.fromkeys(("stop {turn}", "retry {turn}"), ADMINS | ASKER),
    **dict.fromkeys(("share {turn}", "approve {waiting} 0", "decline {waiting} 1"), ASKER),
    **dict.fromkeys(("memory", "memory-delete x", "schedules"), ANYONE),
    **dict.fromkeys(("schedule-pause x", "schedule-resume x", "schedule-delete x"), ANYONE),
    "forget thread": ADMINS | {"outsider"},
    "summarize": MEMBERS | {"outsider"},
    "form {form}": ADMINS,
}
ADMIN_RIGHTS = {
    **dict.fromkeys(("help", "list"), EDITORS | {"outsider"}),
    **dict.fromkeys(("edit ours", "save draft ours 1", "try ours", "publish ours"), EDITORS),
    **dict.fromkeys(("history ours", "diff ours", "export ours", "rollback ours"), EDITORS),
    **dict.fromkeys(("review ours", "teach {turn}", "learn {turn}"), EDITORS),
    **dict.fromkeys(("documents ours", "upload-documents ours", "index-documents ours"), EDITORS),
    "remove-document ours 1": EDITORS,
    "playground": ADMINS | {"outsider"},
    "reroute {turn} dice": EDITORS,
    **dict.fromkeys(("edit theirs", "export theirs", "publish theirs", "review theirs"), ADMINS),
    **dict.fromkeys(("override ours 9", "access ours", "default ours", "cap ours 5k"), ADMINS),
    **dict.fromkeys(("disable theirs", "remove theirs", "restore theirs", "delete {turn}"), ADMINS),
    **dict.fromkeys(("register", "save publish", "create x", "channel"), ADMINS | {"outsider"}),
    **dict.fromkeys(("secret", "secret-add", "secret-drop x", "connect"), ADMINS | {"outsider"}),
    **dict.fromkeys(("server x", "server-add", "server-read x"), ADMINS | {"outsider"}),
    **dict.fromkeys(("server-drop x", "waive x 1 y", "unwaive x 1 y"), ADMINS | {"outsider"}),
    **dict.fromkeys(("rules", "usage", "audit", "pause", "resume"), ADMINS | {"outsider"}),
}
REFUSALS = (
    "Only ",
    "no agent called",
    "No agent is open to you here.$",
    "no longer stored",
    "expired",
    "only an admin",
)


async def test_every_command_as_every_kind_of_person(world, bot, chat, model):
    for name in "ours", "theirs":
        await fill(chat, "/agent-admin register", name=name, instructions="Hi")
    await fill(chat, "/agent-admin access ours", editors=chat.id_of("bob"))
    model.script("Hello", "Hi", [call("pay", to="x", amount=1)] * 2)
    thread = (await bot.ask("hi", person="admin")).spot
    for line in "use ours", "hello", "use worker", "pay":
        await bot.ask(line, thread)
    ids = {
        "turn": bot.sql("SELECT id FROM turn WHERE question = 'hello'")[0][0],
        "waiting": bot.sql("SELECT id FROM turn WHERE question = 'pay'")[0][0],
        "form": bot.sql("SELECT id FROM form")[0][0],
    }
    [(session,)] = bot.sql("SELECT DISTINCT session FROM turn")
    here = place_of(await bot.service.db.read(sessions.get, session))
    people = {
        "outsider": Person("outsider", "outsider", admin=True),
        "guest": Person(chat.id_of("guest"), "guest", guest=True),
        "editor": Person(chat.id_of("bob"), "bob"),
        "admin": Person(chat.id_of("admin"), "admin", admin=True),
        "member": Person(chat.id_of("alice"), "alice"),
    }
    table = {f"agent {line}": who for line, who in RIGHTS.items()}
    table |= {f"agent-admin {line}": who for line, who in ADMIN_RIGHTS.items()}
    assert {tuple(line.split()[:2]) for line in table} == set(COMMANDS)

    # What takes the turns away goes last.
    first, last = "{waiting}", ("delete", "forget thread", "pause", "resume")
    found = {}
    for line in sorted(
        table, key=lambda line: (first not in line, [w in line for w in reversed(last)])
    ):
        found[line] = set()
        for role in sorted(people, key=lambda role: role in table[line]):
            replies = []

            async def respond(reply, replies=replies):
                replies.append(reply.text)

            place = replace(here, workspace=f"{chat.name}:1") if role == "outsider" else here
            await bot.service.act(Request(place, people[role], line.format(**ids), respond))
            assert "went wrong" not in replies[-1], line
            if not re.search("|".join(REFUSALS), replies[-1]):
                found[line].add(role)
    assert found == table


@pytest.mark.parametrize(("before", "after"), [("mentions", "everything"), ("nothing", "mentions")])
async def test_new_rules_do_not_answer_old_posts(bot, chat, model, before, after):
    await fill(chat, "/agent-admin channel", answers=before)
    old = await chat.say("bob", "lunch, anyone?", mention=before == "nothing", deliver=False)
    await fill(chat, "/agent-admin channel", answers=after)
    await bot.restart()
    await until(lambda: not bot.sql("SELECT 1 FROM session WHERE unread_since IS NOT NULL"))
    await bot.idle()
    assert (chat.posts(old.thread), model.requests) == ([], [])
