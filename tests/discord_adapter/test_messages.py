import asyncio
from dataclasses import replace

import pytest

from bot.discord import inbox
from bot.events import Place
from bot.platform import PlatformError
from bot.ui import Post
from tests.fakes.chat import Spot, until


async def test_a_mention_arrives_with_names_in_place_of_tokens(fake, adapter, hear):
    text = f"ask @bob of @helpers in <#{fake.id_of('random')}> <:wave:12> <t:0:R>"
    message = await hear("alice", text, mention=True)
    assert message.text == "ask @bob of @helpers in #random :wave: 1970-01-01 00:00 UTC"
    assert message.place == Place("discord", f"discord:{fake.home.id}", fake.id_of("general"))
    assert message.mentioned
    assert not (message.addresses_other or message.threadless or message.author.admin)


async def test_the_managed_role_counts_as_a_mention(adapter, hear):
    message = await hear("alice", "@botrole hi")
    assert (message.text, message.mentioned, message.addresses_other) == ("hi", True, False)


async def test_who_is_an_admin(fake, connect, hear):
    await connect(admins=[fake.id_of("helpers"), fake.id_of("guest")])
    people = [
        (await hear(n, "hi", mention=True)).author for n in ("admin", "bob", "guest", "alice")
    ]
    assert [person.admin for person in people] == [True, True, True, False]
    assert people[1].groups == {fake.id_of("helpers")}


async def test_kinds_of_place(fake, sender, hear):
    assert (await hear("alice", "hi", "secret", mention=True)).place.audience == "private"
    assert (await hear("alice", "hi", "voice", mention=True)).threadless
    assert (await hear("alice", "hi", "nothreads", mention=True)).threadless
    assert (await hear("alice", "hi", "dm")).place.audience == "direct"
    post = await hear("alice", "hi", "forum", mention=True)
    assert (post.place.channel, post.place.thread) == (fake.id_of("forum"), post.id)
    assert [m.text for m in await sender.read(post.place, 0, 10)] == ["hi"]


async def test_only_talk_that_matters_arrives_and_in_order(fake, adapter, heard, thread, hear):
    spot, receive = Spot(thread.channel, thread.thread), heard.receive
    heard.followed.add(thread.thread)

    async def slow_at_first(message):
        await asyncio.sleep(0.05 * (message.text == "one"))
        await receive(message)

    heard.receive = slow_at_first
    await fake.say("bob", "chatter")
    await fake.say("bob", "", spot, fields={"type": 6})
    await adapter.post(thread, Post(text="ours"), "k")
    await fake.say("alice", "one", spot)
    await fake.say("otherbot", "two", spot)
    last = await hear("alice", "@bob three", spot)
    assert [m.text for m in heard.messages] == ["hello", "one", "two", "@bob three"]
    assert heard.messages[2].author.bot
    assert last.addresses_other


async def test_a_message_that_could_not_be_stored_is_offered_again(
    adapter, heard, hear, monkeypatch
):
    monkeypatch.setattr(inbox, "_RETRY_SECONDS", (0,))

    async def full(message):
        del heard.receive
        raise RuntimeError("The disk is full.")

    heard.receive = full
    assert (await hear("alice", "hi", mention=True)).text == "hi"


async def test_embeds_forwards_components_and_replies_are_read(fake, adapter, hear):
    embed = {"type": "rich", "title": "Build", "fields": [{"name": "State", "value": "red"}]}
    layout = {"type": 17, "components": [{"type": 10, "content": "Deployed"}]}
    other = await fake.say("bob", "the ferry is late")
    fields = {"embeds": [embed], "components": [layout]}
    fields["message_snapshots"] = [{"message": other.raw}]
    message = await hear("alice", "see", mention=True, fields=fields)
    assert (
        message.text == "see\n\nBuild\nState: red\n\nDeployed\n\n> Forwarded:\n> the ferry is late"
    )
    reply = await hear("alice", "why?", mention=True, reply_to=other)
    assert reply.text == "> bob: the ferry is late\n\nwhy?"


