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
    r"^[ \t]*(?:(?P<label>Thought|Action|Observation)(?: ?\d+)?:|(?=Finish\[))", re.MULTILINE
)
_ACTION = re.compile(r"\s*(?P<name>[\w./-]+) ?\[")
_STARTS = ("thought", "action", "observation", "finish")


class ReAct(Dialect):
    def write(self, prompt: Prompt, features: Features) -> Request:
        actions = f"{func_list(prompt.agent)}\n- Finish(answer) Gives the answer.".strip()
        system = f"{prompt.instructions}\n\nActions:\n{actions}\n\n{FORMAT}"
        return Request(self.messages(system.strip(), prompt), stop=("\nObservation",))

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
        thought, name, text = _parse(completion.text)
        if name.casefold() == "finish":
            return Reply(answer=text, thought=thought)
        if not name:
            raise Unreadable(FORMAT)
        names = {known.casefold(): known for known in agent.funcs}
        return Reply([Step(names.get(name.casefold(), name), thought=thought, text=text)])

    def draft(self, text: str) -> str:
        _, name, answer = _parse(without_partial_marker(text, _STARTS))
        return answer if name.casefold() == "finish" else ""


def _parse(text: str) -> tuple[str, str, str]:
    """The thought, the action's name and what is in its brackets. No name means no action."""
    prose, thoughts, action = "", [], None
    for marker, body in sections(text, _MARKER):
        if marker is None:
            prose = body.strip()
        elif action is not None:
            if action.count("[") <= action.count("]"):
                break
            action += marker[0] + body  # Still inside the brackets.
        elif marker["label"] == "Thought":
            thoughts.append(body.strip())
        elif marker["label"] == "Observation":
            return "", "", ""
        else:
            action = body
    if action is None and not thoughts:
        return "", "Finish", prose
    thought = "\n".join(filter(None, (prose, *thoughts)))
    if not (call := _ACTION.match(action or "")):
        return thought, "", ""
    inside = call.string[call.end() :]
    if inside.count("]") > inside.count("[") or inside.rstrip().endswith("]"):
        inside = inside[: inside.rindex("]")]
    return thought, call["name"], inside.strip()
