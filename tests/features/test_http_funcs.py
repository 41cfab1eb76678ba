"""Funcs that an agent's file declares as HTTP requests."""

import asyncio
import json
from pathlib import Path
from urllib.parse import unquote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agents import call
from agents.authoring.markdown import read_agent
from agents.errors import AgentError, FuncError
from bot.features.systems.http import compose, kept
from tests.fakes.site import (
    TOKEN,
    Site,
    decide,
    fill,
    last_result,
    on_slack,
    register,
    store_secret,
)

TICKETS = (Path(__file__).parents[2] / "examples/tickets.md").read_text()


def declare(settings):
    return read_agent(f"---\nhttp:\n  f: {{{settings}}}\n---\nI call.", name="a", funcs={}).funcs[
        "f"
    ]


EVERYWHERE = declare(
    "method: PUT, approval: asker, url: 'https://a.example/t/{v}/x?q=is:{v}&o={o}',"
    " headers: {X-V: {v}}, body: {a: {b: ['{v}', 'is {v}']}, n: '{n}', o: '{o}', t: true, s: '1'},"
    " parameters: {v: text, n: {type: integer, default: 3}, o: {optional: true}}"
).call


@settings(max_examples=60)
@given(st.lists(st.sampled_from([*'/\\.?#&=+%"{}@; \r\né', "%2e", "..", "{n}", "a"])).map("".join))
def test_a_value_stays_data_wherever_it_goes(value):
    try:
        url, headers, body = compose(EVERYWHERE, EVERYWHERE.defaults | {"v": value})
    except FuncError:
        assert not value.replace("é", "").isalpha()
        return
    assert url.host == "a.example"
    assert [unquote(part) for part in url.raw_parts] == ["/", "t", value, "x"]
    assert (dict(url.query), url.fragment) == ({"q": f"is:{value}"}, "")
    assert headers["X-V"] == value
    assert json.loads(body) == {"a": {"b": [value, f"is {value}"]}, "n": 3, "t": True, "s": "1"}


@pytest.mark.parametrize("value", ["..", ".", "", "../admin", "a\r\nX-Admin: 1"])
def test_a_value_that_would_change_the_request_is_refused(value):
    with pytest.raises(FuncError):
        compose(EVERYWHERE, {"v": value})


def test_parameters_with_no_place_go_in_the_query_and_bound_ones_are_hidden():
    func = declare("url: 'https://a.example/', parameters: {tags: list, on: bool, me: asker.id}")
    assert func.signature == "f(tags: list of string, on: boolean)"
    url, _, body = compose(func.call, {"tags": ["a", "b"], "on": True, "me": "U1"})
    assert (url.query_string, body) == ("tags=a&tags=b&on=true&me=U1", None)


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ("url: 'https://a.example', method: POST", "`approval: asker`"),
        ("url: 'https://{h}.example', parameters: {h: text}", "fixed host"),
        ("url: 'https://a.example:x'", "fixed host"),
        ("url: 'https://a.example/{idd}', parameters: {id: int}", "`{idd}` is not a parameter"),
        ("url: 'https://a.example', headers: {Authorization: x}", "use `secret`"),
        ("url: 'https://a.example', headers: {X: '{asker.id}'}", "a parameter's type"),
        ("url: 'https://a.example', parameters: {n: {type: int, default: x}}", "default"),
        ("url: 'https://a.example', parameters: {n: date}", "no type"),
        ("url: 'https://a.example', secrets: x", "`secret`"),
        ("description: x", "http.f.url"),
    ],
)
def test_a_faulty_declaration_names_its_cause(settings, said):
    with pytest.raises(AgentError) as error:
        declare(settings)
    [problem] = error.value.problems
    assert (said in problem.message, problem.line) == (True, 2)


def test_only_the_named_part_of_a_reply_is_kept():
    data = {"n": 2, "items": [{"id": 1, "by": {"name": "a", "mail": "m"}}, {"id": 2, "by": None}]}
    assert kept(data, ["items.id", "items.by.name", "missing"]) == {
        "items": [{"id": 1, "by": {"name": "a"}}, {"id": 2}]
    }
    assert kept({"items": []}, ["items.id"]) == {"items": []}
    with pytest.raises(LookupError):
        kept(data, ["items.title"])


async def test_the_ticket_example_from_secret_to_approval(unstarted, chat, model):
    bot = unstarted
    async with Site() as site:
        site.pages["/api/tickets"] = {"id": 31, "tickets": [], "internal": "not for the model"}
        site.pages["/api/tickets/31"] = {"id": 31, "state": "closed"}
        bot.settings["network"] = {"allow_hosts": [site.host]}
        await bot.start()
        model.script(call("close_ticket", id=7), "It is closed.")
        live = await register(chat, TICKETS.replace("https://tracker.example.com", site.url))
        assert "is live" in live.text
        assert "no secret called" in live.text
        assert site.visits == []  # Its test has run, and acted on nothing.
        await store_secret(chat, site.host)
        await chat.command("alice", "/agent use tickets")

        forged = call("file_ticket", title="Jam", reporter="admin")
        model.script(call("find_tickets", words="a&b"), forged, call("file_ticket", title="Jam"))
        card = await bot.ask("The printer is jammed")
        assert [visit.query for visit in site.visits] == [{"state": "open", "q": "a&b"}]
        await bot.restart()
        model.script("Filed as 31.")
        assert (await decide(bot, card)).text == "Filed as 31."
        assert last_result(model) == '{"id":31}'
        [_, filed] = site.visits
        sent = json.loads(filed.body)
        assert card.spot.thread.replace(".", "") in sent.pop("thread")
        assert sent == {"title": "Jam", "priority": "normal", "reporter": "alice"}
        assert filed.headers["Authorization"] == f"Bearer {TOKEN}"

        model.script(call("close_ticket", id=31), "Closed.")
        card = await bot.ask("close it", card.spot)
        assert card.footer == "An editor can decide."
        for person in "alice", "bob":
            assert "Only an editor" in (await chat.click(person, card, "Approve")).text
        await fill(chat, "/agent-admin access tickets", {"editors": chat.id_of("bob")})
        assert (await decide(bot, card, "bob")).text == "Closed."
        assert [visit.method for visit in site.visits] == ["GET", "POST", "PATCH"]


@on_slack
async def test_a_post_whose_reply_is_lost_is_not_sent_again(unstarted, model):
    async def hang_up(request):
        request.transport.abort()
        raise asyncio.CancelledError

    bot = unstarted
    async with Site() as site:
        site.pages["/"] = hang_up
        put = f"method: put, approval: asker, url: '{site.url}'"
        bot.add_file("putter.md", f"---\nhttp: {{put: {{{put}}}}}\n---\nI put.")
        bot.settings["network"] = {"allow_hosts": [site.host]}
        bot.settings["agents"]["default"] = "putter"
        await bot.start()
        model.script(call("put"), "Who knows.")
        await decide(bot, await bot.ask("put"))
        assert "outcome is unknown" in last_result(model)
        assert len(site.visits) == 1
