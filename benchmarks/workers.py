"""What workers gain and cost: `python -m benchmarks.workers [--only takeover scaling database]`."""

import argparse
import asyncio
from contextlib import AsyncExitStack
from itertools import count
from statistics import median
from time import monotonic

import psutil

from benchmarks import launcher
from benchmarks.cluster import clustered
from benchmarks.process import LAUNCHER, add_places, answers, converse, one_call, question
from tests.fakes.chat import until
from tests.fakes.model import Line

BUSY_SECONDS = 0.5
BUSY_AGENT = f'''
from time import thread_time

from agents import CodeShotAgent

agent = CodeShotAgent("I keep the order book.", "", name="clerk")


@agent.register_func
def record(number: int) -> str:
    """Write an order in the book."""
    until = thread_time() + {BUSY_SECONDS}
    while thread_time() < until:
        sum(range(1_000))
    return "Recorded."
'''


async def takeover():
    """From the signal to the next worker's request to the model."""
    rows, numbers = [], count()
    async with clustered(["slack"], LAUNCHER) as cluster:
        [chat], model = cluster.chats, cluster.model
        await cluster.add(serves=1)
        for how in "killed", "frozen":
            times = []
            for _ in range(3):
                await cluster.add(workers=1)
                model.brain = lambda _: Line("Wait for it", gate=asyncio.Event(), gate_after=1)
                model.requests.clear()
                asked = await chat.say("alice", question(number := next(numbers)), mention=True)
                await until(lambda: model.requests)
                await cluster.add(workers=1)
                model.brain = lambda request: one_call(request, 2, 0)
                began, victim = monotonic(), cluster.workers[-2]
                async with AsyncExitStack() as frozen:
                    if how == "frozen":
                        await frozen.enter_async_context(victim.frozen())
                    else:
                        await victim.stop(kill=True)
                    await until(lambda: len(model.requests) > 1)
                    times.append(monotonic() - began)
                await until(lambda: answers(chat.posts(asked.thread), number))  # noqa: B023
                await asyncio.gather(*(worker.stop() for worker in cluster.workers))
            rows.append(
                f"| Takeover, worker {how} | {median(times):.1f} s, at most {max(times):.1f} |"
            )
    return rows


async def ask_many(cluster, threads, turns):
    """Turns a second, with that many threads each asking again as soon as it is answered."""
    [chat], [(first,)] = cluster.chats, cluster.sql("SELECT count(*) FROM turn")
    numbers, began = iter(range(first, first + turns)), monotonic()
    askers = list(zip(cluster.people, cluster.channels, strict=True))[:threads]
    await asyncio.gather(*(converse(chat, person, channel, numbers) for person, channel in askers))
    return turns / (monotonic() - began)


async def scaling():
    return [await second_worker(), await second_worker("--concurrency", "2")]


async def second_worker(*options):
    async with clustered(["slack"], LAUNCHER) as cluster:
        cluster.service.add_file("clerk.py", BUSY_AGENT)
        cluster.people, cluster.channels = add_places(cluster.chats[0], 8, 8)
        cluster.model.brain = lambda request: one_call(request, 2, 0)
        await cluster.add(serves=1)
        rates = []
        for _ in range(2):
            await cluster.add(workers=1, options=options)
            await ask_many(cluster, 2, 2)
            rates.append(await ask_many(cluster, 8, 48 * len(cluster.workers)))
    one, two = rates
    what = f"Turns a second with a busy Func, `{' '.join(('worker', *options))}`"
    return f"| {what} | {one:.2f} with one worker, {two:.2f} with two: {two / one:.2f} times |"


async def database():
    async with clustered(["slack"], LAUNCHER) as cluster:
        cluster.people, cluster.channels = add_places(cluster.chats[0], 20, 20)
        cluster.model.brain = lambda request: one_call(request, 60, 0.02)
        await cluster.add(serves=1, workers=2)
        await ask_many(cluster, 20, 20)
        pid = (cluster.postgres.folder / "data/postmaster.pid").read_text().split()[0]
        roots = [
            psutil.Process(int(pid)),
            *(psutil.Process(w.process.pid) for w in cluster.workers),
        ]

        def counters():
            spent = [
                sum(sum(each.cpu_times()[:4]) for each in (root, *root.children()))
                for root in roots
            ]
            [stored] = cluster.sql(
                "SELECT pg_snapshot_xmax(pg_current_snapshot())::text::float,"
                " (pg_current_wal_lsn() - '0/0')::float, pg_total_relation_size('turn')"
            )
            return spent[0], sum(spent[1:]), cluster.serves[0].cpu_seconds(), *stored

        before = counters()
        rate = await ask_many(cluster, 20, 300)
        server, workers, serve, commits, log, size = (
            (now - then) / 300 for now, then in zip(counters(), before, strict=True)
        )
    return [
        f"| CPU per turn, at {rate:.0f} turns a second | PostgreSQL {server * 1000:.1f} ms, "
        f"worker {workers * 1000:.1f} ms, `serve` {serve * 1000:.1f} ms |",
        f"| Written per turn | {commits:.0f} commits, {log / 1000:.0f} kB of log, "
        f"{size / 1000:.1f} kB in the table of turns |",
    ]


PARTS = {part.__name__: part for part in (takeover, scaling, database)}


async def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parts = parser.parse_args().only
    print(launcher.NOTE, "\n| What | Measured |\n|---|---|", sep="\n")
    for part in parts:
        print(*await PARTS[part](), sep="\n", flush=True)


if __name__ == "__main__":
    asyncio.run(main())
