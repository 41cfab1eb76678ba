import asyncio

import openai
import pytest

from agents.models.scripted import call
from tests.fakes.chat import until
from tests.fakes.model import Line

HELLO = [{"role": "user", "content": "Hello"}]


@pytest.fixture
async def client(site):
    token = await site.token(role="member")
    async with openai.AsyncOpenAI(base_url=f"{site.url}/v1", api_key=token) as client:
        yield client


async def test_agents_are_models_and_the_request_is_the_history(site, client, model):
    assert {"auto", "dice"} <= {each.id async for each in client.models.list()}
    messages = [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": [{"type": "text", "text": "I am in Oban"}]},
        {"role": "assistant", "content": "Noted."},
        {"role": "user", "content": "help"},
    ]
    done = await client.chat.completions.create(model="dice", messages=messages)
    assert (done.model, done.choices[0].message.content) == ("dice", "OK")
    assert done.usage.total_tokens > 0
    sent = [(each["role"], each["content"]) for each in model.requests[0]["messages"]]
    assert sent[-2:] == [("assistant", "Noted."), ("user", "help")]
    assert "Be brief." in site.prompt() and "I am in Oban" in site.prompt()

    await client.chat.completions.create(model="dice", messages=HELLO)
    assert "Oban" not in site.prompt()
    assert site.sql("SELECT question FROM turn ORDER BY id") == [("help",), ("Hello",)]
    with pytest.raises(openai.NotFoundError, match="Did you mean `dice`"):
        await client.chat.completions.create(model="dices", messages=HELLO)


async def test_a_stream_comes_in_pieces_and_approvals_are_declined(site, client, model):
    answer = Line("I may not.", gate=asyncio.Event(), gate_after=2)
    model.script(call("wipe", what="all"), answer)
    chunks = []
    async for chunk in await client.chat.completions.create(
        model="wiper", messages=HELLO, stream=True, stream_options={"include_usage": True}
    ):
        chunks.append(chunk)
        if chunk.choices and chunk.choices[0].delta.content:
            answer.gate.set()
    pieces = [text for chunk in chunks[:-1] if (text := chunk.choices[0].delta.content)]
    assert ("".join(pieces), len(pieces) > 1) == ("I may not.", True)
    assert (chunks[-2].choices[0].finish_reason, chunks[-1].usage.total_tokens > 0) == (
        "stop",
        True,
    )
    assert "declined" in site.prompt()
    assert not (site.folder / "wiped").exists()


async def test_closing_a_stream_stops_its_turn(site, client, model):
    model.script(stuck := Line("Never.", gate=asyncio.Event()))
    async with await client.chat.completions.create(model="dice", messages=HELLO, stream=True):
        await stuck.started.wait()
    await until(lambda: site.sql("SELECT outcome FROM turn") == [("stopped",)])


async def test_a_failure_after_a_call_is_an_error_that_is_not_retried(site, client, model):
    model.script(call("calculate", expression="1+1"), Line(status=400), Line(status=400))
    with pytest.raises(openai.InternalServerError):
        await client.chat.completions.create(model="assistant", messages=HELLO)
    assert len(site.sql("SELECT id FROM turn")) == 1
    with pytest.raises(openai.APIError):
        async for _ in await client.chat.completions.create(
            model="assistant", messages=HELLO, stream=True
        ):
            pass


async def test_a_key_answers_once_and_only_its_own_request(site, api, model):
    async def send(port, agent="dice"):
        messages = [{"role": "user", "content": f"I am in {port}"}, *HELLO]
        body, key = {"model": agent, "messages": messages}, {"Idempotency-Key": "k"}
        return await api.send("/v1/chat/completions", body, headers=key)

    model.script(Line(status=401), "Hello, Oban.")
    assert (await send("Oban")).status == 502
    assert [(await send(*other)).status for other in (["Mull"], ["Oban", "auto"])] == [409, 409]
    first, second = await send("Oban"), await send("Oban")
    assert first.body["choices"][0]["message"]["content"] == "Hello, Oban."
    assert (second.body, len(model.requests)) == (first.body, 2)
    assert "I am in Oban" in site.prompt() and "Mull" not in site.prompt()
    await until(lambda: site.sql("SELECT question FROM turn") == [("Hello",)])


@pytest.mark.parametrize("limit", [{"user_turns_per_minute": 1}, {"user_tokens_per_day": 5_000}])
async def test_limits_hold_for_each_token(unstarted, model, limit):
    unstarted.settings["limits"] = limit
    await unstarted.start()
    model.script(Line("Dear.", prompt_tokens=5_000))
    ann, bob = await unstarted.client(), await unstarted.client(person="bob")
    body = {"model": "dice", "messages": HELLO}
    statuses = [(await each.send("/v1/chat/completions", body)).status for each in (ann, ann, bob)]
    assert statuses == [200, 429, 200]
