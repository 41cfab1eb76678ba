import asyncio
import json

import pytest

from agents.models.base import (
    ContextOverflow,
    Features,
    ModelError,
    ModelUnavailable,
    Request,
    ToolsUnsupported,
)
from agents.models.scripted import call
from tests.fakes.model import Chat, FakeModel, Line

HELLO = [{"role": "user", "content": "Hello"}]
TOOLS = [{"type": "function", "function": {"name": "roll", "parameters": {"type": "object"}}}]


async def ask(model, messages=HELLO, heard=None, **request):
    return await model.complete(
        Request(messages, **request), ([] if heard is None else heard).append
    )


def after(completion):
    """The history once the completion's one call has been answered."""
    (one,) = completion.calls
    function = {"name": one.name, "arguments": one.arguments}
    made = {"id": one.id, "type": "function", "function": function, "extra": one.extra}
    reply = {"role": "assistant", "content": "", "tool_calls": [made], "extra": completion.extra}
    return [*HELLO, reply, {"role": "tool", "tool_call_id": one.id, "content": "4"}]


async def test_text_streams_without_reasoning(server, model):
    server.script(Line("Good day", reasoning="secret", prompt_tokens=7))
    heard = []
    completion = await ask(model, heard=heard)
    assert (heard, completion.text) == (["Good", " day"], "Good day")
    assert (completion.usage.input_tokens, completion.usage.output_tokens) == (7, 2)
    assert not {"temperature", "stop", "n", "tools", "max_tokens"} & server.requests[0].keys()
    assert server.headers[0]["Content-Type"] == "application/json"


async def test_several_calls(server, model):
    server.script([call("roll", sides=6), call("roll", sides=8)])
    calls = (await ask(model, tools=TOOLS)).calls
    assert [json.loads(one.arguments) for one in calls] == [{"sides": 6}, {"sides": 8}]


@pytest.mark.parametrize(("api", "kept"), [("chat", "secret"), ("responses", "terces")])
async def test_extra_goes_back_only_to_the_model_that_made_it(server, client, api, kept):
    server.script(Line(calls=[call("roll")], reasoning="secret"))
    history = after(await ask(client(api=api), tools=TOOLS))
    other_api = "chat" if api == "responses" else "responses"
    for model in (client(api=api), client(api=api, name="other"), client(api=other_api)):
        await ask(model, history)
    assert [kept in json.dumps(body) for body in server.requests[1:]] == [True, False, False]
    assert all(body["store"] is False for body in server.requests if "input" in body)


async def test_calls_as_gemini_sends_them(server, client):
    signature = {"extra_content": {"google": {"thought_signature": "s"}}}
    first = {"id": "a", "function": {"name": "roll", "arguments": "{}"}, **signature}
    second = {"id": "", "function": {"name": "flip", "arguments": {"n": 1}}}
    deltas = [Chat.delta(tool_calls=[one]) for one in (first, second)]
    server.script(Line(events=[b": keep-alive\n\n", *deltas, Chat.delta("stop")]))
    model = client()
    completion = await ask(model)
    assert completion.calls.pop().arguments == '{"n": 1}'
    await ask(model, after(completion))
    assert server.requests[1]["messages"][1]["tool_calls"][0].items() >= signature.items()


async def test_reasoning_details_go_back_whole(server, client):
    kind = {"type": "reasoning.text", "index": 0}
    parts = [{"text": "a"}, {"text": "b"}, {"signature": "s"}]
    deltas = [Chat.delta(reasoning_details=[kind | part]) for part in parts]
    made = {"index": 0, "id": "a", "function": {"name": "roll"}}
    server.script(Line(events=[*deltas, Chat.delta("tool_calls", tool_calls=[made])]))
    model = client()
    await ask(model, after(await ask(model)))
    sent = server.requests[1]["messages"][1]["reasoning_details"]
    assert sent == [kind | {"text": "ab", "signature": "s"}]


async def test_a_stop_sequence_ends_the_stream(server, model):
    server.script(Line(chunks=["Ask\nFu", "nc[x] says", "…"], gate=asyncio.Event(), gate_after=2))
    heard = []
    assert (await ask(model, heard=heard, stop=["\nFunc["])).text == "Ask"
    assert heard == ["Ask"]


