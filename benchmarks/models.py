"""The model clients' CPU per turn, or with `embedded`, that model's speed.

python -m benchmarks.models [embedded]
"""

import asyncio
import multiprocessing
import sys
import time
from multiprocessing.connection import Connection

from agents.models.base import Model, Request
from agents.models.scripted import call
from agents.models.settings import ModelSettings, connect
from benchmarks.bundled import AGENTS
from tests.fakes.model import FakeModel, Line

THREADS, TURNS = 20, 5
QUESTION = [{"role": "user", "content": "Roll a die. " * 100}]
TOOLS = [{"type": "function", "function": {"name": "roll", "parameters": {"type": "object"}}}]


def serve(pipe: Connection, pause: float) -> None:
    async def run() -> None:
        async with FakeModel() as fake:
            answer = Line("word " * 60, chunks=60, pause=pause)
            fake.brain = lambda body: call("roll", sides=6) if "tools" in body else answer
            pipe.send(fake.url)
            await asyncio.Event().wait()

    asyncio.run(run())


async def turns(model: Model, count: int) -> None:
    for _ in range(count):
        await model.complete(Request(QUESTION, TOOLS), lambda _: None)
        await model.complete(Request(QUESTION), lambda _: None)


async def clients() -> None:
    for pause in (0, 0.02):
        ours, theirs = multiprocessing.Pipe()
        server = multiprocessing.get_context("spawn").Process(target=serve, args=(theirs, pause))
        server.daemon = True
        server.start()
        url = ours.recv()
        for api in ("chat", "responses"):
            model = connect(ModelSettings.model_validate({"base_url": url, "api": api}), {})
            await turns(model, 1)
            before = time.process_time()
            await asyncio.gather(*(turns(model, TURNS) for _ in range(THREADS)))
            spent = (time.process_time() - before) / THREADS / TURNS
            print(f"{api}, chunks {pause * 1000:.0f} ms apart: {spent * 1000:.1f} ms of CPU a turn")
            await model.close()
        server.kill()


async def embedded() -> None:
    model = connect(ModelSettings(), {})
    await model.start()
    heard: list[float] = []
    story = [{"role": "user", "content": "Go on with this story. " + "The rain fell. " * 60}]
    start = time.perf_counter()
    reply = await model.complete(
        Request(story, max_tokens=50), lambda _: heard.append(time.perf_counter())
    )
    print(f"prompt: {reply.usage.input_tokens / (heard[0] - start):.0f} tokens/s")
    print(f"output: {(reply.usage.output_tokens - 1) / (heard[-1] - heard[0]):.1f} tokens/s")
    await first_tokens(model)
    await model.close()


async def first_tokens(model: Model) -> None:
    """Agents take turns, so each one's prefix has to outlast the other's questions."""
    complete, heard = model.complete, []

    async def timed(request, on_text):
        return await complete(
            request, lambda text: (heard.append(time.perf_counter()), on_text(text))
        )

    model.complete = timed
    for name, question in (
        ("assistant", "Which river runs through Cairo?"),
        ("dice", "Roll 2d6"),
        ("assistant", "Who wrote Middlemarch?"),
        ("dice", "Throw three twenty-sided dice"),
    ):
        heard.clear()
        start = time.perf_counter()
        await AGENTS[name].ask(question, model)
        print(f"{name}: first token after {heard[0] - start:.1f} s")


if __name__ == "__main__":
    asyncio.run(embedded() if sys.argv[1:] == ["embedded"] else clients())
