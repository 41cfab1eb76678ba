import asyncio
import json
import os
import re
from base64 import b64encode
from pathlib import Path

import pytest

from agents.models.scripted import call
from bot.web.shapes import html
from tests.fakes.chat import until
from tests.fakes.model import Line

DOC = Path(__file__).parents[2] / "docs" / "api.md"


@pytest.mark.further
async def test_the_curl_lines_of_the_docs(site, api, model):
    model.script("Hi.", call("calculate", expression="1234 * 5678"), "7006652", "3503326")
    blocks = re.findall(r"^```bash\n(.*?)^```", DOC.read_text(), re.DOTALL | re.MULTILINE)
    process = await asyncio.create_subprocess_exec(
        *("bash", "-ec", 'curl() { command curl "$@"; echo; }\n' + "".join(blocks)),
        env={"PATH": os.environ["PATH"], "URL": site.url, "TOKEN": api.token},
        stdout=asyncio.subprocess.PIPE,
    )
    lines = (await process.communicate())[0].decode().splitlines()
    completion, agents, turn, *events = (
        json.loads(line.removeprefix("data:")) for line in lines if line
    )
    assert completion["choices"][0]["message"]["content"] == "Hi."
    assert "dice" in [agent["name"] for agent in agents]
    assert (turn["answer"], turn["steps"][0]["result"]) == ("7006652", "7006652")
    assert (events[-1]["state"], events[-1]["answer"]) == ("done", "3503326")
    assert "What is 1234 * 5678?" in site.prompt()
    assert site.sql("SELECT * FROM trace") == []


async def test_a_draft_streams_and_can_be_stopped(api, model):
    model.script(Line("Once upon a time", gate=asyncio.Event(), gate_after=3))
    session = await api.session()
    async for turn in api.events(f"{session}/messages", {"text": "A story"}):
        if (turn["state"], turn["answer"]) == ("running", "Once upon"):
            assert (await api(f"{session}/stop", {}))["text"] == "Stopped."
    assert (turn["outcome"], turn["answer"]) == ("stopped", "Once upon")


async def test_a_call_waits_for_approval_and_runs_once(site, api, model):
    model.script(call("wipe", what="all"), "Wiped.")
    session = await api.session("wiper")
    turn = await api(f"{session}/messages", {"text": "Wipe it"})
    assert turn["approvals"] == [{"step": "0", "func": "wipe", "args": {"what": "all"}}]
    assert not (site.folder / "wiped").exists()
    approve = f"{session}/turns/{turn['id']}/approve"
    assert (await api(approve, {"step": "0"}))["answer"] == "Wiped."
    assert (site.folder / "wiped").read_text() == "all"
    assert (await api.send(approve, {"step": "0"})).status == 409


async def test_a_key_gives_the_same_turn_even_across_a_restart(site, api, model):
    model.script(stuck := Line("Never.", gate=asyncio.Event()), "Resumed.")
    path, key = f"{await api.session()}/messages", {"Idempotency-Key": "k"}
    async with api.open(path, {"text": "Hi"}, headers=key | {"Accept": "text/event-stream"}):
        await stuck.started.wait()
    await site.restart()
    first, second = await asyncio.gather(*(api(path, {"text": "Hi"}, headers=key) for _ in "12"))
    assert (first["answer"], first["id"], len(model.requests)) == ("Resumed.", second["id"], 2)
    assert (await api.send(path, {"text": "Hi there"}, headers=key)).status == 409
    other = await api(f"{await api.session()}/messages", {"text": "Hi"}, headers=key)
    assert other["id"] != first["id"]


async def test_a_key_is_for_one_message_with_its_agent_and_files(site, api, model):
    session, key = await api.session(), {"Idempotency-Key": "k"}
    path, file = f"{session}/messages", {"name": "a.txt", "content": "YQ=="}
    body = {"text": "Hi\n[#1]", "files": [file]}
    first, second = await asyncio.gather(*(api(path, body, headers=key) for _ in "12"))
    assert (first["id"], len(model.requests)) == (second["id"], 1)
    for other in {"text": "Hi\n[#2]"}, {"agent": "dice"}, {"files": [file | {"content": "Yg=="}]}:
        assert (await api.send(path, body | other, headers=key)).status == 409
    await api(session, method="DELETE")
    assert (await api.send(path, body, headers=key)).status == 410


async def test_a_days_files_are_limited_for_each_person(site, api, monkeypatch):
    monkeypatch.setattr("bot.web.visit.DAY_BYTES", 5)
    bob, body = await site.client(person="bob"), {"files": [{"name": "a.txt", "content": "YWJj"}]}
    sent = [await each.send(f"{await each.session()}/messages", body) for each in (api, api, bob)]
    assert [each.status for each in sent] == [200, 429, 200]


async def test_sessions_are_paged_reopened_and_erased_with_their_files(site, api):
    old, new = await api.session(), await api.session("dice")
    file = {"name": "a.txt", "content": b64encode(b"tide tables").decode()}
    await api(f"{new}/messages", {"text": "stop", "files": [file]})
    [latest] = await api("/api/sessions?limit=1")
    assert re.fullmatch(r"[a-z]+-[a-z]+-\d+", latest["name"])
    assert (latest["agent"], latest["title"]) == ("dice", "stop [#doc1: a.txt]")
    [earlier] = await api(f"/api/sessions?before={latest['last_message_at']}")
    assert old.endswith(earlier["name"])
    assert [turn["answer"] for turn in (await api(new))["turns"]] == ["OK"]

    assert site.sql("SELECT content FROM file") == [(b"tide tables",)]
    await api(new, method="DELETE")
    assert ((await api(new))["turns"], site.sql("SELECT * FROM upload")) == ([], [])


async def test_a_follower_is_let_go_when_its_turn_is_erased(site, api, model):
    model.script(stuck := Line("Never.", gate=asyncio.Event()))
    session = await api.session()
    asked = asyncio.create_task(api.send(f"{session}/messages", {"text": "Hi"}))
    await until(stuck.started.is_set)
    await api(session, method="DELETE")
    assert (await asked).status == 410


def test_markdown_makes_no_script_and_loads_nothing():
    drawn = html("<img src=x> ![a](http://127.0.0.1/a.png) [b](javascript:x)\n\n|a|\n|-:|\n|b|")
    assert set(re.findall(r"<(\w+)", drawn)) == {
        "p",
        "a",
        "table",
        "thead",
        "tbody",
        "tr",
        "th",
        "td",
    }
    assert re.findall(r' (href|style)="(.*?)"', drawn) == [("href", "http://127.0.0.1/a.png")]
