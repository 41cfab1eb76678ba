"""Chat Completions, as compatible servers speak it."""

import json
from collections.abc import AsyncIterable
from typing import Any, ClassVar

from agents.models.base import Completion, Json, Request, ToolCall
from agents.models.failures import Refusal
from agents.models.remote import RemoteModel
from agents.models.reply import ReplyText
from agents.transcript import Usage

MOST_STOPS = 4
REASONING_FIELDS = ("reasoning", "reasoning_content")
CALL_FIELDS = ("index", "id", "type", "function")


class ChatModel(RemoteModel):
    path = "/chat/completions"
    optional: ClassVar = {
        "max_tokens": "max_completion_tokens",
        "max_completion_tokens": None,
        "stop": None,
        "temperature": None,
        "stream_options": None,
        "response_format": None,
        "reasoning_effort": None,
    }

    def body(self, request: Request) -> Json:
        # llama.cpp takes only one of tools, a grammar and a schema.
        grammar = request.grammar if self._features.grammar and not request.tools else None
        schema = None if grammar or request.tools else request.schema
        # A server would apply stop sequences to the reasoning too.
        stop = [] if self.reasons else [one for one in request.stop if one.strip()]
        return {
            "model": self.name,
            "messages": [self._message(message) for message in request.messages],
            "tools": request.tools or None,
            "stream": True,
            "stream_options": {"include_usage": True},
            "stop": stop[:MOST_STOPS] or None,
            "temperature": self.temperature(request),
            "max_tokens": self.max_tokens(request),
            "reasoning_effort": self.settings.reasoning_effort,
            "grammar": grammar,
            "response_format": schema
            and {"type": "json_schema", "json_schema": {"name": "reply", "schema": schema}},
        }

    def _message(self, message: Json) -> Json:
        if calls := message.get("tool_calls"):
            message = {**message, "tool_calls": [self._restored(call) for call in calls]}
        return self._restored(message)

    def _restored(self, holder: Json) -> Json:
        if "extra" not in holder:
            return holder
        return self.own(holder) | {key: value for key, value in holder.items() if key != "extra"}

    async def read(self, events: AsyncIterable[Any], text: ReplyText) -> Completion | None:
        completion = Completion()
        calls = _Calls()
        reasoning: dict[str, list[str]] = {}
        details: list[Json] = []
        finish = None
        async for event in events:
            if usage := event.get("usage"):
                counts = usage.get("prompt_tokens"), usage.get("completion_tokens")
                completion.usage = Usage(*(int(count or 0) for count in counts))
            if not event.get("choices"):
                continue
            choice = event["choices"][0]
            finish = choice.get("finish_reason") or finish
            if finish == "error":
                raise Refusal(choice)
            delta = choice.get("delta") or {}
            for field in REASONING_FIELDS:
                if piece := delta.get(field):
                    reasoning.setdefault(field, []).append(piece)
                    text.reasoning_came_apart()
            for detail in delta.get("reasoning_details") or ():
                _add_detail(details, detail)
            for call in delta.get("tool_calls") or ():
                calls.add(call)
            if piece := delta.get("content") or delta.get("refusal"):
                text.add(piece if isinstance(piece, str) else _text_of(piece))
                if text.stopped:
                    finish = "stop"
                    break
        if not finish:
            return None
        completion.truncated = finish in ("length", "content_filter")
        completion.calls = calls.finish()
        if completion.calls:  # Only a reply with calls is demanded back whole.
            whole = {field: "".join(pieces) for field, pieces in reasoning.items()}
            completion.extra = {"reasoning_details": details} if details else whole
        return completion


class _Calls:
    """Tool calls from their deltas. Gemini's have no index, and some servers' all have index 0."""

    def __init__(self) -> None:
        self._calls: list[tuple[ToolCall, list[str]]] = []
        self._latest: dict[int | None, tuple[ToolCall, list[str]]] = {}

    def add(self, delta: Json) -> None:
        index, id_, function = delta.get("index"), delta.get("id"), delta.get("function") or {}
        name, arguments = function.get("name"), function.get("arguments")
        entry = self._latest.get(index)
        if index is None and id_:
            entry = next((known for known in self._calls if known[0].id == id_), None)
        if not entry or (name and entry[0].name and (id_ != entry[0].id if id_ else index is None)):
            entry = ToolCall("", "", ""), []
            self._calls.append(entry)
        call, pieces = self._latest[index] = entry
        call.id, call.name = call.id or id_ or "", call.name or name or ""
        if arguments:
            pieces.append(arguments if isinstance(arguments, str) else json.dumps(arguments))
        call.extra |= {
            key: value for key, value in delta.items() if value and key not in CALL_FIELDS
        }

    def finish(self) -> list[ToolCall]:
        for call, pieces in self._calls:
            call.arguments = "".join(pieces) or "{}"
        return [call for call, _ in self._calls]


def _add_detail(details: list[Json], detail: Json) -> None:
    """OpenRouter streams a block of reasoning in pieces, and wants it back in one."""
    field = {"reasoning.text": "text", "reasoning.summary": "summary"}.get(detail.get("type", ""))
    last = details[-1] if details else {}
    if field and all(last.get(key) == detail.get(key) for key in ("type", "index")):
        joined = (last.get(field) or "") + (detail.get(field) or "")
        last |= {key: value for key, value in detail.items() if value} | {field: joined}
    else:
        details.append(detail)


def _text_of(parts: list[Json]) -> str:
    """Mistral sends content as parts, with its reasoning among them."""
    return "".join(part["text"] for part in parts if part.get("type") == "text")
