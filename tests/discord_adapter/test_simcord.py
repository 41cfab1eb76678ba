"""The adapter in simcord, a simulated Discord that we did not write."""

from dataclasses import replace

import discord
import simcord

from bot.config import DiscordConfig
from bot.discord.adapter import Discord
from bot.ui import Button, Field, File, Form, Menu, Option, Post, Reply, Steps

SERVER = 123456789012345678


def attached(listener):
    adapter = Discord(DiscordConfig(guilds=[SERVER]), "token")
    adapter.attach(listener)
    return adapter


async def test_threads_controls_commands_and_forms(heard):
    adapter = attached(heard)
    async with simcord.run(adapter.client, shard_count=1) as env:
        await adapter.sync_commands(heard)
        guild = env.create_guild(id=SERVER)
        channel = guild.create_text_channel("general")
        alice = guild.add_member(env.create_user("alice"))
        managers = guild.create_role("managers", permissions=discord.Permissions(manage_guild=True))
        admin = guild.add_member(env.create_user("admin"), roles=[managers])

        await alice.send(channel, f"<@{adapter.client.me}> roll 3d8")
        [question] = heard.messages
        assert (question.text, question.threadless) == ("roll 3d8", False)
        place = replace(question.place, thread=question.id)
        for _ in range(2):
            await adapter.open_thread(place, "roll 3d8")
        steps = Steps("1 step", (), "agent steps 1")
        answer = await adapter.post(place, Post(steps, controls=(Button("Stop", "stop"),)), "k")
        await adapter.edit(place, answer, Post(steps, "14", footer="dice"), "k")
        await adapter.post(place, Post(file=File("a.md", b"a")), "k2")
        [thread] = channel.threads

        adapter = attached(heard)
        await env.restart_bot(adapter.client)
        assert await adapter.find(place, "k", 0) == answer
        [posted] = [message for message in thread.history() if str(message.id) == answer]
        details = await alice.click(posted, label="Details")
        assert (details.ephemeral, details.response.content) == (True, "ok")
        assert (heard.requests[-1].line, heard.requests[-1].place) == ("agent steps 1", place)

        heard.followed.add(place.thread)
        await alice.send(thread, "again")
        assert heard.messages[-1].place == place
        assert [m.text for m in await adapter.read(place, 0, 10)] == ["roll 3d8", "again"]

        assert await alice.autocomplete(thread, "agent use", "name", "d")
        menu = Menu("Agent", "agent use", (Option("dice", "Dice"),))
        heard.replies = [Reply("word " * 500), Reply("Pick", (menu,), (File("a.md", b"a"),))]
        listed = await alice.slash(thread, "agent use", name="dice")
        assert heard.requests[-1].values == {"name": "dice"}
        await alice.select(listed.response.message, ["dice"])
        assert heard.requests[-1].line == "agent use dice"

        fields = (Field("name", "Name", required=True), Field("file", "File", "file"))
        heard.replies = [Reply("Saved", form=Form("New", "agent-admin register", fields))]
        form = await admin.slash(channel, "agent-admin register")
        saved = await admin.submit_modal(form, {"name": "ferry", "file": ("f.md", b"Hi")})
        request = heard.requests[-1]
        assert (saved.response.content, request.values) == ("Saved", {"name": "ferry"})
        assert request.person.admin
        assert await adapter.download(request.files[0], 10) == b"Hi"

        await alice.send_dm("hello")
        assert heard.messages[-1].place.workspace == f"discord:{SERVER}"
