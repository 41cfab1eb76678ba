"""Our calls and the fake's payloads use only the fields that Slack's references list."""

import json
from pathlib import Path

import pytest

from bot.ui import Button, Field, File, Form, Post, Reply

SPECS = Path(__file__).parents[3] / "shared/reference/specs"
SHAPES = {
    "app_mention": "AppMention",
    "message": "Message",
    "file_share": "MessageFileShare",
    "message_changed": "MessageChanged",
    "message_deleted": "MessageDeleted",
    "app_home_opened": "AppHomeOpened",
    "block_actions": "BlockAction",
    "message_action": "MessageShortcut",
    "view_submission": "ViewSubmission",
    None: "SlashCommand",
}

pytestmark = pytest.mark.skipif(not SPECS.exists(), reason="needs Slack's references")


def invented(payload, shape):
    for key, value in payload.items():
        if key not in shape:
            yield key
        elif isinstance(value, dict) and shape[key]:
            yield from (f"{key}.{inner}" for inner in invented(value, shape[key]))


async def test_a_tour_fits_the_references(fake, adapter, heard):
    said = await fake.say("alice", "hi", mention=True)
    heard.followed.add(said.id)
    await fake.say("alice", "look", said.thread, files={"a": b"a"})
    await fake.edit(said, "hello")
    await fake.delete(await fake.say("alice", "oops"))
    await fake.settled()
    place = adapter._directory.place(said.spot.channel, said.id, "public")
    post = Post(text="Hi", controls=(Button("Go", "agent go"),))
    sent = await adapter.post(place, post, "k")
    await adapter.edit(place, sent, post, "k")
    await adapter.post(place, Post(file=File("a", b"a")), "f")
    await adapter.typing(place, True)
    await adapter.read(place, 1, 10)
    await fake.click("alice", fake.posts(said.thread)[0], "Go")
    await fake.shortcut("alice", said, "Choose agent")
    await fake.open_home("alice")
    await adapter.delete(place, sent)
    form = Form("Form", "agent go", (Field("a", "A"),))
    heard.answer = lambda request: request.respond(Reply("", form=form))
    await fake.submit("alice", await fake.command("alice", "/agent go"))

    for method, arguments in fake.requests:
        if method != "usergroups.list":  # Not among the references.
            spec = json.loads((SPECS / f"slack-methods/{method}.json").read_text())["args"]
            given = {"token", *arguments}
            assert set(spec["required"]) <= given <= set(spec["properties"]), method
    kinds = set()
    for envelope in fake.envelopes:
        event = envelope["payload"].get("event", envelope["payload"])
        kinds.add(kind := event.get("subtype") or event.get("type"))
        shape = json.loads((SPECS / f"slack-payload-shapes/{SHAPES[kind]}Payload.json").read_text())
        assert list(invented(envelope["payload"], shape)) == [], kind
    assert kinds == set(SHAPES)
