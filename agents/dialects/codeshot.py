"""`Q:`, `Ask Func[name]: …`, `Func[name] says: …`, `A:`."""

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
from agents.transcript import ASK_AGENT, Step

FORMAT = """\
To use a Func, reply with `Ask Func[name]: parameter=value …` and wait for `Func[name] says:`. \
Never write that line yourself. To answer, reply with `A:` and the answer."""

_MARKER = re.compile(
    r"^[ \t]*(?:"
    r"(?i:Ask (?P<asked>Func|Agent) ?\[(?P<name>[^\]\n]{1,100})\]:?)"
    r"|(?i:(?:Func|Agent) ?\[(?P<says>[^\]\n]{1,100})\] says:)"
    r"|(?P<label>Thought|A):)",
    re.MULTILINE,
)
_STARTS = ("ask func", "ask agent", "func[", "agent[", "thought")


class CodeShot(Dialect):
    stop = ("\nFunc[", "\nAgent[")

    def write(self, prompt: Prompt, features: Features) -> Request:
        system = prompt.instructions
        if prompt.agent.funcs:
            system += f"\n\nFuncs:\n{func_list(prompt.agent)}\n\n{FORMAT}"
        return Request(self.messages(system.strip(), prompt), stop=self.stop)

    def question(self, text: str) -> str:
        return f"Q: {inert(text)}"

    def calls(self, steps: list[Step], agent: Agent) -> Iterator[Json]:
        asks, results = [], []
        for step in steps:
            match step.args:
                case {"agent": name, "question": question} if step.func == ASK_AGENT:
                    callee, text = f"Agent[{name}]", inert(question)
                case _:
                    callee, text = f"Func[{step.func}]", self.arguments(step, agent)
            asks.append(f"{thought_line(step.thought)}Ask {callee}: {text}".rstrip())
            results.append(f"{callee} says: {inert(step.result or '')}")
        yield assistant("\n".join(asks))
        yield user("\n".join(results))

    def arguments(self, step: Step, agent: Agent) -> str:
        return argument_text(step, agent)

    def answer(self, text: str, thought: str) -> str:
        return f"{thought_line(thought)}A: {inert(text)}"

    def read(self, completion: Completion, agent: Agent) -> Reply:
        reply = parse(completion.text)
        if reply.thought and not reply.answer and not reply.steps:
            raise Unreadable(FORMAT)
        return reply

    def draft(self, text: str) -> str:
        return parse(without_partial_marker(text, _STARTS)).answer


def parse(text: str) -> Reply:
    steps: list[Step] = []
    prose = thought = ""
    answer: str | None = None
    for marker, body in sections(text, _MARKER):
        if marker is None:
            prose = body.strip()
        elif answer is not None and not marker["says"]:
            answer += marker[0] + body  # An answer may quote a call, or hold a line with "A:".
        elif marker["asked"]:
            steps.append(_step(marker, body.strip(), thought or prose))
            prose = thought = ""
        elif marker["says"]:
            # Only the loop makes results. One with no call before it stands for a bare call.
            if not steps and answer is None:
                steps.append(Step(marker["says"], thought=thought))
            break
        elif marker["label"] == "Thought":
            thought = f"{thought}\n{body.strip()}".strip()
        elif steps:
            break  # An answer written before the results came is a guess.
        else:
            answer = f"{prose}\n{marker[0]}{body}" if prose.startswith("Q:") else body
    if steps:
        return Reply(steps)
    return Reply(answer=(prose if answer is None else answer).strip(), thought=thought)


def _step(marker: re.Match[str], text: str, thought: str) -> Step:
    name, thought = marker["name"].strip(), thought.strip()
    if marker["asked"].casefold() == "agent":
        args = {"agent": name, "question": text}
        return Step(ASK_AGENT, args, thought=thought, text=f"{name}: {text}")
    return Step(name, thought=thought, text=text)
