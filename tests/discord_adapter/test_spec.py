"""Our requests and the fake's replies, against Discord's own OpenAPI description."""

import json
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

from bot.discord import commands
from bot.ui import Button, Field, File, Form, Menu, Option, Post, Reply, Steps
from tests.adapters import SIGNATURES
from tests.fakes.chat import Spot, until

SPEC = Path(__file__).parents[3] / "shared/reference/specs/discord/openapi.json"
pytestmark = pytest.mark.skipif(not SPEC.exists(), reason="Discord's description is not here")

OPTIONS = (Option("a", "A", "The first"), Option("", "None"))
CONTROLS = (Button("Stop", "agent stop", "danger"), Menu("Agent", "agent use", OPTIONS))
REQUESTS = {
    "post": "MessageCreateRequest",
    "edit": "MessageEditRequestPartial",
    "thread": "CreateTextThreadWithMessageRequest",
    "followup": "IncomingWebhookRequestPartial",
    "edit_reply": "IncomingWebhookUpdateRequestPartial",
}
CALLBACKS = {
    4: "CreateMessageInteractionCallbackRequest",
    8: "ApplicationCommandAutocompleteCallbackRequest",
    9: "ModalInteractionCallbackRequest",
}


@pytest.fixture(scope="module")
def check():
    components = json.loads(SPEC.read_bytes())["components"]

    def check(name, value):
        schema = {"$ref": f"#/components/schemas/{name}", "components": components}
        assert [error.message for error in Draft202012Validator(schema).iter_errors(value)] == []

    return check


async def test_requests(fake, adapter, heard, thread, check):
    post = Post(Steps("1 step", (), "agent steps 1"), "Hi", None, "dice", CONTROLS, "5")
    await adapter.edit(thread, await adapter.post(thread, post, "k"), post, "k")
    await adapter.post(thread, Post(file=File("a.md", b"a")), "k2")
    await fake.autocomplete("alice", "/agent use d")
    for kinds in (("line", "text", "choice", "file"), ("people", "groups", "channels")):
        fields = tuple(Field(kind, kind, kind, "1", "Hint", options=OPTIONS) for kind in kinds)
        heard.replies = [Reply("", form=Form("New", "agent-admin register", fields))]
        await fake.command("admin", "/agent-admin register")
    heard.replies = [Reply("word " * 500, CONTROLS, (File("a.md", b"a"),)), Reply("Short")]
    response = await fake.command("alice", "/agent use")
    await until(lambda: response.text == "Short")

    for name, body in fake.calls:
        if name in REQUESTS or name == "callback":
            check(REQUESTS.get(name) or CALLBACKS[body["type"]], body)
    assert {name for name, _ in fake.calls} >= REQUESTS.keys()
    for command in commands.definitions(SIGNATURES):
        check("ApplicationCommandUpdateRequest", command)


async def test_the_fakes_replies(fake, adapter, thread, check):
    spot = Spot(thread.channel, thread.thread)
    await adapter.post(thread, Post(Steps("s", (), "c"), "Hi", controls=CONTROLS), "k")
    await fake.say("bob", "@alice see", spot, files={"a.md": b"a"})
    for seen in fake.messages(spot):
        check("MessageResponse", seen.raw)
    check("ThreadResponse", fake.channels[thread.thread])
    check("GuildChannelResponse", fake.channels[fake.id_of("secret")])
    check("PrivateChannelResponse", fake.direct("alice"))
    check("GuildMemberResponse", fake.member(fake.home, "bob"))
    check("GatewayBotResponse", await adapter.client.call("GET", "/gateway/bot"))
    for command in await until(lambda: fake.commands):
        check("ApplicationCommandResponse", command)
