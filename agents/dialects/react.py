"""`Question:`, `Thought:`, `Action: Name[…]`, `Observation:`, `Finish[answer]`."""

import re
from collections.abc import Iterator

from agents.agent import Agent
from agents.dialects.base import Dialect, Reply, Unreadable, assistant, user
from agents.dialects.text import (
    argument_text,
    func_list,
    inert,
    sections,
    thought_line,
    without_partial_marker,
)
from agents.models.base import Completion, Features, Json, Request
from agents.prompt import Prompt
from agents.transcript import Step

FORMAT = """\
Reply with a `Thought:` line and then one `Action: Name[arguments]` line, and wait for the \
`Observation:`. Never write that yourself. To answer, use `Action: Finish[answer]`."""

_MARKER = re.compile(
    r"^[ \t]*+\**(?:(?P<label>Thought|Action|Observation)(?: ?\d+)?\**:\**|(?=Finish\[))",
    re.MULTILINE | re.IGNORECASE,
)
_ACTION = re.compile(r"[\s`]*+(?P<name>[\w./-]++) ?\[")
_STARTS = ("thought", "action", "observation", "finish")


class ReAct(Dialect):
    def write(self, prompt: Prompt, features: Features) -> Request:
        actions = f"{func_list(prompt.agent)}\n- Finish(answer) Gives the answer.".strip()
        system = f"{prompt.instructions}\n\nActions:\n{actions}\n\n{FORMAT}"
        return Request(self.messages(system.strip(), prompt), stop=("\nObservation:",))

    def question(self, text: str) -> str:
        return f"Question: {inert(text)}"

    def calls(self, steps: list[Step], agent: Agent) -> Iterator[Json]:
        for step in steps:
            action = f"Action: {step.func}[{argument_text(step, agent)}]"
            yield assistant(thought_line(step.thought) + action)
            yield user(f"Observation: {inert(step.result or '')}")

    def answer(self, text: str, thought: str) -> str:
        return f"{thought_line(thought)}Action: Finish[{inert(text)}]"

    def read(self, completion: Completion, agent: Agent) -> Reply:
        names = {known.casefold(): known for known in agent.funcs}
        thought, action = _parse(completion.text)
        if action is None:
            call = _ACTION.match(thought)
            if not (call and call["name"].casefold() in names):
                return Reply(answer=thought)
            thought, action = "", thought  # Only the label is missing.
        name, text, closed = _call(action)
        if not closed:
            raise Unreadable(FORMAT)
        if name.casefold() == "finish":
            return Reply(answer=text, thought=thought)
        return Reply([Step(names.get(name.casefold(), name), thought=thought, text=text)])

    def draft(self, text: str) -> str:
        prose, action = _parse(without_partial_marker(text, _STARTS))
        if action is None:
            return "" if _ACTION.match(prose) else prose
        name, answer, _ = _call(action)
        return answer if name.casefold() == "finish" else ""


def _parse(text: str) -> tuple[str, str | None]:
    """The thought and the first action. Plain prose comes as a thought whose action is None."""
    thoughts: list[str] = []
    action: list[str] = []
    depth = 0
    for marker, body in sections(text, _MARKER):
        label = (marker["label"] or "").casefold() if marker else "thought"
        if marker and action:
            if depth <= 0 and action[-1].strip():
                break
            action.append(marker[0] + body)  # Still inside the brackets, or before them.
        elif label == "thought":
            thoughts.append(body.strip())
        elif label == "observation":
            return "", ""
        else:
            action.append(body)
        if action:
            depth += body.count("[") - body.count("]")
    if not action and len(thoughts) == 1:
        return thoughts[0], None
    return "\n".join(filter(None, thoughts)), "".join(action)


def _call(action: str) -> tuple[str, str, bool]:
    """An action's name, what is in its brackets, and whether they were closed."""
    if not (call := _ACTION.match(action)):
        return "", "", False
    inside = action[call.end() :]
    closed = inside.count("]") > inside.count("[") or inside.rstrip().endswith("]")
    return call["name"], (inside[: inside.rindex("]")] if closed else inside).strip(), closed