async def test_edits_and_deletions(fake, adapter, heard, thread):
    heard.followed.add(thread.thread)
    [first] = fake.messages("general")
    first.mention = False
    await fake.edit(first, "changed")
    inside = await fake.say("alice", "inside", first.thread)
    await fake.delete(inside)
    bulk = {"ids": ["1", "2"], "channel_id": thread.thread, "guild_id": fake.home.id}
    await fake.dispatch("MESSAGE_DELETE_BULK", bulk)
    await until(lambda: len(heard.deletions) == 3)
    assert heard.deletions == [(thread.channel, id_) for id_ in (inside.id, "1", "2")]
    seen = [(m.text, bool(m.edited_at)) for m in heard.messages]
    assert seen == [("hello", False), ("changed", True), ("inside", False)]


async def test_read_gives_the_first_message_and_the_newest(fake, sender, thread):
    spot = Spot(thread.channel, thread.thread)
    for number in range(120):
        await fake.say("bob", str(number), spot, deliver=False)
    await sender.post(thread, Post(text="ours"), "k")
    messages = await sender.read(thread, 0, 110)
    assert [m.text for m in messages] == ["hello", *map(str, range(11, 120))]
    assert messages[-1].author.groups == {fake.id_of("helpers")}
    assert messages[-1].place == thread
    assert await sender.read(thread, messages[-1].sent_at, 10) == []


async def test_read_before_the_thread_is_opened(sender, hear):
    message = await hear("alice", "hi", mention=True)
    assert await sender.read(replace(message.place, thread=message.id), 0, 10) == [message]


async def test_an_unserved_server_is_told_once_how_to_be_added(fake, adapter, heard):
    for _ in range(3):
        await fake.say("stranger", "hi", "unserved", mention=True)
    await fake.say("stranger", "hi", "dm")
    await until(lambda: fake.posts("unserved") and fake.posts("dm"))
    response = await fake.command("stranger", "/agent use", "unserved")
    [notice] = fake.posts("unserved")
    assert fake.guilds["unserved"].id in notice.text == response.text
    assert heard.messages == heard.requests == []


async def test_a_listed_server_is_served(fake, connect, hear):
    await connect(guilds=[int(fake.guilds["unserved"].id)])
    assert (await hear("stranger", "hi", "unserved", mention=True)).text == "hi"


async def test_direct_messages_wait_for_a_choice_of_server_across_a_restart(fake, connect, heard):
    fake.add_person("alice", "elsewhere")
    before = await connect()
    await fake.say("alice", "one", "dm")
    await fake.say("alice", "two", "dm")
    [menu] = await until(lambda: fake.posts("dm"))
    await before.close()
    await connect()
    workspace = f"discord:{fake.guilds['elsewhere'].id}"
    response = await fake.click("alice", menu, "Choose a server", workspace)
    assert "elsewhere" in response.text
    got = [(m.text, m.place.workspace) for m in heard.messages]
    assert got == [("one", workspace), ("two", workspace)]


async def test_without_the_content_intent(fake, connect, heard, hear):
    fake.content_intent = False
    adapter = await connect()
    first = await hear("alice", "one", mention=True)
    place, spot = replace(first.place, thread=first.id), Spot(first.place.channel, first.id)
    heard.followed.add(first.id)
    await adapter.open_thread(place, "t")
    await adapter.post(place, Post(text="answer"), "k")
    await fake.say("alice", "hidden", spot)
    assert (await hear("alice", "two", spot, reply_to=fake.posts(spot)[0])).mentioned
    await hear("alice", "three", "dm")
    assert [m.text for m in heard.messages] == ["one", "two", "three"]


async def test_download_keeps_to_its_limit(sender, hear):
    [file] = (await hear("alice", "", mention=True, files={"a.md": b"12345"})).attachments
    assert await sender.download(file, 5) == b"12345"
    with pytest.raises(PlatformError, match="larger than"):
        await sender.download(file, 4)


async def test_talk_in_an_unknown_server_is_not_taken_for_a_direct_message(
    fake, adapter, heard, hear
):
    said = await fake.say("alice", "not for the bot", deliver=False)
    await fake.dispatch("MESSAGE_CREATE", said.raw | {"guild_id": "5"})
    await hear("alice", "hi", mention=True)
    assert [m.text for m in heard.messages] == ["hi"]
