"""What a feature copied from a person's words goes when those do."""

from agents import call
from tests.fakes.chat import until
from tests.fakes.site import on_slack
from tests.features.test_schedules import make, run


@on_slack
async def test_what_later_turns_read_of_a_file_goes_with_its_message(bot, chat, model):
    def stored():
        return str(bot.sql("SELECT * FROM turn"))

    thread = (await bot.ask("Hello")).spot
    messages = []
    for name, content in ("pay.csv", b"who,pay\nZebedee,1"), ("kept.csv", b"who,pay\nYolanda,2"):
        messages.append(await chat.say("alice", "See", thread, mention=True, files={name: content}))
        await bot.handled(messages[-1])
    model.script([call("read_file", file=each) for each in ("#doc1", "PAY.csv", "doc2")], "Read.")
    await bot.ask("Read them", thread, "bob")
    assert stored().count("Zebedee") == 2
    await chat.delete(messages[0])
    await until(lambda: "Zebedee" not in stored())
    assert "Yolanda" in stored()
    await chat.command("alice", "/agent forget me")
    assert "Yolanda" not in stored()


@on_slack
async def test_a_reminder_s_text_goes_when_its_owner_is_forgotten(bot, chat):
    made, _ = await make(bot, task="See the dentist", reminder=True)
    await run(bot, made)
    assert "dentist" in str(bot.sql("SELECT * FROM turn WHERE kind = 'notice'"))
    await chat.command("alice", "/agent forget me")
    assert "dentist" not in str([bot.sql(f"SELECT * FROM {each}") for each in ("turn", "schedule")])
