"""Examples as text, in code-shot or ReAct form, and back."""

import re
from collections import defaultdict, deque
from collections.abc import Iterator, Mapping
from functools import reduce
from itertools import groupby

from agents.arguments import write_arguments
from agents.authoring.blocks import AS_TEXT, Block, is_special, read_blocks
from agents.authoring.markers import escape, fence_after, read_fence, split_lines
from agents.errors import Problem
from agents.funcs import Func
from agents.text import one_line
from agents.transcript import ASK_AGENT, Example, Step, Transcript

MAX_EXAMPLES = 10_000


def parse_examples(
    text: str, first_line: int = 1, *, lenient: bool = False
) -> tuple[list[Example], list[Problem]]:
    """The examples in a text, and all that is wrong with them. Arguments stay unread.

    `lenient` is for Python agents: what Fixie accepted gives warnings at worst.
    """
    reader = _Reader(text, first_line, exact=False)
    if lenient and reader.problems:
        fixie = _Reader(text, first_line, exact=True)
        if all(problem.warning for problem in fixie.problems):
            reader = fixie
    return reader.examples, sorted(reader.problems, key=lambda problem: problem.line)


class _Reader:
    """Puts blocks together into rounds, and rounds into examples."""

    def __init__(self, text: str, first_line: int, exact: bool) -> None:
        self.exact = exact
        self.examples: list[Example] = []
        self.problems: list[Problem] = []
        self.round: Transcript | None = None
        """The round that has a question and no answer yet."""
        self.thoughts: list[str] = []
        self.calls: defaultdict[str, deque[Step]] = defaultdict(deque)
        """The calls that have no result yet, by name."""
        for block in read_blocks(text, first_line, self.problems, exact):
            self.take(block)
            if len(self.examples) > MAX_EXAMPLES:
                self.fault(f"An agent may have at most {MAX_EXAMPLES:,} examples.", block.line)
                return
        self.end_round()

    def take(self, block: Block) -> None:
        kind = block.marker.kind
        if kind == "question":
            self.question(block)
        elif not self.round:
            self.stray(block)
        elif kind == "thought":
            self.thoughts.append(block.text)
        elif kind in ("call", "action"):
            self.calls[_key(block)].append(self.add_step(self.round, block, self.value(block)))
        elif kind in ("result", "observation"):
            self.result(self.round, block)
        else:
            self.round.answer = self.value(block)
            self.round.thought = self.take_thought()
            self.round.outcome = "answered"
            self.end_round()

    def question(self, block: Block) -> None:
        self.end_round()
        if block.stands_apart or not self.examples:
            self.examples.append([])
        self.round = Transcript(block.text, line=block.line)
        self.examples[-1].append(self.round)
        if not self.round.question:
            self.fault("This question is empty. Write it after `Q:`.", block.line)

    def stray(self, block: Block) -> None:
        kind = block.marker.kind
        if not self.examples:
            self.fault("An example starts with a question. Put a `Q:` line first.", block.line)
        elif kind == "thought" and self.exact:  # To Fixie, a thought was only text.
            self.examples[-1][-1].answer += f"\nThought: {block.text}"
        elif kind != "observation" or block.text:  # Polyfire follows Finish with an empty one.
            message = f"This {kind} comes after the answer. Is a `Q:` line missing? {AS_TEXT}"
            self.fault(message, block.line)

    def add_step(self, round: Transcript, block: Block, text: str) -> Step:
        group = round.steps[-1].group + (not self.calls) if round.steps else 0
        step = Step(block.marker.name, text=text, status="done", group=group, line=block.line)
        step.thought = self.take_thought()
        if block.marker.is_agent:
            step.func, step.args = ASK_AGENT, {"agent": block.marker.name, "question": text}
        round.steps.append(step)
        return step

    def result(self, round: Transcript, block: Block) -> None:
        key = _key(block) if block.marker.name else next(iter(self.calls), "")
        if key in self.calls:
            self.calls[key].popleft().result = block.text
            if not self.calls[key]:
                del self.calls[key]
        elif block.marker.name:  # With no call line, it stands for a call with no arguments.
            self.add_step(round, block, "").result = block.text
        else:
            self.fault(f"This observation has no `Action: Name[…]` above it. {AS_TEXT}", block.line)

    def value(self, block: Block) -> str:
        text = block.text
        if block.marker.kind not in ("action", "finish"):
            return text
        if not text.endswith("]"):
            self.fault("End this with `]`, and put nothing after it.", block.line)
        return text[1:].removesuffix("]").strip()

    def take_thought(self) -> str:
        thought, self.thoughts = "\n".join(self.thoughts), []
        return thought

    def end_round(self) -> None:
        for step in (step for steps in self.calls.values() for step in steps):
            step.result = ""
            callee = _callee(step)
            self.fault(
                f"This call has no result. Add a line `{callee} says: …` after it.",
                step.line,
                warning=self.exact
                and not re.fullmatch(r"\w+\[\w+\]", callee),  # Fixie's blind spot.
            )
        if self.round and not self.round.outcome:
            shown = one_line(self.round.question, 40)
            self.fault(f"`{shown}` has no answer. Add an `A:` line.", self.round.line)
        self.round, self.thoughts = None, []
        self.calls.clear()

    def fault(self, message: str, line: int, warning: bool = False) -> None:
        self.problems.append(Problem(message, line, warning=warning))


def _key(block: Block) -> str:
    return f"{block.marker.is_agent} {block.marker.name.casefold()}"


def write_example(example: Example, funcs: Mapping[str, Func]) -> str:
    """A stanza that reads back the same, but for line endings, no-break spaces and outer space."""
    return "\n".join(block for round in example for block in _write_round(round, funcs))


def _write_round(round: Transcript, funcs: Mapping[str, Func]) -> Iterator[str]:
    yield _write_block("Q:", round.question if round.question.strip() else "(no text)")
    for _, group in groupby(round.steps, lambda step: step.group):
        steps = list(group)
        for step in steps:
            if step.thought:
                yield _write_block("Thought:", step.thought)
            if step.args is None:
                text = step.text
            elif _asks_agent(step):
                text = step.args["question"]
            else:
                text = write_arguments(step.args, funcs.get(step.func))
            yield _write_block(f"Ask {_callee(step)}:", text)
        for step in steps:
            yield _write_block(f"{_callee(step)} says:", step.result or "")
    if round.thought:
        yield _write_block("Thought:", round.thought)
    yield _write_block("A:", round.answer)


def _asks_agent(step: Step) -> bool:
    types = {name: type(value) for name, value in (step.args or {}).items()}
    return step.func == ASK_AGENT and types == {"agent": str, "question": str}


def _callee(step: Step) -> str:
    target, name = "Func", step.func
    if step.args and _asks_agent(step):
        target, name = "Agent", step.args["agent"]
    name = one_line(re.sub(r"[\[\]]", " ", name), 100)  # A model may have made the name up.
    return f"{target}[{name or '?'}]"


def _write_block(marker: str, text: str) -> str:
    first, *rest = split_lines(f"\n{text.rstrip()}")[1:]
    if first[:1].isspace() or read_fence(first):
        first, rest = "", [first, *rest]
    # Fences that pair up are safe, and far easier to read without backslashes.
    paired = not reduce(lambda fence, line: fence_after(line, fence), rest, "")
    lines = (line if paired and read_fence(line) else escape(line, is_special) for line in rest)
    return "\n".join((f"{marker} {first}" if first else marker, *lines))
