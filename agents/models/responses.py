"""OpenAI's Responses API, with nothing stored on its side."""

from collections.abc import AsyncIterable, Iterator
from typing import Any, ClassVar

from agents.models.base import Completion, Json, Request, ToolCall
from agents.models.failures import Refusal
from agents.models.remote import RemoteModel
from agents.models.reply import ReplyText
from agents.transcript import Usage


class ResponsesModel(RemoteModel):
    path = "/responses"
    reasons = True
    optional: ClassVar = dict.fromkeys(
        ("temperature", "max_output_tokens", "reasoning", "include", "text")
    )

    def body(self, request: Request) -> Json:
        effort, schema = self.settings.reasoning_effort, request.schema
        # Strict mode, the default here, would make every optional parameter required.
        tools = [{"type": "function", "strict": False, **one["function"]} for one in request.tools]
        reply = {"type": "json_schema", "name": "reply", "schema": schema, "strict": False}
        return {
            "model": self.name,
            "input": [item for message in request.messages for item in self._items(message)],
            "tools": tools or None,
            "stream": True,
            "store": False,
            "include": ["reasoning.encrypted_content"],
            "temperature": self.temperature(request),
            "max_output_tokens": self.max_tokens(request),
            "reasoning": {"effort": effort} if effort else None,
            "text": {"format": reply} if schema else None,
        }

    def _items(self, message: Json) -> Iterator[Json]:
        role, content = message["role"], message.get("content") or ""
        if role == "tool":
            call_id = message["tool_call_id"]
            yield {"type": "function_call_output", "call_id": call_id, "output": content}
            return
        if isinstance(content, list):
            content = [_part(part) for part in content]
        own = self.own(message)
        yield from own.get("reasoning", ())
        if content or role != "assistant":
            yield {"role": role, "content": content, **own.get("message", {})}
        for call in message.get("tool_calls") or ():
            # An item's id ties it to its reasoning, and is refused without that.
            ids = self.own(call) if "reasoning" in own else {}
            yield {"type": "function_call", "call_id": call["id"], **call["function"], **ids}

    async def read(self, events: AsyncIterable[Any], text: ReplyText) -> Completion | None:
        completion = Completion()
        finished = False
        async for event in events:
            match event.get("type"):
                case "response.output_text.delta" | "response.refusal.delta":
                    text.add(event["delta"])
                    if text.stopped:
                        return completion
                case "response.reasoning_text.delta":
                    text.reasoning_came_apart()
                case "response.output_item.done":
                    _keep(event["item"], completion)
                case "response.completed" | "response.incomplete" as kind:
                    usage = event["response"].get("usage") or {}
                    counts = usage.get("input_tokens"), usage.get("output_tokens")
                    completion.usage = Usage(*(int(count or 0) for count in counts))
                    completion.truncated = kind == "response.incomplete"
                    finished = True  # Reading on to the end keeps the connection.
                case "response.failed":
                    raise Refusal(event["response"].get("error"))
                case "error":
                    raise Refusal(event)
        return completion if finished else None


def _part(part: Json) -> Json:
    if part["type"] == "image_url":
        return {"type": "input_image", "image_url": part["image_url"]["url"], "detail": "auto"}
    return {"type": "input_text", "text": part["text"]}


def _keep(item: Json, completion: Completion) -> None:
    match item.get("type"):
        case "function_call":
            ids = {"id": item["id"]} if item.get("id") else {}
            arguments = item.get("arguments") or "{}"
            completion.calls.append(ToolCall(item["call_id"], item["name"], arguments, ids))
        case "reasoning" if item.get("encrypted_content"):
            kept = {key: item[key] for key in ("type", "id", "encrypted_content")}
            completion.extra.setdefault("reasoning", []).append({**kept, "summary": []})
        case "message" if item.get("phase"):
            completion.extra["message"] = {"phase": item["phase"]}
