import aiohttp
import pytest
from prometheus_client.parser import text_string_to_metric_families

from bot.features.monitoring.feature import Monitoring
from tests.fakes.ports import free_port

HELPER = """
import asyncio
from agents import CodeShotAgent

agent = CodeShotAgent("I help.")
together = asyncio.Barrier(2)

@agent.register_func
async def meet(who: str) -> str:
    await together.wait()
    return f"met {who}"

@agent.register_func(private=True)
def diary(entry: str) -> str:
    return "hush-result"

@agent.register_func
def crash():
    raise ValueError("hush-error")
"""


class Operator:
    """Looks at one process's endpoints."""

    def __init__(self, http):
        self._http = http
        self.listen = f"127.0.0.1:{free_port()}"

    async def get(self, path):
        """Its status, and the checks."""
        async with self._http.get(f"http://{self.listen}{path}") as reply:
            return reply.status, (await reply.json())["checks"]

    async def failing(self):
        status, checks = await self.get("/readyz")
        failing = {name for name, check in checks.items() if not check["ok"]}
        assert status == (503 if failing else 200)
        assert (await self.get("/healthz"))[0] == 200
        return failing

    async def metrics(self):
        """By name and label values, as in `turns_total assistant answered slack`."""
        async with self._http.get(f"http://{self.listen}/metrics") as reply:
            families = text_string_to_metric_families(await reply.text())
        return {
            " ".join((each.name.removeprefix("threadshot_"), *each.labels.values())): each.value
            for family in families
            for each in family.samples
        }


@pytest.fixture
async def operator():
    async with aiohttp.ClientSession() as http:
        yield Operator(http)


@pytest.fixture
async def watched(unstarted, operator):
    """A started bot with its endpoints up, and `helper` as its default agent."""
    unstarted.add_file("helper.py", HELPER)
    unstarted.settings["agents"]["default"] = "helper"
    unstarted.settings["monitoring"] = {"listen": operator.listen}
    unstarted.apart = False
    await unstarted.start()
    await unstarted.service.feature(Monitoring).listen()
    return unstarted
