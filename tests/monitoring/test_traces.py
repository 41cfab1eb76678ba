"""Through the real exporter, to a collector on loopback."""

import asyncio
import json
from dataclasses import dataclass, field

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer as Server
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from agents import call
from tests.fakes.chat import until
from tests.fakes.model import Line
from tests.fakes.site import on_slack
from tests.monitoring.conftest import HELPER

pytestmark = on_slack

SECRET = "a-key-of-sixteen-or-more"


@dataclass
class Collector:
    url: str = ""
    spans: list = field(default_factory=list)
    raw: bytes = b""
    answering: asyncio.Event = field(default_factory=asyncio.Event)

    async def take(self, request):
        self.raw += (body := await request.read())
        await self.answering.wait()
        for resource in ExportTraceServiceRequest.FromString(body).resource_spans:
            self.spans += [span for scope in resource.scope_spans for span in scope.spans]
        return web.Response()

    def tree(self, parent=b""):
        children = (span for span in self.spans if span.parent_span_id == parent)
        return sorted((span.name, self.tree(span.span_id)) for span in children)

    def attributes(self, name):
        return [
            {pair.key: pair.value.ListFields()[0][1] for pair in span.attributes}
            for span in self.spans
            if span.name == name
        ]


@pytest.fixture
async def collector(unstarted):
    collector, app = Collector(), web.Application()
    collector.answering.set()
    app.router.add_post("/v1/traces", collector.take)
    async with Server(app) as server:
        collector.url = str(server.make_url(""))
        unstarted.add_file("helper.py", HELPER)
        unstarted.add_file("boss.md", "---\nfuncs: [ask_agent]\n---\nI delegate.")
        unstarted.settings["agents"]["default"] = "helper"
        unstarted.settings["monitoring"] = {"traces_url": f"{collector.url}/v1/traces"}
        yield collector
        collector.answering.set()


async def test_sub_queries_side_by_side_nest_without_text(unstarted, model, collector):
    def brain(body):
        if body["messages"][-1]["role"] == "tool":
            return "hush answer"
        if "I delegate" in body["messages"][0]["content"]:
            asks = [call("ask_agent", agent="helper", question=f"hush {n}") for n in (1, 2)]
            return [*asks, call("hush_made_up")]
        return [call("meet", who="hush"), call("crash")]

    model.brain = brain
    unstarted.settings["agents"]["default"] = "boss"
    await unstarted.start()
    await unstarted.ask("hush question")
    [(turn,)] = unstarted.sql("SELECT id FROM turn")
    await unstarted.stop()

    chats = [("chat fake", [])] * 2
    helper = (
        "invoke_agent helper",
        [*chats, ("execute_tool crash", []), ("execute_tool meet", [])],
    )
    asks = [("execute_tool ask_agent", [helper])] * 2
    assert collector.tree() == [
        ("invoke_agent boss", [*chats, ("execute_tool (unknown)", []), *asks])
    ]
    assert b"hush" not in collector.raw
    chat = collector.attributes("chat fake")[-1]
    assert (chat["gen_ai.operation.name"], chat["gen_ai.usage.output_tokens"]) == ("chat", 2)
    assert chat["threadshot.turn.id"] == turn
    assert collector.attributes("execute_tool crash")[0]["error.type"] == "failed"


async def test_text_is_redacted_and_never_private(unstarted, model, collector):
    unstarted.settings["monitoring"]["trace_text"] = True
    unstarted.env["SOME_KEY"] = SECRET
    meetings = [call("meet", who=SECRET), call("meet", who=SECRET)]
    model.script([*meetings, call("diary", entry="hush-argument")], "Met.")
    await unstarted.start()
    await unstarted.ask(f"Meet {SECRET}")
    await unstarted.stop()

    [agent], [meet, _] = map(collector.attributes, ("invoke_agent helper", "execute_tool meet"))
    said = [json.loads(agent[f"gen_ai.{side}.messages"])[0] for side in ("input", "output")]
    assert [each["parts"][0]["content"] for each in said] == ["Meet [secret]", "Met."]
    assert json.loads(meet["gen_ai.tool.call.arguments"]) == {"who": "[secret]"}
    assert meet["gen_ai.tool.call.result"] == "met [secret]"
    assert collector.attributes("execute_tool diary")
    assert b"hush" not in collector.raw
    assert SECRET.encode() not in collector.raw


async def test_the_standard_variables_and_a_failing_model(unstarted, model, collector, monkeypatch):
    del unstarted.settings["monitoring"]
    unstarted.env["OTEL_EXPORTER_OTLP_ENDPOINT"] = collector.url
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", collector.url)
    monkeypatch.setenv("OTEL_SERVICE_NAME", "ferry-desk")
    model.brain = lambda body: Line(status=503)
    await unstarted.start()
    await unstarted.ask("go")
    await unstarted.stop()
    assert collector.attributes("invoke_agent helper")[0]["error.type"] == "failed"
    assert {each["error.type"] for each in collector.attributes("chat fake")} == {
        "ModelUnavailable"
    }
    assert b"ferry-desk" in collector.raw


async def test_a_silent_collector_holds_up_nothing(unstarted, collector, monkeypatch):
    monkeypatch.setenv("OTEL_BSP_SCHEDULE_DELAY", "1")
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_TIMEOUT", "3600")
    monkeypatch.setattr("bot.features.monitoring.traces.FLUSH_SECONDS", 0.05)
    collector.answering.clear()
    await unstarted.start()
    await unstarted.ask("one")
    await until(lambda: collector.raw)
    assert (await unstarted.ask("two")).text == "OK"
    await unstarted.stop()
    assert collector.spans == []
    collector.answering.set()
    await until(lambda: len(collector.attributes("invoke_agent helper")) == 2)
