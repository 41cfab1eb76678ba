"""Native tool calls. Examples are replayed as earlier calls and results."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace

from pydantic_core import from_json

from agents.agent import Agent
from agents.dialects import codeshot
from agents.dialects.base import Dialect, Reply, Unreadable, arguments_of
from agents.models.base import Completion, Features, Json, Request, ToolCall
from agents.prompt import Prompt
from agents.transcript import Step

_CALL_TAG = r"<tool_call>|\[TOOL_CALLS\]|<\|python_tag\|>|<function="
_PRINTED_CALL = re.compile(rf"(?<!`)(?:{_CALL_TAG})")
_JSON_CALL = re.compile(r'\{\s*(?:"type"\s*:\s*"function"\s*,\s*)?"name"\s*:\s*"([^"\n]{1,100})"')
_MAYBE_CALL = re.compile(
    _CALL_TAG
    + r"|\A\s*(?:```\w*\s*)?(?:[{<]|\[\s*(?:\{|TOOL|\Z))"  # The reply opens like data.
    + r'|\{\s*"(?:name|type)\b|^Ask Func',
    re.MULTILINE,
)


class Tools(Dialect):
    def write(self, prompt: Prompt, features: Features) -> Request:
        examples = [one for one in prompt.examples if one not in prompt.agent.drills]
        prompt = replace(prompt, examples=examples)
        messages = self.messages(prompt.instructions, prompt)
        _number_calls(messages)
        tools = [
            {
                "type": "function",
                "function": {
                    "name": _tool_name(func.name),
                    "description": func.description,
                    "parameters": func.schema,
                },
            }
            for func in prompt.agent.funcs.values()
        ]
        return Request(messages, tools)

    def question(self, text: str) -> str:
        return text

    def calls(self, steps: list[Step], agent: Agent) -> Iterator[Json]:
        calls = []
        for step in steps:
            arguments = json.dumps(arguments_of(step, agent) or {}, ensure_ascii=False)
            function = {"name": _tool_name(step.func), "arguments": arguments}
            call = {"id": step.id, "type": "function", "function": function}
            calls.append(call | _extra(step, "call"))
        message = {"role": "assistant", "content": steps[0].thought, "tool_calls": calls}
        yield message | _extra(steps[0], "reply")
        for step in steps:
            yield {"role": "tool", "content": step.result or "(empty)"}

    def answer(self, text: str, thought: str) -> str:
        return text

    def read(self, completion: Completion, agent: Agent) -> Reply:
        names = {_tool_name(name): name for name in agent.funcs}
        text, calls = completion.text.strip(), completion.calls
        if not calls and names:
            if text.startswith(("Ask Func[", "Thought:")) and (reply := codeshot.parse(text)).steps:
                return reply
            if calls := _printed_calls(text, names):
                text = ""
        if not calls:
            return Reply(answer=text)
        steps = [_step(call, names.get(call.name, call.name)) for call in calls]
        steps[0].thought = text
        if completion.extra:
            steps[0].extra["reply"] = completion.extra
        return Reply(steps)

    def draft(self, text: str) -> str:
        suspect = _MAYBE_CALL.search(text)
        return (text[: suspect.start()] if suspect else text).strip()


def _step(call: ToolCall, func: str) -> Step:
    step = Step(func, text=call.arguments, id=call.id)
    if call.extra:
        step.extra["call"] = call.extra
    try:
        args = from_json(call.arguments.strip() or "{}")
    except ValueError:
        return step  # The call's check will say what is wrong with the text.
    step.args = args if isinstance(args, dict) else None
    return step


def _printed_calls(text: str, names: dict[str, str]) -> list[ToolCall]:
    """The calls that a local model wrote into its content, where they are no answer."""
    tagged, end, calls = _PRINTED_CALL.search(text), 0, []
    for match in _JSON_CALL.finditer(text):
        if match.start() < end or not (tagged or match[1] in names):
            continue
        try:
            call, end = json.JSONDecoder().raw_decode(text, match.start())
        except (ValueError, RecursionError):
            raise Unreadable("That call was not valid JSON. Call the tool again.") from None
        if not tagged and call.keys() - {"type", "name", "arguments", "parameters", "id"}:
            continue  # Data that happens to hold a Func's name.
        arguments = call.get("arguments", call.get("parameters", {}))
        written = arguments if isinstance(arguments, str) else json.dumps(arguments)
        calls.append(ToolCall("", match[1], written))
    if tagged and not calls:
        raise Unreadable("That call could not be read. Call the tool again.")
    return calls


def _number_calls(messages: list[Json]) -> None:
    """Pair each result with its call, by an id that no other call in the request has."""
    used: set[str] = set()
    open_ids: list[str] = []
    for message in messages:
        for call in message.get("tool_calls", ()):
            if not call["id"] or call["id"] in used:
                call["id"] = f"call{len(used):05}"  # Mistral takes nine letters and digits.
            used.add(call["id"])
            open_ids.append(call["id"])
        if message["role"] == "tool":
            message["tool_call_id"] = open_ids.pop(0)


def _extra(step: Step, part: str) -> Json:
    return {"extra": step.extra[part]} if part in step.extra else {}


def _tool_name(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_-]", lambda m: "_" if m[0] < "\x80" else f"{ord(m[0]):x}", name)[
        :64
    ]
