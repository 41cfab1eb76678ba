"""What only happens with several processes. On PostgreSQL every other test has a worker too."""

import asyncio
import threading

import pytest

from agents import call
from bot.config import ConfigError
from bot.platform import Rate
from storage import turns
from storage.jobs import Queue
from tests.chat.test_privacy import calls_after_erasing_between_two_tries
from tests.fakes.chat import until
from tests.fakes.embeddings import FakeEmbeddings
from tests.fakes.model import Line
from tests.fakes.site import TOKEN, store_secret

COUNTER = """
import asyncio
from agents import CodeShotAgent, UserStorage

agent = CodeShotAgent("I count.")

@agent.register_func
async def count(storage: UserStorage):
    seen = storage.get("count", 0)
    await asyncio.sleep(0.3)
    storage["count"] = seen + 1
"""


@pytest.fixture(autouse=True)
def short_lease(postgres, monkeypatch):
    monkeypatch.setattr("storage.jobs.LEASE_SECONDS", 2)
    monkeypatch.setattr("bot.cluster.lease.BEAT_SECONDS", 0.1)


def texts(chat, message):
    return [post.text for post in chat.posts(message.thread) if post.text]


async def test_a_thread_keeps_its_order_over_workers(bot, chat, model):
    for _ in range(2):
        await bot.add_worker()
    model.brain = lambda request: Line(f"Got {request['messages'][-1]['content'][-1]}")
    first = await chat.say("alice", "number 0", mention=True)
    for number in range(1, 8):
        await chat.say("alice", f"number {number}", first.thread)
    await until(lambda: bot.sql("SELECT count(*) FROM turn WHERE NOT pending") == [(8,)])
    assert texts(chat, first) == [f"Got {number}" for number in range(8)]


async def test_questions_wait_for_a_worker_even_if_their_job_is_lost(bot, chat):
    await bot.stop_worker()
    asked = await chat.say("alice", "anyone?", mention=True)
    await until(lambda: bot.sql("DELETE FROM procrastinate_jobs RETURNING id"))
    assert await bot.service.dispatcher.workers() == 0
    await bot.add_worker()
    assert (await bot.answer_to(asked)).text == "OK"


async def test_a_stop_whose_job_is_lost_still_stops(bot, chat, model, monkeypatch):
    model.script(slow := Line("Once upon a time", gate=asyncio.Event(), gate_after=3))
    asked = await chat.say("alice", "a story", mention=True)
    await slow.started.wait()
    monkeypatch.setattr(bot.service.dispatcher, "handle_now", lambda turn: None)
    await chat.say("alice", "stop", asked.thread)
    await bot.handled(asked)
    assert bot.sql("SELECT outcome FROM turn WHERE kind = 'question'") == [("stopped",)]


async def test_an_erased_answer_is_not_posted_before_the_worker_next_looks(
    unstarted, chat, monkeypatch
):
    monkeypatch.setattr("bot.cluster.worker.Worker._watch", lambda _: asyncio.sleep(0))
    await unstarted.start()
    assert "hunter2" not in await calls_after_erasing_between_two_tries(unstarted, chat)


async def test_a_worker_that_has_started_counts_as_alive(unstarted, monkeypatch):
    register = Queue.register_worker

    async def register_slowly(queue):
        await asyncio.sleep(0.3)
        return await register(queue)

    monkeypatch.setattr(Queue, "register_worker", register_slowly)
    worker = await unstarted.add_worker()
    assert await worker.dispatcher.workers() == 1


async def test_only_a_worker_loads_the_router_ahead(unstarted):
    async with FakeEmbeddings() as embeddings:
        unstarted.settings["embeddings"] = embeddings.settings.model_dump(exclude_defaults=True)
        unstarted.settings["agents"]["default"] = "auto"
        await unstarted.start()
        await unstarted.service.warm_up()
        assert not embeddings.texts
        await unstarted.runner.warm_up()
        assert embeddings.texts


async def test_a_worker_that_cannot_start_says_why(unstarted):
    unstarted.settings["agents"]["default"] = "asistant"
    with pytest.raises(ConfigError, match="assistant"):
        await unstarted.add_worker()
    await unstarted.stop()


async def test_a_stop_needs_no_free_place_and_outlasts_its_worker(world, bot, chat, model):
    await bot.stop_worker()
    await bot.add_worker(concurrency=1)
    model.brain = lambda _: Line(calls=[call("act", what="x", hold=True)])
    first = await chat.say("alice", "work", mention=True)
    await until(lambda: world.done)
    await chat.say("alice", "stop", first.thread)
    await bot.handled(first)

    second = await chat.say("alice", "more work", mention=True)
    await until(lambda: len(world.done) == 2)
    [worker] = bot.workers
    await worker.background.cancel()  # It hears of no stop, and its lease runs out.
    assert (await chat.command("alice", "/agent stop")).text == "Stopped."
    await bot.add_worker()
    assert (await bot.answer_to(second)).text.startswith("Stopped by alice.")
    assert len(world.done) == 2


