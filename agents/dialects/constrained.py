"""Code-shots for a server that takes a grammar, written just as the grammar has them."""

import json
from dataclasses import replace

from agents.agent import Agent
from agents.dialects.base import Reply, Unreadable, arguments_of, assistant, user
from agents.dialects.codeshot import CodeShot
from agents.dialects.text import argument_text, func_list, inert
from agents.grammar import NO_FUNC, read_pairs, reply_grammar, write_pairs
from agents.models.base import Completion, Features, Json, Request
from agents.prompt import Prompt
from agents.transcript import Example, Step, Transcript

FORMAT = """\
- none() For a message that needs no Func.

Reply with `Ask Func[name]:` and its arguments to use a Func, and then with `A:` to answer."""
GREETING = Transcript("Hello!", answer="Hello! How can I help?")
"""Shown to an agent whose own examples all make calls."""
WHOLE = 2
"""A CPU reads chosen examples anew for each question, so all but the best end at their call."""


class Constrained(CodeShot):
    def write(self, prompt: Prompt, features: Features) -> Request:
        agent = prompt.agent
        if not (features.grammar and agent.funcs):
            return CodeShot().write(prompt, features)
        short: list[Json] = []
        whole: list[Example] = []
        if all(turn.steps for example in agent.examples for turn in example):
            short += (
                user(self.question(GREETING.question)),
                assistant(self.answer(GREETING.answer, NO_FUNC)),
            )
        chosen = len(prompt.examples) < len(agent.examples)
        for left, example in zip(range(len(prompt.examples), 0, -1), prompt.examples, strict=True):
            first, *rest = (_respelled(turn, prompt) for turn in example)
            if chosen and left > WHOLE and len(first.steps) == 1 and not rest:
                short += user(self.question(first.question)), next(self.calls(first.steps, agent))
            else:
                whole.append([first, *rest])
        *history, turn = (_respelled(turn, prompt) for turn in (*prompt.history, prompt.turn))
        system = f"{prompt.instructions}\n\nFuncs:\n{func_list(agent)}\n{FORMAT}".strip()
        messages = self.messages(
            system, replace(prompt, examples=whole, history=history, turn=turn)
        )
        messages[1:1] = short
        return Request(messages, stop=self.stop, grammar=reply_grammar(prompt))

    def arguments(self, step: Step, agent: Agent) -> str:
        return step.text

    def answer(self, text: str, thought: str) -> str:
        return (
            NO_FUNC + super().answer(text, "")
            if thought == NO_FUNC
            else super().answer(text, thought)
        )

    def draft(self, text: str) -> str:
        return super().draft(text.removeprefix(NO_FUNC))

    def read(self, completion: Completion, agent: Agent) -> Reply:
        reply = super().read(replace(completion, text=completion.text.removeprefix(NO_FUNC)), agent)
        for step in reply.steps:
            if (func := agent.funcs.get(step.func)) and (pairs := read_pairs(step.text, func)):
                step.args = dict(pairs)
                if len(step.args) < len(pairs):
                    raise Unreadable("Give each parameter only once in a call.")
        return reply


def _respelled(turn: Transcript, prompt: Prompt) -> Transcript:
    steps = [replace(step, text=_spelling(step, turn.question, prompt)) for step in turn.steps]
    return replace(turn, steps=steps, thought=turn.thought if steps else NO_FUNC)


def _spelling(step: Step, question: str, prompt: Prompt) -> str:
    func, args = prompt.agent.funcs.get(step.func), arguments_of(step, prompt.agent)
    if func is None or args is None or func.text_parameter:
        return argument_text(step, prompt.agent)
    if (habit := prompt.habits.get(func.name)) and habit.tagger:
        in_order = sorted(args, key=lambda name: question.find(str(args[name])))
        return inert(write_pairs({name: args[name] for name in in_order if args[name]}))
    given = (name for name in func.parameters if name in args)
    return " ".join(f"{name}={json.dumps(args[name], ensure_ascii=False)}" for name in given)