async def test_cancelling_hangs_up(server, model):
    server.script(line := Line("a b", gate=asyncio.Event(), gate_after=1))
    task = asyncio.create_task(ask(model))
    await line.started.wait()
    task.cancel()
    async with asyncio.timeout(20):
        while server.active:
            await asyncio.sleep(0.01)
    assert server.abandoned == 1


async def test_a_lone_closing_tag_is_remembered(server, model):
    server.brain = lambda body: "secret words </think> Yes"
    assert (await ask(model)).text == "Yes"
    heard = []
    await ask(model, heard=heard, stop=["\nQ:"])
    assert heard == ["Yes"]
    assert "stop" not in server.requests[1]


@pytest.mark.parametrize("name", ["DeepSeek-R1-Distill", "known-by-its-template"])
async def test_even_the_first_reasoning_is_held(server, client, name):
    if "template" in name:
        server.pages["/props"] = {"chat_template": "{% if add_generation_prompt %}<think>\n"}
    server.script("secret words </think> Yes", Line("It still streams", reasoning="apart"))
    model, heard = client(name=name), []
    await ask(model, heard=heard)
    await ask(model, heard=heard)
    assert heard == ["Yes", "It", " still", " streams"]


async def test_text_is_safe_to_store(server, model):
    server.script(Line(chunks=["\ud83d", "\ude00\0", "\udc00"], calls=[call("f", a="\0\ud800")]))
    completion = await ask(model, [{"role": "user", "content": "\ud800"}])
    assert completion.text == "😀�"
    assert json.loads(completion.calls[0].arguments) == {"a": "�"}


@pytest.mark.parametrize(
    "line",
    [
        Line("Half", finish=None),
        Line("Half", finish="drop"),
        Line("Half", error={"message": "Provider down", "code": 502}),
        Line(events=[b"data: {broken\n\n"]),
        Line(events=[b"data: 5\n\n"]),
        Line(events=[b"<html>A login page</html>"]),
        Line(events=[{"type": "response.failed", "response": {"error": {"message": "x"}}}]),
        Line(status=500),
    ],
)
async def test_a_broken_reply_is_worth_another_try(server, model, line):
    server.script(Line(**{**vars(line), "started": asyncio.Event()}))
    with pytest.raises(ModelUnavailable):
        await ask(model)
    assert len(server.requests) == 1


async def test_length_is_marked(server, model):
    server.script(Line("Half", finish="length"))
    assert (await ask(model)).truncated


@pytest.mark.parametrize(
    ("header", "seconds"), [(7, 7), ("Wed, 21 Oct 2015 07:28:00 GMT", 0), ("soon", None)]
)
async def test_retry_after(server, client, header, seconds):
    server.script(Line(status=429, retry_after=header))
    with pytest.raises(ModelUnavailable) as caught:
        await ask(client())
    assert caught.value.retry_after == seconds


@pytest.mark.parametrize(
    ("status", "error", "kind", "fix"),
    [
        (429, {"error": {"code": "insufficient_quota"}}, ModelError, "out of credit"),
        (402, "Pay", ModelError, "out of credit"),
        (400, [{"error": {"message": "API key not valid."}}], ModelError, "OPENAI_API_KEY"),
        (404, {"error": {"message": "model 'x' not found"}}, ModelError, "`name`"),
        (404, "Not found", ModelError, "`base_url`"),
        (400, {"error": "m does not support tools"}, ToolsUnsupported, "dialect"),
        (400, {"error": "Unrecognized request argument: tools"}, ToolsUnsupported, "dialect"),
        (404, {"error": "No endpoints found that support tool use"}, ToolsUnsupported, "dialect"),
        (500, {"error": "tools param requires --jinja flag"}, ToolsUnsupported, "dialect"),
        (400, {"error": "A tool message must follow tool_calls"}, ModelError, "must follow"),
    ],
)
async def test_refusals_name_the_fix(server, client, status, error, kind, fix):
    server.script(Line(status=status, error=error))
    with pytest.raises(ModelError, match=fix) as caught:
        await ask(client(), tools=TOOLS)
    assert type(caught.value) is kind


