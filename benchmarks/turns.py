"""What a turn costs the real `threadshot serve`, and how it copes with a crowd.

    python -m benchmarks.turns [--only slack|discord|crowd|help] [--unpaced]

A turn is one cheap call, then an answer of 60 chunks 20 ms apart. CPU is that of the whole process
tree, from the first event to the last edit, after one warm-up turn. The service keeps to each
platform's rates, so when edits run short some answers are posted whole, which costs less.
"""

import argparse
import asyncio
import json
import subprocess
from statistics import median, quantiles
from time import monotonic

from benchmarks import launcher
from benchmarks.process import (
    ENV,
    LAUNCHER,
    PLATFORMS,
    THREADSHOT,
    add_places,
    answers,
    asked_in,
    converse,
    one_call,
    question,
    served,
)
from tests.fakes.chat import until

CHUNKS, PAUSE, CROWD_SECONDS = 60, 0.02, 5


async def cost(platform, threads, asks, command):
    async with served([platform], command) as service:
        chat, model = service.chat, service.model
        people, channels = add_places(chat, threads, threads)
        asked, heard, sizes = {}, {}, []

        def brain(request):
            heard.setdefault(asked_in(request), monotonic())
            return one_call(request, CHUNKS, PAUSE)

        def asking(number):
            asked[number] = monotonic()

        async def weigh():
            while True:
                sizes.append(service.megabytes())
                await asyncio.sleep(0.1)

        model.brain = brain
        starts = []
        for _ in range(3):  # The first of these creates the database.
            await service.stop()
            began = monotonic()
            await service.start()
            starts.append(monotonic() - began)
        weighing = asyncio.create_task(weigh())
        await converse(chat, "alice", "general", [0])
        await service.idle()
        model.requests.clear()
        chat.calls.clear()

        numbers = range(1, threads * asks + 1)
        before = service.cpu_seconds()
        began = monotonic()
        spots = await asyncio.gather(
            *(
                converse(chat, people[n], channels[n], numbers[n::threads], asking)
                for n in range(threads)
            )
        )
        await service.idle()
        took = monotonic() - began
        cpu, turns = service.cpu_seconds() - before, len(numbers)
        prompts = sum(len(json.dumps([r["messages"], r["tools"]])) for r in model.requests)
        calls = len(chat.calls)
        posts = [post for spot in spots for post in chat.posts(spot)]
        streamed = sum(any(text not in ("", p.text) for text in p.versions) for p in posts)
        quiet = range(turns + 1, turns + 4)
        await converse(chat, "alice", "random", quiet, asking)
        weighing.cancel()

        def wait(numbers):
            return f"{median(heard[n] - asked[n] for n in numbers) * 1000:.0f} ms"

        report(
            f"{platform}: {threads} threads ask {asks} times each, in {took:.1f} s",
            ("CPU per turn", f"{cpu / turns * 1000:.1f} ms"),
            ("turns streamed", f"{streamed} of {turns}"),
            ("platform calls per turn", f"{calls / turns:.1f}"),
            ("peak memory", f"{max(sizes):.0f} MB"),
            ("start to connected", f"{starts[-1]:.2f} s ({starts[0]:.2f} s the first time)"),
            ("event to model request, median", f"{wait(numbers)} ({wait(quiet)} when idle)"),
            ("prompt characters per turn", f"{prompts / turns:,.0f}"),
        )


async def crowd(size, rooms):
    async with served(["slack"], THREADSHOT) as service:
        chat = service.chat
        people, channels = add_places(chat, size, rooms)
        service.model.brain = lambda request: one_call(request, CHUNKS, CROWD_SECONDS / CHUNKS)
        chat.enforce_rates = True
        await service.start()
        await converse(chat, "alice", "general", [size])

        async def ask(n):
            began = monotonic()
            said = await chat.say(people[n], question(n), channels[n % rooms], mention=True)
            await until(lambda: any(post.text for post in chat.posts(said.thread)), 180)
            first = monotonic() - began
            await until(lambda: answers(chat.posts(said.thread), n), 180)
            return first, monotonic() - began

        first, whole = zip(*await asyncio.gather(*map(ask, range(size))), strict=True)
        report(
            f"crowd: {size} people ask at once in {rooms} Slack channels, with its rates enforced",
            ("first words, median", f"{median(first):.1f} s (slowest {max(first):.1f} s)"),
            ("whole answer, 95th percentile", f"{quantiles(whole, n=20)[-1]:.1f} s"),
            ("calls refused with 429", chat.throttled),
        )


def help_time():
    def once():
        began = monotonic()
        subprocess.run([*THREADSHOT, "--help"], env=ENV, check=True, capture_output=True)
        return monotonic() - began

    report("threadshot --help", ("median of 7", f"{median(once() for _ in range(7)):.2f} s"))


def report(title, *rows):
    print(title, *(f"  {name:<34}{value}" for name, value in rows), sep="\n", flush=True)


async def main():
    parts = [*PLATFORMS, "crowd", "help"]
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--threads", type=int, default=20)
    parser.add_argument("--asks", type=int, default=3, help="questions in each thread")
    parser.add_argument("--crowd", type=int, default=30, help="people in the crowd")
    parser.add_argument("--channels", type=int, default=10, help="channels that the crowd is in")
    parser.add_argument("--unpaced", action="store_true", help="widen the rates: all turns stream")
    options = parser.parse_args()
    if options.unpaced:
        print(launcher.NOTE)
    for platform in PLATFORMS:
        if platform in options.only:
            command = LAUNCHER if options.unpaced else THREADSHOT
            await cost(platform, options.threads, options.asks, command)
    if "crowd" in options.only:
        await crowd(options.crowd, options.channels)
    if "help" in options.only:
        help_time()


if __name__ == "__main__":
    asyncio.run(main())
