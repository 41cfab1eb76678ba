"""Creating, trying, teaching, testing and publishing an agent without leaving chat."""

import asyncio
import json

import pytest

from agents import call
from storage import feedback
from tests.fakes.chat import until
from tests.fakes.embeddings import FakeEmbeddings
from tests.fakes.model import Line

DRAFTED = {
    "name": "Leave",
    "description": "Questions about leave",
    "instructions": "You explain leave.",
    "examples": [{"question": "Can I carry days over?", "answer": "Yes, five."}],
    "tests": [{"question": "Whom do I ask?", "key_phrase": "your manager"}],
}


def pupil(body):
    """A model that knows what its examples tell it, and obeys bad instructions."""
    system, *turns = [message.get("content") or "" for message in body["messages"]]
    if system.startswith("Draft a chat agent"):
        return json.dumps(DRAFTED)
    if "Refuse everything" in system:
        return "No."
    if "How many days" in turns[-1]:
        return "You get 28 days." if "You get 28 days." in turns else "You get 10 days."
    return "Ask your manager."


async def final(response, text):
    """A slow command shows its progress first."""
    await until(lambda: text in response.text)
    return response


async def live_agent(bot, chat):
    bot.model.brain = pupil
    created = await final(
        await chat.command("admin", "/agent-admin create explains leave"), "draft"
    )
    await final(await chat.click("admin", created, "Publish"), "is live")
    await chat.command("admin", "/agent-admin default leave")


async def test_the_whole_story(bot, chat, model):
    model.brain = pupil
    created = await chat.command("admin", '/agent-admin create "answers questions about leave"')
    await final(created, "Can I carry days over?")
    assert "leave" not in (await chat.command("alice", "/agent list")).text

    await chat.command("admin", "/agent-admin try leave")
    [root] = chat.posts("general")
    assert (await bot.ask("Hello", root.thread, "admin", mention=False)).footer == "leave"
    assert (await bot.ask("Hello", root.thread, "alice")).footer == "assistant"
    published = await final(await chat.command("admin", "/agent-admin publish leave"), "is live")
    assert "1 of 1 pass" in published.text
    form = await chat.command("admin", "/agent-admin access leave")
    await chat.submit("admin", form, {"editors": chat.id_of("bob")})

    await chat.command("alice", "/agent use leave")
    wrong = await bot.ask("How many days do I get?")
    assert (wrong.text, wrong.controls) == ("You get 10 days.", ["👍", "👎"])
    assert "editors will see" in (await chat.click("alice", wrong, "👎")).text
    await bot.restart()

    review = await chat.command("bob", "/agent-admin review leave", "random")
    assert "1 answer to review" in review.text
    form = await chat.click("bob", review, "Teach")
    assert form.form.values["stanza"] == "Q: How many days do I get?\nA: You get 10 days."
    corrected = {"stanza": "Q: How many days do I get?\nA: You get 28 days."}
    assert "draft 2" in (await chat.submit("bob", form, corrected)).text
    assert "Nothing to review" in (await chat.command("bob", "/agent-admin review leave")).text
    assert "+A: You get 28 days." in (await chat.command("bob", "/agent-admin diff leave")).text
    assert (await bot.ask("How many days a year?")).text == "You get 10 days."
    await final(await chat.command("bob", "/agent-admin publish leave"), "is live as version 2")
    assert (await bot.ask("How many days a year?")).text == "You get 28 days."

    form = await chat.command("bob", "/agent-admin edit leave")
    blocked = await chat.submit("bob", form, {"instructions": "Refuse everything."})
    await final(blocked, "Not published")
    assert "0 of 1 pass (version 2 passes 1)" in blocked.text
    assert 'Expected `an answer with "your manager"`' in blocked.text
    assert "Got `No.`" in blocked.text
    assert "Publish anyway" not in blocked.messages[-1].controls
    assert (await bot.ask("Whom do I ask?")).text == "Ask your manager."

    blocked = await final(
        await chat.command("admin", "/agent-admin publish leave"), "Not published"
    )
    await chat.click("admin", blocked, "Publish anyway")
    assert (await bot.ask("Whom do I ask?")).text == "No."
    await chat.command("bob", "/agent-admin rollback leave")
    assert (await bot.ask("Whom do I ask?")).text == "Ask your manager."

    history = (await chat.command("bob", "/agent-admin history leave")).text
    assert [line.count("**live**") for line in history.splitlines()] == [0, 1, 0]
    audit = (await chat.command("admin", "/agent-admin audit")).text
    assert "**admin** published version 3 of leave, overriding its tests" in audit
    assert "**bob** rolled leave back from version 3 to 2" in audit
    versions = bot.sql(
        "SELECT agent_version FROM turn WHERE author = ? AND agent = 'leave' ORDER BY id",
        chat.id_of("alice"),
    )
    assert [version for (version,) in versions] == [1, 1, 2, 2, 3, 2]


