"""Whether the real service loses or repeats anything while everything around it fails.

    python -m benchmarks.chaos [--turns 2000] [--kills 200] [--seed 0] [--without GUARD] [--cluster]

People mention the bot, follow up and send direct messages on both platforms, whether it is up or
down. Each question makes one call that must not be repeated. The verdict is read from what people
would see and from the file that the call appends to. The seed fixes the questions and the schedule
of kills; what a kill interrupts also depends on the machine.
"""

import argparse
import asyncio
import json
import re
import sys
from collections import Counter
from dataclasses import dataclass
from random import Random
from time import monotonic

from benchmarks import launcher
from benchmarks.cluster import clustered
from benchmarks.process import (
    LAUNCHER,
    PLATFORMS,
    add_places,
    answers,
    is_draft,
    one_call,
    question,
    served,
)
from tests.fakes.chat import FakeChat, Fault, Seen, Spot
from tests.fakes.model import Line

PEOPLE, CHANNELS = 6, 3
NEW_THREADS, DIRECT = 0.1, 0.2
"""The shares of the questions. The rest are follow-ups."""
OPEN_THREADS = 12
"""Follow-ups go to the newest threads."""
PATIENCE = 60
"""How long the end of the run waits with nothing changing."""


@dataclass
class Asked:
    number: int
    chat: FakeChat
    person: str
    message: Seen
    spot: Spot
    """Where its answer belongs."""


