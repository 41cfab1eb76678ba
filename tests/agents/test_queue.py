import asyncio

from agents import Context, Limits, ScriptedModel
from agents.models.queue import FairQueue
from tests.agents.scenes import Watcher, agent_with


class Line:
    """A queue whose one slot is taken."""

    def __init__(self):
        self.queue, self.served, self.places, self.tasks = FairQueue(1), [], {}, {}

    async def join(self, *names, background=False):
        for name in names:
            self.tasks[name] = asyncio.create_task(self._wait(name, background))
        await asyncio.sleep(0)

    async def _wait(self, name, background):
        await self.queue.enter(name[0], background, lambda n: self.places.update({name: n}))
        self.served.append(name)

    async def advance(self):
        self.queue.leave()
        for _ in range(3):
            await asyncio.sleep(0)


async def test_people_take_turns_and_go_before_background_work():
    line = Line()
    await line.join("first")
    await line.join("summary", background=True)
    await line.join("a1", "a2", "a3", "b1")
    assert line.places == {"a1": 1, "b1": 2, "a2": 3, "a3": 4, "summary": 5}
    for _ in range(6):
        await line.advance()
    assert line.served == ["first", "a1", "b1", "a2", "a3", "summary"]
    assert not line.queue.full


async def test_those_who_keep_coming_back_starve_nobody():
    line = Line()
    await line.join("b", "a1", "a2", "c", "d")
    for _ in range(8):
        done = line.served[-1]
        await line.advance()
        if done[0] != "a":
            await line.join(done)
    assert "a2" in line.served
    for task in line.tasks.values():
        task.cancel()


async def test_giving_up_loses_no_slot():
    line = Line()
    await line.join("first", "a", "b", "c")
    line.tasks["b"].cancel()
    await asyncio.sleep(0)
    assert line.places["c"] == 2
    line.queue.leave()
    line.tasks["a"].cancel()  # In the moment of its admission.
    await asyncio.wait_for(line.tasks["c"], 5)
    line.queue.leave()
    assert (line.served, line.queue.full) == (["first", "c"], False)


async def test_a_run_hears_its_place_and_its_clock_stops():
    model = ScriptedModel("Hello.")
    model.queue = FairQueue(1)
    await model.queue.enter("other", False, print)
    context = Context(model, journal=Watcher(), limits=Limits(seconds=2))
    task = asyncio.create_task(agent_with().ask("Hi", context))
    await context.journal.heard.wait()
    await asyncio.sleep(2.05)
    model.queue.leave()
    assert (await task).answer == "Hello."
    assert context.journal.places == [1, 0]
