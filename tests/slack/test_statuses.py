"""Slack keeps a thread's status until it is cleared, and allows few calls for either."""

import asyncio

from bot.platform import Rate
from tests.fakes.chat import until
from tests.fakes.model import FakeModel, Line
from tests.fakes.slack import FakeSlack
from tests.harness import Bot


async def test_a_status_is_shown_only_if_it_can_be_cleared(tmp_path):
    rates = {"edit": Rate("edits", 1, 600), "typing": Rate("statuses", 4, 600)}
    gate = asyncio.Event()
    async with FakeModel() as model, FakeSlack() as slack:
        model.brain = lambda body: Line("Done.", gate=gate)
        bot = Bot(tmp_path, model, slack)
        await bot.start()
        try:
            bot.service.platforms["slack"].rate = lambda operation, place: rates.get(operation)
            await bot.service.pacer.take(rates["edit"])
            asked = [await slack.say("alice", "go", mention=True) for _ in range(3)]
            await until(lambda: slack.statuses)
            gate.set()
            for message in asked:
                assert (await bot.answer_to(message)).text == "Done."
        finally:
            await bot.stop()
    assert set(slack.statuses.values()) == {"active"}
