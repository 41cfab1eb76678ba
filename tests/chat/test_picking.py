"""Choosing agents by command."""

from agents import call
from tests.fakes.chat import until


async def test_use_in_a_channel_holds_for_that_person_there(bot, chat, model):
    reply = await chat.command("alice", "/agent use Dice")
    assert reply.text == "**dice** now answers your new questions in this channel."
    model.script(call("roll", count=3, sides=8), "Rolled")
    assert (await bot.ask("3d8")).footer == "dice"
    assert "total" in bot.prompt().splitlines()[-1]
    assert (await bot.ask("hi", person="bob")).footer == "assistant"
    assert (await bot.ask("hi", "random")).footer == "assistant"


async def test_a_person_s_choice_beats_the_channel_s_and_a_thread_keeps_its_agent(bot, chat):
    earlier = await bot.ask("hi", person="bob")
    await chat.command("alice", "/agent use assistant")
    assert "Only admins" in (await chat.command("bob", "/agent-admin default dice")).text
    await chat.command("admin", "/agent-admin default dice")
    await bot.restart()
    assert (await bot.ask("hi", person="bob")).footer == "dice"
    assert (await bot.ask("hi")).footer == "assistant"
    assert (await bot.ask("again", earlier.spot, person="bob")).footer == "assistant"


async def test_use_in_a_thread_switches_it_and_keeps_the_history(bot, chat):
    thread = (await bot.ask("my lucky number is 7")).spot
    assert (await bot.ask("Use Dice", thread)).text == "**dice** now answers in this thread."
    assert (await bot.ask("roll that many", thread, mention=False)).footer == "dice"
    assert "my lucky number is 7" in bot.prompt()
    assert "Use Dice" not in bot.prompt()


async def test_only_an_exact_command_counts(bot, model):
    await bot.ask("use the calculator for this")
    assert bot.prompt().endswith("use the calculator for this")


async def test_the_menu_and_the_shortcut_pick_too(bot, chat):
    listed = await chat.command("alice", "/agent list")
    assert "**dice** Rolls dice" in listed.text
    assert "**dice** now" in (await chat.click("alice", listed, "Use an agent", "dice")).text
    answer = await bot.ask("hi")
    assert answer.footer == "dice"
    menu = await chat.shortcut("alice", answer, "Choose agent")
    assert "in this thread" in (await chat.click("alice", menu, "Use an agent", "assistant")).text
    assert (await bot.ask("hi", answer.spot)).footer == "assistant"


async def test_a_near_miss_suggests_the_name(bot, chat):
    assert "Did you mean `dice`?" in (await chat.command("alice", "/agent use dcie")).text


async def test_ask_starts_a_thread_with_that_agent(bot, chat):
    await chat.command("alice", "/agent ask dice roll a d20")
    [root] = await until(lambda: chat.posts("general"))
    assert root.text == "**alice** asked **dice**: roll a d20"
    assert (await bot.answer_to(root)).footer == "dice"
    assert (await bot.ask("again", root.thread, mention=False)).footer == "dice"


async def test_show_and_help(bot, chat):
    assert "Ask Func[roll]" in (await chat.command("bob", "/agent show dice")).text
    member, admin = [await chat.command(who, "/agent help") for who in ("bob", "admin")]
    assert "`/agent ask NAME TEXT`" in member.text
    assert member.messages[-1].controls == []
    assert "register" in (await chat.click("admin", admin, "Managing agents")).text
    assert "`/agent-admin diff NAME" in (await chat.command("admin", "/agent help diff")).text
    assert "Did you mean `usage`?" in (await chat.command("bob", "/agent help usgae")).text
    assert len(member.text.splitlines()) <= 12