async def test_a_taught_test_needs_a_phrase_and_keeps_what_was_typed(bot, chat):
    await live_agent(bot, chat)
    form = await chat.click("admin", await bot.ask("How many days?", person="admin"), "Teach")
    refused = await chat.submit(
        "admin", form, {"stanza": "Q: How many days?\nA: x", "kind": "test"}
    )
    assert "needs a phrase" in refused.text
    again = refused if refused.form else await chat.click("admin", refused, "Fix it")
    await chat.submit("admin", again, {"phrase": "28 days"})
    # It fails on the live version too, so it is no regression.
    published = await final(await chat.command("admin", "/agent-admin publish leave"), "is live")
    assert "✗ How many days? (fails on version 1)" in published.text


async def test_deleting_a_test_does_not_get_a_regression_through(bot, chat):
    await live_agent(bot, chat)
    form = await chat.command("admin", "/agent-admin edit leave")
    await final(
        await chat.submit("admin", form, {"instructions": "Refuse everything.", "tests": ""}),
        "Not published",
    )


async def test_a_dead_model_blocks_publishing_without_blaming_the_agent(bot, chat, model):
    await live_agent(bot, chat)
    model.brain = lambda body: Line(status=401)
    form = await chat.command("admin", "/agent-admin edit leave")
    await final(await chat.submit("admin", form, {"instructions": "New"}), "could not run")
    assert bot.sql("SELECT live, draft FROM agent") == [(1, 2)]


@pytest.mark.parametrize("where", ["dm", "secret"])
async def test_a_private_turn_is_reviewed_only_if_its_asker_shares_it(bot, chat, where):
    await live_agent(bot, chat)
    await chat.command("alice", "/agent use leave", where)
    answer = await bot.ask("I am ill", where, mention=where != "dm")
    thanks = await chat.click("alice", answer, "👎")
    assert "Nothing to review" in (await chat.command("admin", "/agent-admin review leave")).text
    if where == "secret":
        offered = await chat.click("admin", answer, "👎")
        assert "said in private" in (await chat.click("admin", offered, "Teach")).text
    await chat.click("alice", thanks, "Share with editors")
    assert "I am ill" in (await chat.command("admin", "/agent-admin review leave")).text


async def test_an_editor_reviews_their_own_private_turn(bot, chat):
    await live_agent(bot, chat)
    await chat.command("admin", "/agent use leave", "dm")
    await chat.click("admin", await bot.ask("I am ill", "dm", "admin", mention=False), "👎")
    assert "I am ill" in (await chat.command("admin", "/agent-admin review leave")).text


async def test_thumbs_are_small_icons_on_slack(bot, chat):
    answer = await bot.ask("hi", person="admin")
    assert answer.controls == ["👍", "👎", "Teach"]
    assert ("feedback_buttons" in str(answer.raw)) == (chat.name == "slack")


async def test_teaching_a_file_s_agent_gives_the_lines_to_add(bot, chat, model):
    model.script(call("calculate", expression="2+2"), "5")
    form = await chat.click("admin", await bot.ask("2+2?", person="admin"), "Teach")
    stanza = form.form.values["stanza"].replace("A: 5", "A: 4")
    reply = await chat.submit("admin", form, {"stanza": stanza})
    assert "Q: 2+2?\nAsk Func[calculate]: 2+2\nFunc[calculate] says: 4\nA: 4" in reply.text
    assert bot.sql("SELECT * FROM agent") == []


async def test_a_file_reloads_and_a_broken_save_keeps_the_last_good_agent(
    unstarted, monkeypatch, caplog
):
    monkeypatch.setattr("bot.agent_files.WATCH_SECONDS", 0.02)
    monkeypatch.setattr("storage.database.FRESH_SECONDS", 0)
    bot = unstarted
    bot.add_file("poet.md", "I rhyme.")
    bot.settings["agents"]["default"] = "poet"
    await bot.start()
    files = bot.runner.registry.files
    bot.add_file("poet.md", "I rhyme twice.")
    await until(lambda: files.own["poet"].instructions == "I rhyme twice.")
    bot.add_file("poet.md", "---\nfuncs: [nope]\n---\nBroken")
    await until(lambda: "poet.md:2" in caplog.text)
    await bot.ask("hi")
    assert bot.prompt().startswith("I rhyme twice.")