class Chaos:
    def __init__(self, service, options):
        self.service, self.options = service, options
        self.asked, self.events = [], Counter()
        self.plan, self.luck = Random(options.seed), Random(f"faults {options.seed}")
        self.threads = {chat: [] for chat in service.chats}
        for chat in service.chats:
            self.people, self.channels = add_places(chat, PEOPLE, CHANNELS)

    async def run(self):
        service, kills = self.service, self.options.kills
        service.model.brain = lambda request: one_call(request, 8, 0.04)
        await self.start()
        # Only where the bot has been asked before does it look for missed messages.
        for chat in service.chats:
            for channel in self.channels:
                await self.say(chat, self.people[0], channel)
            for person in self.people:
                await self.say(chat, person, "dm")
        await self.settle()

        service.model.brain = self.model_reply
        for chat in service.chats:
            chat.fault = self.platform_fault
        for left in range(kills, 0, -1):
            await self.one_life((self.options.turns - len(self.asked)) // left)
            if left % 20 == 1:
                print(f"{kills - left + 1} kills, {len(self.asked)} questions", file=sys.stderr)
        await self.settle()
        await service.stop()

    async def start(self):
        await self.service.start()

    def integrity(self):
        return "; ".join(row[0] for row in self.service.sql("PRAGMA integrity_check"))

    async def live(self, questions):
        plan = self.plan
        acts = [self.ask] * questions + [self.redeliver] * 2 + [self.drop] * (plan.random() < 0.3)
        plan.shuffle(acts)
        for act in acts:
            await act()
            await asyncio.sleep(plan.expovariate(len(acts) / self.options.life))

    async def one_life(self, questions):
        """Disturb the running service, kill it, and go on asking while it comes back."""
        service, plan = self.service, self.plan
        while_up = round(questions * plan.uniform(0.6, 1))
        await self.live(while_up)
        await self.kill()
        for _ in range(questions - while_up):
            await self.ask()
        await service.spawn()
        if plan.random() < 0.05:
            await asyncio.sleep(plan.uniform(0, 1.5))
            await self.kill("further kills, during start-up")
            await service.spawn()
        while not await service.connected():
            self.events["exits of its own"] += 1
            await service.spawn()

    async def kill(self, counted_as="kills"):
        self.events[counted_as if self.service.running else "exits of its own"] += 1
        await self.service.stop(kill=True)

    async def ask(self):
        plan = self.plan
        chat, person, kind = (
            plan.choice(self.service.chats),
            plan.choice(self.people),
            plan.random(),
        )
        if kind < NEW_THREADS:
            await self.say(chat, person, plan.choice(self.channels))
        elif kind < NEW_THREADS + DIRECT:
            await self.say(chat, person, "dm")
        else:
            first = plan.choice(self.threads[chat][-OPEN_THREADS:])
            await self.say(chat, first.person, first.spot)

    async def say(self, chat, person, where):
        number, is_new = len(self.asked), where in self.channels
        message = await chat.say(person, question(number), where, mention=is_new)
        asked = Asked(number, chat, person, message, message.thread if is_new else message.spot)
        self.asked.append(asked)
        self.events["mentions" if is_new else "DMs" if where == "dm" else "follow-ups"] += 1
        if is_new:
            self.threads[chat].append(asked)

    async def redeliver(self):
        asked = self.plan.choice(self.asked[-30:])
        self.events["events redelivered"] += 1
        await asked.chat.redeliver(asked.message)

    async def drop(self):
        self.events["sockets dropped"] += 1
        await self.plan.choice(self.service.chats).drop_sockets()

    def model_reply(self, request):
        line = one_call(request, 8, 0.04)
        if self.luck.random() >= self.options.failing:
            return line
        self.events["model calls failed"] += 1
        line.finish = "drop"
        return self.luck.choice([line, Line(status=500), Line(status=429, retry_after=0.1)])

    def platform_fault(self, _call):
        if self.luck.random() >= self.options.failing:
            return None
        kind = self.luck.choice(["error", "503", "drop", "429"])
        fault = Fault(kind, after_effect=kind != "429" and self.luck.random() < 0.5)
        self.events[f"platform calls failed{' after taking effect' * fault.after_effect}"] += 1
        return fault

    async def settle(self):
        """Wait until all is stored, shown and caught up, or nothing changes any more."""
        state = """SELECT count(*), count(*) FILTER (WHERE pending),
            (SELECT count(unread_since) FROM session) FROM turn"""
        last, since = None, monotonic()
        while last != (len(self.asked), 0, 0) and monotonic() - since < PATIENCE:
            await asyncio.sleep(0.5)
            if last != (now := self.service.sql(state)[0]):
                last, since = now, monotonic()


class ClusterChaos(Chaos):
    """Two `serve`s and three workers. Faults overlap, but one worker is always left alone."""

    async def start(self):
        await self.service.add(serves=2, workers=3)
        self.troubled = {}
        """What is being done to each member, and to the database."""

    def integrity(self):
        """Every job is done, and no turn has an owner."""
        left = (
            "SELECT (SELECT count(*) FROM procrastinate_jobs), count(*) FROM turn WHERE owner != 0"
        )
        return "ok" if (counts := self.service.sql(left)[0]) == (0, 0) else f"left over: {counts}"

    async def one_life(self, questions):
        await self.live(questions)
        cluster, plan = self.service, self.plan
        choices = [
            (cluster.workers, self.kill_one, "workers killed"),
            (cluster.workers, self.freeze, "workers frozen"),
            (cluster.serves, self.kill_one, "serves killed"),
            (cluster.serves, self.deploy, "serves restarted with SIGTERM"),
            ([cluster.postgres], self.restart_database, "PostgreSQL restarts, half as crashes"),
        ]
        among, trouble, name = plan.choices(choices, weights=(8, 6, 2, 2, 2))[0]
        # One `serve` may well be down while the other is, but some worker has to take over.
        while len(calm := self.calm(among)) <= (among is cluster.workers):
            await self.live(0)
        target = plan.choice(calm)
        self.events[name] += 1
        self.troubled[target] = asyncio.create_task(trouble(target))

    def calm(self, among):
        for over in [each for each, task in self.troubled.items() if task.done()]:
            self.troubled.pop(over).result()
        return [each for each in among if each not in self.troubled]

    async def kill_one(self, member):
        await self.deploy(member, kill=True)

    async def deploy(self, member, kill=False):
        self.events["exits of its own"] += not member.running
        await asyncio.wait_for(member.stop(kill=kill), PATIENCE)
        await member.start()

    async def freeze(self, worker):
        """Some wake in time, some after they have been replaced, and some just as they are."""
        async with worker.frozen():
            await asyncio.sleep(self.luck.uniform(3, 9))

    async def restart_database(self, postgres):
        await asyncio.to_thread(postgres.stop, self.luck.choice(["fast", "immediate"]))
        await asyncio.sleep(self.luck.choice([0, 1, 7]))
        await asyncio.to_thread(postgres.start)

    async def settle(self):
        await asyncio.gather(*self.troubled.values())
        await super().settle()
        await asyncio.sleep(2)  # A worker that has just woken may yet find something to repair.
        await super().settle()


def judge(service, questions):
    """What went wrong, by kind, and what is only worth knowing."""
    effects = Counter(map(int, (service.folder / "book.txt").read_text().split()))
    rows = service.sql("SELECT message_id, transcript FROM turn")
    stored = {message: json.loads(transcript) for message, transcript in rows}
    unclaimed = {(asked.chat, asked.spot): asked.chat.posts(asked.spot) for asked in questions}
    faults = {name: [] for name in ("lost", "answered twice", "side effects repeated")}
    notes = Counter()
    for asked in questions:
        posts, label = unclaimed[asked.chat, asked.spot], f"{asked.chat.name} #{asked.number}"
        turn = stored.get(asked.message.id, {})
        found, note = answers(posts, asked.number), turn.get("note")
        unknown = any(step.get("status") == "unknown" for step in turn.get("steps", ()))
        if found:
            notes[
                "answered, saying that the call's outcome is unknown" if unknown else "answered"
            ] += 1
        elif note:
            found = [post for post in posts if note in f"{post.text} {post.footer}"][:1]
            notes[f"ended in the notice: {note}"] += len(found)
        if not found or not (effects[asked.number] or unknown or note):
            faults["lost"].append(label)
        if len(found) > 1:
            faults["answered twice"].append(label)
        if effects[asked.number] > 1:
            faults["side effects repeated"].append(label)
        posts[:] = [post for post in posts if post not in found]
    # A slow turn leaves its steps in a post of their own, without text.
    faults["drafts left behind"] = [
        f"{chat.name} {post.text[:30]!r} {post.footer!r}"
        for (chat, _), posts in unclaimed.items()
        for post in posts
        if is_draft(post) or post.text or not post.steps
    ]
    fakes = [service.model, *service.chats]
    faults["malformed requests"] = [fault for fake in fakes for fault in fake.violations]
    return faults, notes


async def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--turns", type=int, default=2000)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--life", type=float, default=1.2, help="mean seconds connected per kill")
    parser.add_argument("--failing", type=float, default=0.05, help="the share of calls that fail")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--without", choices=launcher.GUARDS, help="a guard to switch off")
    parser.add_argument("--cluster", action="store_true", help="on PostgreSQL, with workers")
    parser.add_argument("--keep", help="a new folder in which to leave the log and the database")
    options = parser.parse_args()
    without = ["--without", options.without] if options.without else []
    print(launcher.NOTE, *(["But it runs", *without] if without else []))

    began, command = monotonic(), LAUNCHER + without
    setting, kind = (clustered, ClusterChaos) if options.cluster else (served, Chaos)
    async with setting(PLATFORMS, command, func_seconds=0.05, keep=options.keep) as service:
        chaos = kind(service, options)
        await chaos.run()
        faults, notes = judge(service, chaos.asked)
        integrity = chaos.integrity()
        logs = "".join(log.read_text() for log in service.folder.glob("*.log"))
        notes["tracebacks in the log"] = logs.count("Traceback (most")
        if options.cluster:
            notes["turns taken over"] = sum(map(int, re.findall(r"Taking over (\d+)", logs)))

    print(f"{len(chaos.asked):,} turns in {monotonic() - began:.0f} s, seed {options.seed}")
    for name, count in (*sorted(chaos.events.items()), *sorted(notes.items())):
        print(f"{count:>7,} {name}")
    print()
    for name, cases in faults.items():
        print(f"{len(cases):>7,} {name}", *cases[:5], sep="\n          ")
    print(f"{integrity:>7} integrity check")
    return any(faults.values()) or integrity != "ok"


if __name__ == "__main__":
    sys.exit(int(asyncio.run(main())))
