"""A strict OpenAI-style server on loopback, for Chat Completions and Responses.

    async with FakeModel() as m:
        m.script(call("roll", sides=6), "You rolled 4.")
        model = connect(ModelSettings(base_url=m.url), {})

A line of the script is a text, a call, a list of calls, or a `Line`.
"""

import asyncio
import inspect
import json
import re
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import count, pairwise

from aiohttp import web

from agents.models.base import ToolCall


@dataclass
class Line:
    text: str = ""
    calls: Sequence[ToolCall] = ()
    chunks: int | Sequence[str] | None = None
    """The pieces of the text, or how many to cut it into. By default, a word each."""
    pause: float = 0
    """Seconds before each piece."""
    gate: asyncio.Event | None = None
    """The reply waits for this, once `gate_after` pieces have been sent."""
    gate_after: int = 0
    reasoning: str = ""
    finish: str | None = "stop"
    """Or "length". None ends the stream with no reason, and "drop" cuts the connection."""
    status: int = 200
    retry_after: float | str | None = None
    error: object = None
    """The body that goes with `status`. Under 200, it is sent in the stream after the text."""
    prompt_tokens: int | None = None
    events: Sequence[dict | bytes] | None = None
    """Sent as they are, in place of everything else."""
    started: asyncio.Event = field(default_factory=asyncio.Event)
    """Set when the reply reaches its gate, or starts if it has none."""

    def pieces(self):
        if self.chunks is None:
            return re.findall(r"\s*\S+|\s+", self.text)
        if not isinstance(self.chunks, int):
            return list(self.chunks)
        cuts = [len(self.text) * n // self.chunks for n in range(self.chunks + 1)]
        return [self.text[start:end] for start, end in pairwise(cuts)]


class FakeModel:
    def __init__(self, *lines, port=0):
        self.url = ""
        self.requests = []
        """The JSON body of each request for a reply."""
        self.headers = []
        self.violations = []
        self.brain = lambda body: "OK"
        """Answers when the script is empty. May be async."""
        self.tools = "accept"
        """Or "reject", or "ignore"."""
        self.rejects = set()
        """Parameters that get a 400."""
        self.key = None
        self.context_tokens = None
        self.models = ["fake"]
        self.pages = {}
        """What a GET of each path returns, such as llama.cpp's `/props`."""
        self.active = self.most_active = self.abandoned = 0
        """Replies under way, their peak, and those whose client hung up."""
        self._lines = deque(lines)
        self._port = port
        self._ids = count(1)

    def script(self, *lines):
        self._lines.extend(lines)

    async def __aenter__(self):
        app = web.Application(client_max_size=2**26)
        app.router.add_post("/v1/{api:chat/completions|responses}", self._reply)
        app.router.add_get("/{path:.*}", self._page)
        self._runner = web.AppRunner(
            app, access_log=None, handler_cancellation=True, shutdown_timeout=0.05
        )
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", self._port, backlog=1024).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}/v1"
        return self

    async def __aexit__(self, *_):
        await self._runner.cleanup()

    async def _page(self, request):
        pages = {"/v1/models": {"data": [{"id": name} for name in self.models]}, **self.pages}
        if request.path not in pages:
            return web.Response(status=404, text="Not found")
        refusal = self._check_key(request)
        return web.json_response(pages[request.path]) if refusal is None else refusal

    def _check_key(self, request):
        given = request.headers.get("Authorization", "").removeprefix("Bearer ")
        if self.key and given != self.key:
            return refuse(401, f"Incorrect API key provided: {given}", code="invalid_api_key")
        return None

    def _check(self, body, tokens):
        if name := next((name for name in body if name in self.rejects), None):
            return refuse(400, f"Unsupported parameter: '{name}'.", param=name)
        if body.get("tools") and self.tools == "reject":
            return refuse(400, f"{body['model']} does not support tools")
        if fault := history_fault(body.get("messages") or as_messages(body["input"])):
            self.violations.append(fault)
            return refuse(400, fault)
        if self.context_tokens and tokens > self.context_tokens:
            fault = f"This model's maximum context length is {self.context_tokens} tokens."
            self.violations.append(f"{fault} The prompt has {tokens}.")
            return refuse(400, fault, code="context_length_exceeded")
        return None

    async def _reply(self, request):
        self.active += 1
        self.most_active = max(self.most_active, self.active)
        try:
            return await self._answer(request)
        except (asyncio.CancelledError, ConnectionError):
            self.abandoned += 1
            return web.Response(status=499)
        finally:
            self.active -= 1

    async def _answer(self, request):
        raw = await request.read()
        body = json.loads(raw)
        self.requests.append(body)
        self.headers.append(request.headers)
        ignored = body.get("tools") if self.tools == "ignore" else None
        tokens = (len(raw) - (len(json.dumps(ignored)) if ignored else 0)) // 4
        for refusal in (self._check_key(request), self._check(body, tokens)):
            if refusal is not None:
                return refusal

        line = self._lines.popleft() if self._lines else self.brain(body)
        line = as_line(await line if inspect.isawaitable(line) else line)
        if line.status != 200:
            await wait(line)
            wait_for = {} if line.retry_after is None else {"Retry-After": str(line.retry_after)}
            error = line.error or {"error": {"message": "Scripted failure"}}
            return web.json_response(error, status=line.status, headers=wait_for)
        calls = [replace(one, id=one.id or f"call_{next(self._ids)}") for one in line.calls]
        pieces = line.pieces()
        usage = line.prompt_tokens or tokens, len(pieces) + 10 * len(calls)
        api = Responses if "input" in body else Chat
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(request)
        if line.events is not None:
            await response.write_eof(sse(*line.events))
            return response

        if line.reasoning:
            await response.write(sse(api.reasoning(line.reasoning)))
        for number, piece in enumerate(pieces):
            if number == line.gate_after:
                await wait(line)
            if line.pause:
                await asyncio.sleep(line.pause)
            await response.write(sse(api.text(piece)))
        if line.gate_after >= len(pieces):
            await wait(line)
        if line.pause and not pieces:
            await asyncio.sleep(line.pause)
        ending = [event for index, one in enumerate(calls) for event in api.call(index, one)]
        if line.error:
            ending.append({"error": line.error})
        elif line.finish == "drop":
            request.transport.close()
            return response
        elif line.finish:
            ending += api.end(line.finish, calls, usage, body)
        with suppress(ConnectionError):
            await response.write_eof(sse(*ending))
        return response


class Chat:
    @staticmethod
    def delta(finish=None, **delta):
        choice = {"index": 0, "delta": delta, "finish_reason": finish}
        return {"id": "c", "object": "chat.completion.chunk", "model": "fake", "choices": [choice]}

    @staticmethod
    def text(piece):
        return Chat.delta(content=piece)

    @staticmethod
    def reasoning(text):
        return Chat.delta(reasoning_content=text)

    @staticmethod
    def call(index, call):
        half = len(call.arguments) // 2
        first = {"name": call.name, "arguments": call.arguments[:half]}
        opening = {"index": index, "id": call.id, "type": "function", "function": first}
        rest = {"index": index, "function": {"arguments": call.arguments[half:]}}
        return [Chat.delta(tool_calls=[opening | call.extra]), Chat.delta(tool_calls=[rest])]

    @staticmethod
    def end(finish, calls, usage, body):
        last = Chat.delta("tool_calls" if calls and finish == "stop" else finish)
        counts = {"prompt_tokens": usage[0], "completion_tokens": usage[1]}
        counted = {**last, "choices": [], "usage": {**counts, "total_tokens": sum(usage)}}
        return [last, *([counted] if "stream_options" in body else []), b"data: [DONE]\n\n"]


class Responses:
    @staticmethod
    def item(**item):
        return {"type": "response.output_item.done", "item": item}

    @staticmethod
    def text(piece):
        return {"type": "response.output_text.delta", "delta": piece}

    @staticmethod
    def reasoning(text):
        return Responses.item(type="reasoning", id="rs_1", summary=[], encrypted_content=text[::-1])

    @staticmethod
    def call(index, call):
        fields = {"call_id": call.id, "name": call.name, "arguments": call.arguments}
        return [Responses.item(type="function_call", id=f"fc_{call.id}", **fields)]

    @staticmethod
    def end(finish, calls, usage, body):
        status = "completed" if finish == "stop" else "incomplete"
        counts = {"input_tokens": usage[0], "output_tokens": usage[1]}
        return [{"type": f"response.{status}", "response": {"status": status, "usage": counts}}]


def sse(*events):
    return b"".join(
        event if isinstance(event, bytes) else f"data: {json.dumps(event)}\n\n".encode()
        for event in events
    )


def refuse(status, message, **fields):
    return web.json_response({"error": {"message": message, **fields}}, status=status)


async def wait(line):
    line.started.set()
    if line.gate:
        await line.gate.wait()


def as_line(line):
    match line:
        case Line():
            return line
        case str():
            return Line(line)
        case ToolCall():
            return Line(calls=[line])
    return Line(calls=list(line))


def as_messages(items):
    """The input of a Responses request, in the shape of Chat Completions."""
    messages = []
    for item in items:
        if item.get("type") == "function_call":
            if not messages or messages[-1]["role"] != "assistant":
                messages.append({"role": "assistant"})
            function = {"name": item["name"], "arguments": item["arguments"]}
            call = {"id": item["call_id"], "function": function}
            messages[-1].setdefault("tool_calls", []).append(call)
        elif item.get("type") == "function_call_output":
            result = {"tool_call_id": item["call_id"], "content": item["output"]}
            messages.append({"role": "tool", **result})
        elif item.get("type") != "reasoning":
            messages.append(dict(item))
    return messages


def history_fault(messages):
    """Each call needs an id, and one result before anything else is said."""
    unanswered = []
    for message in messages:
        calls = message.get("tool_calls") or ()
        if any("extra" in holder for holder in (message, *calls)):
            return "Unknown field `extra` in a message."
        if message["role"] == "tool":
            if message.get("tool_call_id") not in unanswered:
                return f"The result {message.get('tool_call_id')!r} follows no call."
            unanswered.remove(message["tool_call_id"])
        elif unanswered:
            break
        else:
            unanswered = [call.get("id") for call in calls]
            if not all(unanswered) or len(set(unanswered)) < len(unanswered):
                return f"Calls need distinct ids, not {unanswered}."
    return f"The calls {unanswered} have no result." if unanswered else None
