"""What many examples show about a Func's arguments: which are copied from the conversation."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from agents.agent import Agent
from agents.funcs import Func
from agents.models.base import Json
from agents.tagging import WORD, Tagger, locate
from agents.transcript import ASK_AGENT, Transcript

MANY = 10
NEARLY_ALL = 0.98
"""Among hundreds of examples, a few hold a slip."""
MOST_TAGGED = 1_000
MOST_WORDS = 60
"""In a question for the tagger."""
SURE_ENOUGH = 0.03
SHORTLIST = 12


@dataclass
class Habit:
    copied: set[str]
    """The parameters whose values are words of the conversation."""
    tagger: Tagger | None = None
    """Only for a Func that takes nothing else."""
    familiar: set[str] = field(default_factory=set)
    """The words of the examples, if there is a parameter that none of them shows."""

    def shortlist(self, question: str, func: Func) -> list[Json]:
        """The likely arguments for a question: the less sure the tagger, the more. May be none."""
        if not self.tagger or len(WORD.findall(question)) > MOST_WORDS:
            return []
        required = set(func.schema.get("required", ()))
        readings = [one for one in self.tagger.readings(question) if required <= one[1].keys()]
        if not readings or (best := readings[0][0]) < SURE_ENOUGH:
            return []
        unused = _words(question) - _words(" ".join(readings[0][1].values()))
        if self.familiar and not unused <= self.familiar:
            return []  # A new word may be for the parameter that the tagger never met.
        return [args for chance, args in readings[:SHORTLIST] if chance >= best**2 / 2]


@dataclass
class _Call:
    args: Json
    said: str
    """The conversation up to the call."""
    alone: bool
    """Whether it is the one call for an opening question."""

    def copies(self, name: str) -> bool:
        return isinstance(value := self.args[name], str) and any(locate(value, self.said))


def learn_habits(agent: Agent) -> dict[str, Habit]:
    calls = defaultdict(list)
    for name, call in _first_calls(agent):
        calls[name].append(call)
    return {
        name: _habit(func, calls[name])
        for name, func in agent.funcs.items()
        if len(calls[name]) >= MANY and name != ASK_AGENT
    }


def conversation(turns: list[Transcript]) -> str:
    """What a value in the last turn's first call can be copied from."""
    lines = []
    for turn in turns[:-1]:
        lines += [turn.question, *(step.result or "" for step in turn.steps), turn.answer]
    return "\n".join([*lines, turns[-1].question])


def _first_calls(agent: Agent) -> Iterator[tuple[str, _Call]]:
    """Later calls may take their values from results."""
    for example in agent.examples:
        for count, turn in enumerate(example, 1):
            first = [step for step in turn.steps if step.group == turn.steps[0].group]
            for step in first:
                if step.args is not None:
                    alone = count == len(first) == 1
                    yield step.func, _Call(step.args, conversation(example[:count]), alone)


def _habit(func: Func, calls: list[_Call]) -> Habit:
    texts = {name for name, schema in func.parameters.items() if _is_text(schema)}
    whole = [call for call in calls if all(map(call.copies, call.args))]
    tagged = [(call.said, call.args) for call in whole if call.alone][-MOST_TAGGED:]
    shown = {name for _, args in tagged for name in args}
    only_copies = texts == func.parameters.keys() and len(whole) >= NEARLY_ALL * len(calls)
    if only_copies and len(shown) > 1 and len(tagged) >= MANY:
        familiar = set() if shown == texts else _words(" ".join(said for said, _ in tagged))
        return Habit(texts, Tagger(tagged), familiar)
    uses = {name: [call.copies(name) for call in calls if name in call.args] for name in texts}
    return Habit({name for name, copies in uses.items() if len(copies) >= MANY and all(copies)})


def _is_text(schema: Json) -> bool:
    kinds = [kind for kind in schema.get("anyOf", [schema]) if kind.get("type") != "null"]
    return all(kind.get("type") == "string" and not {"enum", "format"} & {*kind} for kind in kinds)


def _words(text: str) -> set[str]:
    return {word for word in WORD.findall(text.casefold()) if word.isalnum()}
