"""The workloads. Each takes a kind of bot, and returns figures by the names of `report.ROWS`."""

import asyncio
import json
import os
import subprocess
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from math import ceil, inf
from statistics import median
from time import monotonic

from benchmarks.peers.bots import set_up
from benchmarks.process import (
    END,
    ENV,
    THREADSHOT,
    add_places,
    answer,
    asked_in,
    is_draft,
    one_call,
    question,
)
from tests.fakes.chat import Spot, until

CHUNKS = 60
PATIENCE = 90
USUAL, LONG = 1.2, 5
"""The seconds that the model takes over an answer."""


@dataclass
class Timing:
    """Seconds from a question to each sign of its answer."""

    asked: float
    request: float = 0
    first_words: float = inf
    whole: float = inf
    streamed: bool = False
    spot: Spot | None = None
    """Where the answer is."""


class Audience:
    """People who ask a bot, and the model that answers it."""

    def __init__(self, bot, people=1, channels=1):
        self.bot, self.chat = bot, bot.chat
        self.people, self.channels = add_places(bot.chat, people, channels)
        self.seconds = USUAL
        self.look_every = 0.01
        self._numbers, self.timings = count(1), {}
        bot.model.brain = self._reply

    def _reply(self, request):
        if request.get("tools"):
            timing = self.timings[asked_in(request)]
            timing.request = timing.request or monotonic() - timing.asked
        chunks = CHUNKS if self.seconds else 1
        return one_call(request, chunks, self.seconds / CHUNKS, self.bot.cheap_call)

    async def warm_up(self):
        await self.bot.start()
        await self.ask(0, "general")
        await self.quiet()
        self.bot.model.requests.clear()

    async def quiet(self):
        """Wait for what a bot does after an answer, such as taking its reactions off."""
        calls, cpu = -1, -1
        while len(self.chat.calls) > calls or self.bot.cpu_seconds() > cpu + 0.015:
            calls, cpu = len(self.chat.calls), self.bot.cpu_seconds()
            await asyncio.sleep(0.15)

    async def ask(self, who, where=None):
        """Some peers need a mention in each message, so each has one."""
        number, person = next(self._numbers), self.people[who % len(self.people)]
        where = where or self.channels[who % len(self.channels)]
        timing = self.timings[number] = Timing(monotonic())
        said = await self.chat.say(person, question(number), where, mention=True)
        # Only nanobot on Discord answers outside a thread.
        spots = {said.thread, said.spot} if self.chat.name == "discord" else {said.thread}
        earlier = {post.id for spot in spots for post in self.chat.posts(spot)}
        opening = answer(number)[:5]

        async def shown(sign):
            def look():
                posts = (post for spot in spots for post in self.chat.posts(spot))
                return next((post for post in posts if post.id not in earlier and sign(post)), None)

            return await until(look, PATIENCE, self.look_every), monotonic() - timing.asked

        _, timing.first_words = await shown(lambda post: opening in post.text)
        # Short of edits, a peer may post the rest of an answer by itself.
        last, timing.whole = await shown(lambda p: p.text.endswith(END) and not is_draft(p))
        timing.spot = last.spot
        timing.streamed = any(opening in text and END not in text for text in last.versions)
        return timing

    async def converse(self, who, asks):
        timings = [await self.ask(who)]
        for _ in range(asks - 1):
            timings.append(await self.ask(who, timings[-1].spot))
        return timings

    async def converse_at_once(self, threads, asks):
        talks = await asyncio.gather(*(self.converse(who, asks) for who in range(threads)))
        return [timing for talk in talks for timing in talk]


async def turns(kind, platform):
    """20 threads ask three times each. Then three more do, one question at a time."""
    async with set_up(kind, platform) as bot:
        audience = Audience(bot, people=23, channels=23)
        await audience.warm_up()
        before = bot.cpu_seconds()
        busy = await audience.converse_at_once(threads=20, asks=3)
        await audience.quiet()
        cpu = bot.cpu_seconds() - before
        prompts = [[each["messages"], each.get("tools", [])] for each in bot.model.requests]

        audience.seconds, alone = 0, []
        for who in (20, 21, 22):
            for ask in range(3):
                alone.append(await audience.ask(who, alone[-1].spot if ask else None))
                await audience.quiet()
        figures = {
            "cpu": cpu / len(busy) * 1000,
            "streamed": sum(timing.streamed for timing in busy),
            "memory": bot.peak_megabytes(),
            "request": median(timing.request for timing in alone) * 1000,
            "busy request": median(timing.request for timing in busy) * 1000,
            "prompt": sum(len(json.dumps(prompt)) for prompt in prompts) / len(busy),
        }
        return {f"{platform} {name}": figure for name, figure in figures.items()}