@pytest.mark.parametrize("late", ["post", "edit"])
async def test_what_a_frozen_worker_sends_late_is_put_right(bot, chat, model, monkeypatch, late):
    [frozen] = bot.workers
    platform, stuck, thaw = frozen.platforms[chat.name], asyncio.Event(), asyncio.Event()
    send = getattr(platform, late)

    async def send_late(*arguments):
        monkeypatch.setattr(platform, late, send)
        async with frozen.dispatcher._lease._renewing:
            stuck.set()
            await thaw.wait()
            return await send(*arguments)

    monkeypatch.setattr(platform, late, send_late)
    model.script(Line("draft " * 2_000, chunks=2_000, pause=0.02), "The answer.")
    asked = await chat.say("alice", "go", mention=True)
    await stuck.wait()
    await bot.add_worker()
    assert (await bot.answer_to(asked)).text == "The answer."
    thaw.set()
    await frozen.dispatcher.idle()
    await bot.idle()
    assert texts(chat, asked) == ["The answer."]
    await bot.stop_worker()
    assert (await bot.ask("The one that woke works on")).text == "OK"


async def test_a_running_call_survives_a_restart_of_the_database(world, bot, chat, model, postgres):
    model.script(call("act", what="x", hold=True), "Done.")
    asked = await chat.say("alice", "work", mention=True)
    await until(lambda: world.done)
    await asyncio.to_thread(postgres.stop)
    try:
        world.gate.set()
        await asyncio.sleep(2.5)  # Longer than the lease.
    finally:
        await asyncio.to_thread(postgres.start)
    await until(lambda: texts(chat, asked) == ["Done."])
    assert (world.done, "did x" in bot.prompt()) == (["x"], True)


async def test_two_serves_act_once_and_either_can_go(bot, chat):
    other = await bot.add_serve()
    for _ in range(3):
        assert (await bot.ask("hello")).text == "OK"
        assert len((await chat.command("alice", "/agent help")).messages) == 1
    await bot.stop_one(other)
    assert (await bot.ask("still there?")).text == "OK"
    assert len(bot.model.requests) == 4


async def test_a_deletion_holds_while_another_process_is_storing_its_message(
    bot, chat, monkeypatch
):
    thread = (await bot.ask("hi")).spot
    storing, deleting, add = threading.Event(), threading.Event(), turns.add

    def add_late(connection, turn):
        storing.set()
        deleting.wait(30)
        add(connection, turn)

    monkeypatch.setattr(turns, "add", add_late)
    late = await chat.say("alice", "my password", thread)
    await until(storing.is_set)
    deleted = asyncio.create_task(bot.runner.deleted(chat.name, thread.channel, late.id))
    waits = "SELECT 1 FROM pg_locks WHERE NOT granted"
    await until(lambda: deleted.done() or bot.sql(waits))
    deleting.set()
    await deleted
    await bot.ask("next", thread)
    assert b"my password" not in bot.stored()


async def test_a_budget_holds_over_workers(unstarted, chat, model):
    unstarted.add_file("terse.md", "Be brief.")
    unstarted.settings["agents"]["default"] = "terse"
    unstarted.settings["limits"]["user_tokens_per_day"] = 500  # Less than one reply is held for.
    await unstarted.start()
    await unstarted.stop_worker()
    for _ in range(2):
        await unstarted.add_worker(concurrency=1)
    model.script(Line("Slow", gate=(gate := asyncio.Event()), gate_after=0))
    first = await chat.say("alice", "one", mention=True)
    await until(lambda: model.requests)
    refused = await unstarted.ask("two")
    assert "reached the limit" in f"{refused.text} {refused.footer}"
    gate.set()
    await unstarted.handled(first)
    assert (await unstarted.ask("three")).text == "OK"


async def test_storage_loses_no_update_between_workers(unstarted, chat, model):
    unstarted.add_file("counter.py", COUNTER)
    unstarted.settings["agents"]["default"] = "counter"
    await unstarted.start()
    await unstarted.stop_worker()
    for _ in range(2):
        await unstarted.add_worker(concurrency=1)
    model.brain = lambda request: (
        Line("Counted")
        if request["messages"][-1]["role"] == "tool"
        else Line(calls=[call("count")])
    )
    for message in [await chat.say("alice", "count", mention=True) for _ in range(4)]:
        await unstarted.handled(message)
    assert unstarted.sql("SELECT data FROM user_data") == [('{"count": 4}',)]


async def test_a_worker_redacts_a_new_secret_that_it_has_not_used(bot, chat):
    await store_secret(chat, "a.example")
    await until(lambda: bot.runner.redact(TOKEN) == "[secret]")


async def test_a_rate_holds_over_processes(bot):
    ours, theirs, rate = bot.service.pacer, bot.workers[0].pacer, Rate("edits", 4, 60)
    with ours.set_aside(rate):
        assert await ours.take(rate)
        granted = await asyncio.gather(*(pacer.take(rate) for pacer in [theirs, ours] * 4))
        assert granted.count(True) == 2
    await ours.wait_for(rate)
    assert not await theirs.take(rate)

    ours.hold(posts := Rate("posts", 100, 1), 60)
    await bot.service.db.write(lambda _: None)
    assert not await theirs.take(posts)
