import pytest

from bot.config import SlackConfig
from bot.platform import PlatformError
from bot.slack import connection
from bot.slack.adapter import Slack
from bot.slack.setup import diagnose
from tests.fakes.chat import Fault, until


async def test_both_copies_of_a_mention_read_the_same(fake, adapter, heard):
    said = await fake.say("bob", "is 1 < 2 & @alice at https://e.test/?a&b", "secret", mention=True)
    await fake.settled()
    first, second = heard.messages
    assert first == second
    assert first.text == "is 1 < 2 & @alice at https://e.test/?a&b"
    assert (first.id, first.place.thread, first.place.audience) == (said.id, "", "private")
    assert first.mentioned and not first.addresses_other
    assert (first.author.name, first.author.groups) == ("bob", {fake.id_of("helpers")})


async def test_other_talk_costs_no_call(fake, adapter, heard):
    fake.calls.clear()
    await fake.say("alice", "lunch, @bob?")
    await fake.settled()
    assert (heard.messages, fake.calls) == ([], [])


async def test_quick_messages_keep_their_order(fake, adapter, heard):
    texts = ["@bob @guest one", "two", "three"]
    for text in texts:
        await fake.say("alice", text, "dm")
    await fake.settled()
    assert [message.text for message in heard.messages] == texts
    assert heard.messages[0].addresses_other


async def test_what_was_not_stored_comes_again(fake, adapter, heard):
    async def full_disk(message):
        del heard.receive
        await fake.drop_sockets()
        raise OSError

    heard.receive = full_disk
    await fake.say("alice", "keep me", "dm")
    await fake.settled()
    assert [message.text for message in heard.messages] == ["keep me"]


@pytest.mark.parametrize("broken", [False, True])
async def test_strangers_are_flagged_even_when_look_ups_fail(fake, adapter, heard, broken):
    fake.fault = lambda name: Fault("missing_scope") if broken else None
    for name in ("stranger", "alice", "otherbot"):
        await fake.say(name, name, mention=True)
    await fake.settled()
    assert {m.text: (m.author.stranger, m.author.admin, m.author.bot) for m in heard.messages} == {
        "stranger": (True, False, False),
        "alice": (False, False, False),
        "otherbot": (False, False, True),
    }


async def test_edits_and_deletions(fake, adapter, heard):
    root = await fake.say("alice", "first", deliver=False)
    reply = await fake.say("alice", "second", root.thread, deliver=False)
    heard.followed.add(root.id)
    await fake.edit(root, "changed")
    await fake.delete(root)
    await fake.delete(reply)
    await fake.settled()
    [edit] = heard.messages
    assert (edit.text, edit.place.thread, edit.edited_at > 0) == ("changed", "", True)
    assert heard.deletions == [(root.spot.channel, root.id), (root.spot.channel, reply.id)]


async def test_blocks_and_forwards_are_read(fake, adapter, heard):
    words = {"type": "mrkdwn", "text": "<https://e.test|Build> on <http://a.io|a.io> <!here>"}
    forward = {"is_share": True, "from_url": "x", "author_name": "bob", "text": "a &lt; b"}
    preview = {"from_url": "https://e.test", "text": "An advert"}
    blocks = [{"type": "section", "text": words}]
    await fake.say("otherbot", "Alert", "dm", blocks=blocks, attachments=[forward, preview])
    await fake.settled()
    expected = "Alert\n[Build](https://e.test) on a.io @here\n\n> bob:\n> a < b"
    assert heard.messages[0].text == expected


async def test_a_silent_socket_is_replaced(monkeypatch, fake, adapter, heard):
    monkeypatch.setattr(connection, "PING_SECONDS", 0.3)
    await fake.drop_sockets()
    await until(lambda: heard.connections == 2)
    fake.fault = lambda name: Fault("503")
    await fake.drop_sockets(silently=True)
    await until(lambda: not adapter.healthy)
    fake.fault = None
    await until(lambda: adapter.healthy and len(fake.connections) == fake.sockets == 1)
    assert heard.connections >= 3


@pytest.mark.parametrize("kind", ["BOT", "APP"])
@pytest.mark.parametrize("wrong", ["xoxb-wrong", "xapp-wrong", "“xoxb-1”\n"])
async def test_a_wrong_token_names_its_fix(fake, heard, kind, wrong):
    config, tokens = (
        SlackConfig(**fake.config),
        (fake.env | {f"SLACK_{kind}_TOKEN": wrong}).values(),
    )
    with pytest.raises(PlatformError, match=f"set SLACK_{kind}_TOKEN"):
        await Slack(config, *tokens).start(heard)
    assert len(fake.calls) <= 2
    [fix] = [finding.fix for finding in await diagnose(config, *tokens) if finding.fix]
    assert fix.startswith(f"Set SLACK_{kind}_TOKEN")


async def test_missing_scopes_are_named(fake):
    fake.scopes.remove("files:read")
    fake.scopes.remove("usergroups:read")
    findings = await diagnose(SlackConfig(**fake.config), *fake.env.values())
    named = {finding.fix.split()[1]: finding.warning for finding in findings if finding.fix}
    assert named == {"files:read": False, "usergroups:read": True}
