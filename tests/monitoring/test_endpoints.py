import asyncio
import math
import threading
import time
from unittest.mock import patch

from agents import call
from bot.config import Config
from bot.connections import configured_platforms
from bot.features.monitoring.feature import Monitoring
from bot.service import Service
from storage import load, turns
from tests.fakes.chat import Fault, until
from tests.fakes.model import Line


async def test_it_is_alive_but_not_ready_until_it_has_connected(unstarted, operator):
    unstarted.settings["monitoring"] = {"listen": operator.listen}
    config = Config.load(unstarted.write_config(), unstarted.env)
    unstarted.services.append(service := Service(config, configured_platforms(config)))
    await service.feature(Monitoring).listen()
    assert await operator.failing() == {"started", "sockets"}
    await service.start()
    assert await operator.failing() == set()


async def test_a_lost_socket_fails_readiness_only(watched, chat, operator):
    assert await operator.failing() == set()
    await watched.service.platforms[chat.name].close()
    assert await operator.failing() == {"sockets"}
    assert (await operator.metrics())[f"socket_up {chat.name}"] == 0


async def test_a_database_that_takes_no_writes_gets_one_probe(watched, operator, monkeypatch):
    monkeypatch.setattr("bot.features.monitoring.endpoints.DATABASE_SECONDS", 0.05)
    monkeypatch.setattr("bot.features.monitoring.endpoints.LIVENESS_SECONDS", 0.05)
    free = threading.Event()
    stuck = watched.service.db.write(lambda connection: free.wait(30))
    with patch.object(load, "try_writing", wraps=load.try_writing) as probe:
        for _ in range(3):
            assert await operator.failing() == {"database", "queue"}
        assert math.isnan((await operator.metrics())["queue_pending"])
        free.set()
        await stuck
        await watched.service.db.write(lambda connection: None)
        assert probe.call_count == 1
    monkeypatch.setattr("bot.features.monitoring.endpoints.DATABASE_SECONDS", 30)
    assert await operator.failing() == set()


async def test_only_a_turn_that_could_start_counts_as_stuck(watched, chat, model, operator):
    model.script(slow := Line("First.", gate=asyncio.Event()))
    first = await chat.say("alice", "one", mention=True)
    await slow.started.wait()
    await until(lambda: chat.posts(first.thread))
    second = await chat.say("alice", "two", first.thread, mention=True)
    find = "SELECT id FROM turn WHERE message_id = ?"
    [(behind,)] = await until(lambda: watched.sql(find, second.id))
    db, long_ago = watched.service.db, time.time() - 100
    await db.write(turns.change, behind, changed_at=long_ago)
    _, checks = await operator.get("/readyz")
    assert checks["queue"] == {"ok": True, "pending": 2, "oldest_seconds": 0, "workers": 1}

    await db.write(turns.change, behind, session="one that nobody was woken for")
    assert await operator.failing() == {"queue"}
    assert (await operator.metrics())["queue_oldest_seconds"] >= 100


async def test_metrics_count_a_turn_and_quote_nobody(watched, chat, model, operator):
    calls = [call("meet", who="hush"), call("meet", who="b"), call("crash"), call("hush_made_up")]
    model.script(Line(status=503), calls, Line("hush answer", prompt_tokens=70))
    await watched.ask("hush question")
    found = await operator.metrics()
    wanted = {
        f"turns_total helper answered {chat.name}": 1,
        "turn_seconds_count helper": 1,
        f"turn_wait_seconds_count {chat.name}": 1,
        "model_requests_total fake ok": 2,
        "model_requests_total fake error": 1,
        "model_seconds_count fake": 3,
        "model_tokens_total output fake": 42,
        "func_calls_total meet done": 2,
        "func_calls_total crash failed": 1,
        "func_calls_total (other) failed": 1,
        "func_seconds_count meet": 2,
        "queue_pending": 0,
    }
    assert {name: found.get(name) for name in wanted} == wanted
    assert "event_loop_lag_seconds_count" in found
    assert not [name for name in found if "hush" in name or chat.id_of("alice") in name]


async def test_names_past_the_limit_share_a_label(watched, model, operator, monkeypatch):
    monkeypatch.setattr("bot.features.monitoring.metrics.MOST_NAMES", 1)
    model.script(call("crash"), call("diary", entry="x"), call("crash"))
    await watched.ask("go")
    found = await operator.metrics()
    assert {name: n for name, n in found.items() if name.startswith("func_calls")} == {
        "func_calls_total crash failed": 2,
        "func_calls_total (other) done": 1,
    }


async def test_throttling_and_lost_answers_are_counted(watched, chat, operator):
    faults = [Fault("429")]
    chat.fault = lambda name: (faults or [Fault("forbidden")]).pop() if name == "post" else None
    await watched.handled(await chat.say("alice", "go", mention=True))
    found = await operator.metrics()
    operation = {"slack": "post", "discord": "(other)"}[chat.name]
    assert found[f"platform_errors_total throttled {operation} {chat.name}"] == 1
    assert found[f"delivery_failures_total {chat.name}"] == 1
