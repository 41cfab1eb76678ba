"""Whether the real service's memory stays flat over many turns, on both platforms at once.

    python -m benchmarks.memory [--turns 20000] [--warm-up 2000]

Each thread has four one-call turns. A finished Discord thread is archived, as Discord does after a
day; until then discord.py keeps it in memory.
"""

import argparse
import asyncio
from itertools import count, islice
from statistics import linear_regression

from benchmarks import launcher
from benchmarks.process import LAUNCHER, PLATFORMS, add_places, converse, one_call, served

ASKS, AT_ONCE = 4, 10
"""Questions in a thread, and threads at once on each platform."""


async def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--turns", type=int, default=20_000)
    parser.add_argument("--warm-up", type=int, default=2000, help="how many of the turns")
    options = parser.parse_args()
    if options.turns < options.warm_up + 200:
        parser.error("--turns must be at least 200 more than --warm-up")
    print(launcher.NOTE)

    async with served(PLATFORMS, LAUNCHER) as service:
        service.model.brain = lambda request: one_call(request, 5, 0.03)
        places = [
            (chat, person, channel)
            for chat in service.chats
            for person, channel in zip(*add_places(chat, AT_ONCE, AT_ONCE), strict=True)
        ]
        numbers, sizes, batch = count(), {}, len(places) * ASKS

        async def thread(chat, person, channel):
            spot = await converse(chat, person, channel, list(islice(numbers, ASKS)))
            if chat.name == "discord":
                await chat.archive(spot)

        await service.start()
        for done in range(batch, options.turns + batch, batch):
            await asyncio.gather(*(thread(*place) for place in places))
            sizes[done] = service.megabytes()
            if done % (options.turns / 10) < batch:
                print(f"{done:>7,} turns {sizes[done]:>6.1f} MB", flush=True)
            model = service.model
            for record in (model.requests, model.headers, *(chat.calls for chat in service.chats)):
                record.clear()

    warm = {done: size for done, size in sizes.items() if done >= options.warm_up}
    first, last = min(warm), max(warm)
    slope = linear_regression(list(warm), list(warm.values())).slope
    print(
        f"From turn {first:,} to {last:,}: {warm[first]:.1f} to {warm[last]:.1f} MB "
        f"({warm[last] - warm[first]:+.1f}), a trend of {slope * 1e6:+.0f} bytes a turn."
    )


if __name__ == "__main__":
    asyncio.run(main())
