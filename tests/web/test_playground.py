"""What the page's own routes give it."""

import json

import pytest

from agents.models.scripted import call

TASK = {
    "user_prompt": "Count {what}",
    "pattern": r"Count: (?P<count>\w+)",
    "types": {"count": "int"},
    "values": {"what": "sheep", "unused": ""},
}


@pytest.fixture
async def page(site):
    return await site.client(kind="browser")


async def test_a_turn_is_traced_run_again_and_erased(site, page, model, monkeypatch):
    monkeypatch.setattr("storage.web.KEPT_TRACES", 3)
    model.script(call("wipe", what="all"), "Wiped.")
    session = await page.session("wiper")
    turn = f"{session}/turns/{(await page(f'{session}/messages', {'text': 'Wipe it'}))['id']}"
    await page(f"{turn}/approve", {"step": "0"})
    path = turn.replace("/api", "/playground")
    requests = (await page(path))["requests"]
    assert [each["after_steps"] for each in requests] == [0, 1]
    exact = await page(f"{path}/requests/{requests[0]['id']}")
    assert json.loads(exact["request"])["messages"] == model.requests[0]["messages"]

    (site.folder / "wiped").unlink()
    model.script("Ask Func[wipe]: all", "A: Gone.")
    again = await page(f"{path}/again", {"dialect": "codeshot"})
    assert (again["steps"][0]["result"], again["answer"]) == ("done", "Gone.")
    assert "tools" not in model.requests[-1]
    assert not (site.folder / "wiped").exists()

    for text in "One", "Two":
        await page(f"{session}/messages", {"text": text})
    assert len(site.sql("SELECT id FROM trace")) == 3
    # The later requests quote the first turn.
    await page(f"{session}/commands", {"line": f"agent-admin delete {turn.rpartition('/')[2]}"})
    assert site.sql("SELECT id FROM trace") == []


async def test_requests_are_kept_for_all_that_a_browser_asks_and_for_no_program(site, page):
    for client in await site.client(person="program"), page:
        await client(f"{await client.session()}/commands", {"line": "agent ask dice Roll"})
    await site.idle()
    assert site.sql("SELECT author FROM trace JOIN turn ON turn.id = trace.turn") == [("ann",)]


async def test_the_editor_marks_what_saving_would_refuse(page):
    source = "---\nname: ferry\ndocuments: [handbook/]\n---\nI help passengers."
    [problem] = (await page("/playground/check", {"source": source}))["problems"]
    assert ("handbook/" in problem["message"], problem["warning"]) == (True, False)


async def test_a_task_shows_groups_values_and_votes(page, model):
    model.script("Count: 7", "Count: many", "Count: 07", "Count: 7")
    tried = await page("/playground/tasks", TASK | {"samples": 9})
    assert tried["choices"] == [{"value": {"count": 7}, "votes": 3}]
    [invalid] = [sample for sample in tried["samples"] if sample["error"]]
    assert (invalid["groups"], invalid["value"]) == ({"count": "many"}, None)

    model.brain = lambda body: "a" * 60 + "!"
    faults = {
        "(": "invalid",
        "x": "named group",
        "(?P<_x>.)": "Rename",
        "(?P<model_config>.)": "Rename",
        "(?P<x>(a+)+$)": "too long",
        "(?i)(?P<x>.)" + "[\x01-\uffff]" * 900: "too long",
    }
    for pattern, fault in faults.items():
        refused = await page.send("/playground/tasks", TASK | {"pattern": pattern})
        assert fault in refused.body["error"]["message"]
    blown_up = TASK | {"user_prompt": "{what}" * 1_000, "values": {"what": "x" * 1_000}}
    assert "Filled in" in (await page.send("/playground/tasks", blown_up)).body["error"]["message"]

    await page(f"{await page.session()}/commands", {"line": "agent-admin pause"})
    assert (await page.send("/playground/tasks", TASK)).status == 403
