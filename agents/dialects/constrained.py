"""Code-shots for a server that takes a grammar, written just as the grammar has them."""

import json
from collections.abc import Iterator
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
WITH_TAGGER = 4
"""How many chosen examples are enough where a tagger has read them all."""


class Constrained(CodeShot):
    def write(self, prompt: Prompt, features: Features) -> Request:
        if not (features.grammar and prompt.agent.funcs):
            return CodeShot().write(prompt, features)
        short, whole = _economized(prompt)
        *history, turn = (_respelled(turn, prompt) for turn in (*prompt.history, prompt.turn))
        examples = [[_respelled(turn, prompt) for turn in example] for example in whole]
        shown = replace(prompt, examples=examples, history=history, turn=turn)
        system = f"{prompt.instructions}\n\nFuncs:\n{func_list(prompt.agent)}\n{FORMAT}".strip()
        first, *rest = self.messages(system, shown)
        messages = [first, *self._openings(short, prompt), *rest]
        return Request(messages, stop=self.stop, grammar=reply_grammar(prompt))

    def _openings(self, examples: list[Example], prompt: Prompt) -> Iterator[Json]:
        """Each example up to its call, after a greeting if the agent shows no plain answer."""
        agent = prompt.agent
        if agent.answer_type is None and all(t.steps for one in agent.examples for t in one):
            yield user(self.question("Hello!"))
            yield assistant(self.answer("Hello! How can I help?", NO_FUNC))
        for [turn] in examples:
            yield user(self.question(turn.question))
            yield next(self.calls(_respelled(turn, prompt).steps, agent))

    def arguments(self, step: Step, agent: Agent) -> str:
        return step.text

    def answer(self, text: str, thought: str) -> str:
        if thought == NO_FUNC:
            return NO_FUNC + super().answer(text, "")
        return super().answer(text, thought)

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


def _economized(prompt: Prompt) -> tuple[list[Example], list[Example]]:
    """The examples to end at their call, and those to show whole.

    A CPU reads chosen examples anew for each question, which is most of its time.
    """
    if len(prompt.examples) in (0, len(prompt.agent.examples)):
        return [], list(prompt.examples)
    *others, best = prompt.examples
    habits = (prompt.habits.get(step.func) for step in best[0].steps)
    if any(habit and habit.tagger for habit in habits):
        others = others[1 - WITH_TAGGER :]
    short = [one for one in others if len(one) == len(one[0].steps) == 1]
    return short, [*(one for one in others if one not in short), best]


def _respelled(turn: Transcript, prompt: Prompt) -> Transcript:
    """A copy to show, in which `NO_FUNC` stands for the thought of an answer with no call."""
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
