"""Spending a platform's rate."""

import asyncio

import pytest

from bot.pacer import Pacer
from bot.platform import Rate

RATE = Rate("edits", 2, 60)


@pytest.fixture
def clock(monkeypatch):
    """Time passes only by sleeping."""
    now, real_sleep = [0.0], asyncio.sleep

    async def sleep(seconds):
        await real_sleep(0)
        now[0] += seconds

    monkeypatch.setattr("bot.pacer.monotonic", lambda: now[0])
    monkeypatch.setattr("bot.pacer.asyncio.sleep", sleep)
    return now


async def test_answers_wait_for_the_window_and_drafts_do_not(clock):
    pacer, times = Pacer(), []
    for _ in range(5):
        await pacer.wait_for(RATE)
        times.append(clock[0])
    assert times == [0, 0, 60, 60, 120]
    assert [await pacer.take(RATE), await pacer.take(RATE)] == [True, False]


async def test_a_call_that_is_set_aside_is_not_spare(clock):
    pacer = Pacer()
    with pacer.set_aside(RATE):
        assert [await pacer.take(RATE), await pacer.take(RATE)] == [True, False]
    await pacer.wait_for(RATE)
    assert clock == [0]


async def test_retry_after_holds_every_call_that_shares_the_rate(clock):
    pacer = Pacer()
    pacer.hold(RATE, 7)
    pacer.tidy()
    assert (await pacer.take(RATE), await pacer.take(Rate("posts", 1, 1))) == (False, True)
    await pacer.wait_for(RATE)
    assert clock == [7]