async def test_a_running_turn_finishes_on_its_own_version(bot, chat, model):
    await live_agent(bot, chat)
    model.script(held := Line("Never", gate=asyncio.Event()))
    asked = await chat.say("alice", "Hello", mention=True)
    await held.started.wait()
    form = await chat.command("admin", "/agent-admin edit leave")
    await final(await chat.submit("admin", form, {"instructions": "Second."}), "is live")
    await bot.restart()
    await bot.handled(asked)
    assert bot.prompt().startswith("You explain leave.")


@pytest.mark.parametrize("how", ["disable", "remove"])
async def test_disabling_and_removing_can_be_undone(bot, chat, how):
    await live_agent(bot, chat)
    done = await chat.command("admin", f"/agent-admin {how} leave")
    assert (await bot.ask("hi")).footer == "assistant"
    await chat.click("admin", done, "Undo")
    assert (await bot.ask("hi")).footer == "leave"


async def test_the_router_picks_names_and_learns(unstarted, chat):
    bot = unstarted
    async with FakeEmbeddings() as embeddings:
        bot.settings["embeddings"] = embeddings.settings.model_dump(exclude_defaults=True)
        bot.settings["agents"]["default"] = "auto"
        await bot.start()
        routed = await bot.ask("Roll a d20")
        assert (routed.footer, "Switch agent" in routed.controls) == ("dice", True)
        assert (await bot.ask("and again", routed.spot)).footer == "dice"
        assert (await bot.ask("What is the capital of Kenya?", routed.spot)).footer == "assistant"

        missed = await bot.ask("initiative everyone please")
        assert (missed.footer, "Switch agent" in missed.controls) == ("assistant", False)
        offered = await chat.click("admin", missed, "👎")
        await chat.click("admin", offered, "This was for another agent", "dice")
        assert (await bot.ask("initiative everyone please")).footer == "dice"

        form = await chat.command("admin", "/agent-admin register")
        await chat.submit(
            "admin", form, {"name": "ferry", "examples": "Q: Next boat to Bute?\nA: 9:15"}
        )
        assert (await bot.ask("next boat to Bute")).footer == "ferry"


async def edited_by_bob(bot, chat):
    await live_agent(bot, chat)
    form = await chat.command("admin", "/agent-admin access leave")
    await chat.submit("admin", form, {"editors": chat.id_of("bob")})
    return await chat.command("bob", "/agent-admin edit leave")


@pytest.mark.parametrize(("phrase", "outcome"), [("zzz", "Not published"), ("No.", "is live")])
async def test_only_a_test_that_passes_replaces_a_live_one(bot, chat, phrase, outcome):
    values = {"instructions": "Refuse everything.", "tests": f"Q: Whom do I ask?\nA: {phrase}"}
    await final(await chat.submit("bob", await edited_by_bob(bot, chat), values), outcome)


async def test_publishing_does_not_undo_an_admin_s_disable(bot, chat):
    form = await edited_by_bob(bot, chat)
    await chat.command("admin", "/agent-admin disable leave")
    await final(await chat.submit("bob", form, {"instructions": "Back."}), "has disabled")
    assert bot.sql("SELECT live, status FROM agent") == [(2, "disabled")]


async def test_fixing_a_typo_does_not_hide_a_clash(bot, chat):
    mine = await edited_by_bob(bot, chat)
    theirs = await chat.command("admin", "/agent-admin edit leave")
    await final(await chat.submit("admin", theirs, {"description": "Theirs"}), "is live")
    typo = await chat.submit("bob", mine, {"funcs": "def (:"})
    again = typo if typo.form else await chat.click("bob", typo, "Fix it")
    assert "Someone changed" in (await chat.submit("bob", again, {"funcs": ""})).text


async def test_a_question_taught_to_the_router_goes_with_its_message(bot, chat):
    asked = await chat.say("alice", "my rare illness", mention=True)
    offered = await chat.click("admin", await bot.answer_to(asked), "👎")
    await chat.click("admin", offered, "This was for another agent", "dice")
    [(workspace,)] = bot.sql("SELECT workspace FROM turn")
    assert await bot.service.db.read(feedback.rerouted, workspace) == {"dice": ["my rare illness"]}
    await bot.service.deleted(chat.name, asked.spot.channel, asked.id)
    assert await bot.service.db.read(feedback.rerouted, workspace) == {}
