"""The whole service in simcord, a simulated Discord that we did not write."""

import time
from contextlib import asynccontextmanager

import discord
import simcord

from agents import call
from agents.models.scripted import ScriptedModel
from bot.config import Config
from bot.discord.adapter import Discord
from bot.service import Service
from tests.fakes.chat import until
from tests.harness import Bot

SERVER = 123456789012345678


class Attached(Discord):
    """simcord logs the client in."""

    async def start(self, listener):
        await self.sync_commands(listener)

    async def close(self):
        pass

    def rate(self, operation, place):
        return None


def service_of(bot):
    config = Config.load(bot.write_config(), {})
    adapter = Attached(config.discord, "token")
    bot.services.append(service := Service(config, [adapter]))
    bot.service = service
    bot.service.model = bot.scripted  # simcord cannot tell when a real socket has settled.
    adapter.attach(bot.service)
    return adapter.client


def shown(message):
    """All the text of a message made of components."""

    def texts(parts):
        for part in parts:
            yield getattr(part, "content", "")
            yield from texts(getattr(part, "children", ()))

    return "\n".join(filter(None, (message.content, *texts(message.components))))


def prompt(server):
    return "\n".join(m.get("content") or "" for m in server.scripted.requests[-1].messages)


@asynccontextmanager
async def simulated(tmp_path, model, *script):
    """Not a fixture, since simcord must end in the task that started it."""
    bot = Bot(tmp_path, model)
    bot.scripted = ScriptedModel(*script, *["OK"] * 5)
    bot.settings["discord"] = {"guilds": [SERVER]}
    async with simcord.run(service_of(bot), shard_count=1) as env:
        await env.advance_time(time.time() - env.now().timestamp())
        guild = env.create_guild(id=SERVER)
        managers = guild.create_role("managers", permissions=discord.Permissions(manage_guild=True))
        bot.env, bot.general = env, guild.create_text_channel("general")
        bot.alice = guild.add_member(env.create_user("alice"))
        bot.admin = guild.add_member(env.create_user("admin"), roles=[managers])
        await bot.service.start()
        try:
            yield bot
        finally:
            await bot.stop()


async def ask(server, text, thread=None):
    """Mention the bot in the channel, or follow up in a thread. Returns that and the answer."""
    mention = "" if thread else f"<@{server.service.platforms['discord'].client.me}> "
    asked = await server.alice.send(thread or server.general, mention + text)
    await until(
        lambda: server.sql("SELECT 1 FROM turn WHERE message_id = ? AND NOT pending", asked.id)
    )
    thread = thread or next(each for each in server.general.threads if each.id == asked.id)
    return thread, thread.last_message


async def test_a_thread_with_steps_outlives_a_restart(tmp_path, model):
    script = call("calculate", expression="6 * 7"), "It is 42."
    async with simulated(tmp_path, model, *script) as server:
        thread, answer = await ask(server, "six sevens")
        assert 'calculate(expression="6 \\* 7")' in shown(answer)
        assert "It is 42." in shown(answer)
        await ask(server, "and twice that", thread)

        await server.stop()
        await server.env.restart_bot(service_of(server))
        await server.service.start()
        details = await server.alice.click(answer, label="Details")
        assert details.ephemeral
        assert "Result: 42" in details.response.content
        await ask(server, "what did I ask?", thread)
        assert all(said in prompt(server) for said in ("six sevens", "It is 42.", "and twice that"))

        used = await server.alice.slash(thread, "agent use", name="dice")
        assert used.response.content == "**dice** now answers in this thread."
        assert shown((await ask(server, "roll it", thread))[1]).endswith("-# dice")


async def test_an_admin_registers_by_form_and_by_file(tmp_path, model):
    async with simulated(tmp_path, model) as server:
        admin, alice, general = server.admin, server.alice, server.general
        form = await admin.slash(general, "agent-admin register")
        saved = await admin.submit_modal(form, {"name": "poet", "instructions": "I rhyme."})
        assert "**poet** is live" in saved.response.content
        saved = await admin.slash(general, "agent-admin register", file=("ferry.md", b"I sail."))
        assert "**ferry** is live" in saved.response.content

        for name, instructions in ("poet", "I rhyme."), ("ferry", "I sail."):
            [offered] = await alice.autocomplete(general, "agent use", "name", name[:3])
            await alice.slash(general, "agent use", name=offered["value"])
            assert shown((await ask(server, "hello"))[1]).endswith(f"-# {name}")
            assert prompt(server).startswith(instructions)

        refused = await alice.slash(general, "agent-admin register")
        assert (refused.response.content, refused.modal) == ("Only admins can do that.", None)