async def router(kind):
    """The same 20 threads on Slack, with each question routed."""
    async with set_up(kind, "slack") as bot:
        bot.settings["agents"]["default"] = "auto"
        audience = Audience(bot, people=20, channels=20)
        await audience.warm_up()
        await audience.converse_at_once(threads=20, asks=3)
        if "Not routing" in (log := bot.log.read_text()):
            raise SystemExit(f"The router did not load:\n{log}")
        return {"router memory": bot.peak_megabytes()}


async def crowd(kind):
    """30 people ask at once in 10 Slack channels."""
    async with set_up(kind, "slack") as bot:
        audience = Audience(bot, people=30, channels=10)
        bot.chat.enforce_rates = True
        await audience.warm_up()
        audience.seconds = LONG
        with suppress(TimeoutError):
            await asyncio.wait_for(audience.converse_at_once(threads=30, asks=1), 40)
        _warm_up, *timings = audience.timings.values()
        return {
            "crowd first": median(timing.first_words for timing in timings),
            "crowd whole": p95(timing.whole for timing in timings),
            "crowd answered": sum(timing.whole < inf for timing in timings),
            "crowd refused": bot.chat.throttled,
        }


async def start(kind):
    """To an open socket on Slack, after a first start that makes the bot's files."""
    async with set_up(kind, "slack") as bot:
        seconds, cpu = [], []
        for _ in range(6):
            began = monotonic()
            await bot.start()
            seconds.append(monotonic() - began)
            cpu.append(bot.cpu_seconds())
            await bot.stop(kill=True)
        return {"start": median(seconds[1:]), "start cpu": median(cpu[1:])}


async def restart(kind):
    """Killed 2 s into a 5 s answer on Slack, and started again at once."""
    async with set_up(kind, "slack") as bot:
        audience = Audience(bot)
        await audience.warm_up()
        audience.seconds = LONG
        asking = asyncio.create_task(audience.ask(0))
        await until(lambda: len(bot.model.requests) == 2)
        await asyncio.sleep(2)
        await bot.stop(kill=True)
        began = monotonic()
        await bot.start()
        await asyncio.wait([asking], timeout=15)
        return {"restart": inf if asking.cancel() else monotonic() - began}


async def many(kind):
    """1,000 threads are open, and 200 of them ask at once, of a bot that has one core.

    It is on Discord, since Slack's rates would be all that showed.
    """
    async with set_up(kind, "discord") as bot:
        bot.settings["model"]["parallel"] = 200
        audience = Audience(bot, people=1000, channels=200)
        audience.look_every = 0.1
        bot.command = ["taskset", "-c", str(max(os.sched_getaffinity(0))), *bot.command]
        await audience.warm_up()

        audience.seconds, opened = 0, []
        for first in range(0, 1000, 200):
            opened += await asyncio.gather(*map(audience.ask, range(first, first + 200)))
        await audience.quiet()
        audience.seconds, bot.model.most_active = LONG, 0
        began, before = monotonic(), bot.cpu_seconds()
        timings = await asyncio.gather(*(audience.ask(n, opened[n].spot) for n in range(200)))
        return {
            "many answered": len(opened) + len(timings),
            "many at once": bot.model.most_active,
            "many share": (bot.cpu_seconds() - before) / (monotonic() - began) * 100,
            "many memory": bot.peak_megabytes(),
            "many behind": max(timing.whole for timing in timings) - LONG,
        }


async def steady(kind):
    """2 questions a second over 20 Slack channels, for longer than its limits' minute."""
    async with set_up(kind, "slack") as bot:
        audience = Audience(bot, people=60, channels=20)
        bot.chat.enforce_rates = True
        await audience.warm_up()
        audience.seconds = LONG

        async def ask(who):
            await asyncio.sleep(who / 2)
            return await audience.ask(who)

        timings = await asyncio.gather(*map(ask, range(140)))
        await audience.quiet()
        return {
            "steady stuck": list(bot.chat.statuses.values()).count("processing"),
            "steady streamed": sum(timing.streamed for timing in timings),
            "steady behind": max(timing.whole for timing in timings) - LONG,
            "steady refused": bot.chat.throttled,
        }


async def command_help(_kind):
    def once():
        began = monotonic()
        subprocess.run([*THREADSHOT, "--help"], env=ENV, check=True, capture_output=True)
        return monotonic() - began

    return {"help": median(once() for _ in range(7))}


def p95(values):
    in_order = sorted(values)
    return in_order[ceil(len(in_order) * 0.95) - 1]