@pytest.mark.parametrize(
    "error",
    [
        {"type": "exceed_context_size_error", "n_prompt_tokens": 9000, "n_ctx": 4096},
        {"message": "'max_tokens' is too large. This model's maximum context length is 4096"},
        {"message": "prompt is too long: 9000 tokens > 4096 maximum"},
    ],
)
async def test_overflow_gives_the_size(server, client, error):
    server.script(Line(status=400, error={"error": error}))
    with pytest.raises(ContextOverflow) as caught:
        await ask(client(), max_tokens=9)
    assert caught.value.context_tokens == 4096


async def test_a_wrong_key_is_not_repeated(server, client):
    server.key = "right"
    with pytest.raises(ModelError, match="Check OPENAI_API_KEY") as caught:
        await ask(client({"OPENAI_API_KEY": "sk-secret"}))
    assert "sk-secret" not in f"{caught.value} {caught.value.detail}"


async def test_a_second_server_gets_only_its_own_key(server, client, monkeypatch):
    env = {"OPENAI_API_KEY": "sk-secret", "OPENAI_ORG_ID": "secret", "OTHER": "other-key"}
    for name, value in env.items():
        monkeypatch.setenv(name, value)
    await ask(client(env, main=False))
    await ask(client(env, main=False, api_key_env="OTHER"))
    assert "secret" not in str(server.headers)
    assert server.headers[1]["Authorization"] == "Bearer other-key"


async def test_rejected_parameters_are_remembered(server, client):
    server.rejects = {"stop", "temperature", "stream_options", "max_tokens", "response_format"}
    model = client(temperature=0.5)
    for _ in range(2):
        assert (await ask(model, stop=["K"], max_tokens=9, schema={"type": "object"})).text == "O"
    assert len(server.requests) == 5 + 2
    assert server.requests[-1]["max_completion_tokens"] == 9


async def test_several_models_need_a_name(server, client):
    server.models = ["b", "a"]
    with pytest.raises(ModelError, match=r"Set `name`.*a, b"):
        await client().start()


async def test_a_server_that_starts_late_is_still_asked(client):
    async with FakeModel() as gone:
        model = client(base_url=gone.url, name="fake")
    assert await model.features() == Features()
    with pytest.raises(ModelUnavailable, match="cannot be reached"):
        await ask(model)
    async with FakeModel(port=model.endpoint.url.port) as back:
        back.pages["/props"] = {"default_generation_settings": {"n_ctx": 999}}
        assert await model.features() == Features(999, grammar=True)


@pytest.mark.parametrize(
    ("pages", "size"),
    [
        ({"/v1/models": {"data": [{"id": "fake", "max_model_len": 999}]}}, 999),
        ({"/v1/models": {"data": [{"id": "fake", "context_length": 999}]}}, 999),
        ({"/api/ps": {"models": [{"name": "fake:latest", "context_length": 999}]}}, 999),
        ({"/props": [1], "/api/ps": {"models": "?"}}, 128_000),
    ],
)
async def test_context_size(server, client, pages, size):
    server.pages = pages
    assert await client().features() == Features(size)
    assert await client(context_tokens=500).features() == Features(500)


async def test_a_prompt_that_ollama_cut(server, client):
    server.pages["/api/ps"] = {"models": []}
    model = client()
    server.script(Line("Cached", prompt_tokens=5))
    await ask(model, [{"role": "user", "content": "word " * 500}])
    server.script(Line("Compact", prompt_tokens=300), Line("Cut", prompt_tokens=4096))
    await ask(model, [{"role": "user", "content": "-" * 50_000}])
    assert (await model.features()).context_tokens == 128_000
    with pytest.raises(ContextOverflow, match="OLLAMA_CONTEXT_LENGTH"):
        await ask(model, [{"role": "user", "content": "word " * 9000}])
    assert (await model.features()).context_tokens == 4096


async def test_the_fake_refuses_a_broken_history(server, model):
    server.script(call("roll"))
    question, reply, result = after(await ask(model))
    for history in ([question, reply], [question, result], [question, reply, question, result]):
        with pytest.raises(ModelError, match="refused the request"):
            await ask(model, history)
    assert len(server.violations) == 3
