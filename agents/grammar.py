"""A GBNF grammar for a code-shot reply: an answer, or calls that the agent's Funcs can take."""

import json
import re
from collections.abc import Iterable

from agents.funcs import Func
from agents.habits import Habit, conversation
from agents.models.base import Json
from agents.prompt import Prompt
from agents.tagging import WORD
from agents.transcript import ASK_AGENT

NO_FUNC = "Ask Func[none]\n"
"""Opens an answer that needed no call, so that answering is one choice among the Funcs. Free to
follow `Q:` with `A:`, a small model does so from habit, and makes up the result."""
MOST_CALLS = 8
MOST_WORDS = 300
"""In a longer conversation, values are not held to its words."""
DEPTH = 4

_COMMON = r"""
line ::= [^\n]+
string ::= "\"" ([^"\\\x00-\x1f] | "\\" (["\\/bfnrt] | "u" [0-9a-fA-F]{4}))* "\""
integer ::= "-"? ("0" | [1-9] [0-9]{0,30})
number ::= integer ("." [0-9]{1,30})? ([eE] [-+]? [0-9]{1,3})?
boolean ::= "true" | "false"
null ::= "null"
array ::= "[" (any (", " any)*)? "]"
object ::= "{" (string ": " any (", " string ": " any)*)? "}"
any ::= string | number | boolean | null | array | object
"""
_TYPES = ("string", "integer", "number", "boolean", "null", "array", "object")
_PAIR = re.compile(r"(.+?) -> ([^\s;]+)(?:; |\Z)")


def write_pairs(args: Json) -> str:
    """Each value before its name: a small model finds a value more easily than it foresees one."""
    return "; ".join(f"{value} -> {name}" for name, value in args.items())


def read_pairs(text: str, func: Func) -> list[tuple[str, str]]:
    """The names and values that `write_pairs` wrote, or none if the text is anything else."""
    if func.text_parameter or len(text) > 2_000 or " -> " not in text:
        return []
    pairs = [(name, value) for value, name in _PAIR.findall(text)]
    same = text == "; ".join(write_pairs(dict([pair])) for pair in pairs)
    return pairs if same and all(name in func.parameters for name, _ in pairs) else []


def reply_grammar(prompt: Prompt) -> str:
    return str(_Grammar(prompt))


class _Grammar:
    def __init__(self, prompt: Prompt) -> None:
        self._prompt = prompt
        self._rules: list[str] = []
        # After a first try, a value may come from a result, or mend one that a Func refused.
        self._guided = bool(prompt.habits) and not prompt.turn.steps
        self._said = conversation([*prompt.history, prompt.turn]) if self._guided else ""
        self._span = self._spans()
        self._shown = {s.func for rounds in prompt.examples for t in rounds for s in t.steps}

    def __str__(self) -> str:
        call = self._rule(_either(map(self._call, self._prompt.agent.funcs.values())))
        turns = [turn for example in self._prompt.examples for turn in example]
        thinks = any(turn.thought or any(step.thought for step in turn.steps) for turn in turns)
        thought = r'("Thought: " line "\n")?' if thinks else ""
        # Only an agent that is shown calls side by side makes them, as small models repeat a line.
        groups = any(len({step.group for step in turn.steps}) < len(turn.steps) for turn in turns)
        more = rf'("\n" {call}){{0,{MOST_CALLS - 1}}}' if groups or not self._shown else ""
        opening = thought if self._prompt.turn.steps else _text(NO_FUNC)
        root = rf'root ::= {thought} {call} {more} | {opening} "A:" [^\x00]+'
        return "\n".join([root, *self._rules]) + _COMMON

    def _rule(self, body: str) -> str:
        self._rules.append(f"r{len(self._rules)} ::= {body}")
        return f"r{len(self._rules) - 1}"

    def _spans(self) -> str | None:
        """A rule for any run of words within one line of the conversation."""
        if not 0 < len(WORD.findall(self._said)) <= MOST_WORDS:
            return None
        starts = []
        for line in self._said.splitlines():
            rest, end = "", 0
            for word in reversed(list(WORD.finditer(line))):
                more = f" ({_text(line[word.end() : end])} {rest})?" if rest else ""
                rest, end = self._rule(_text(word[0]) + more), word.start()
                starts.append(rest)
        return self._rule(_either(starts))

    def _call(self, func: Func) -> str:
        if func.name == ASK_AGENT and func.name in self._shown:
            return r'"Ask Agent[" [A-Za-z0-9_/-]{1,80} "]: " line'
        habit = self._prompt.habits.get(func.name) or Habit(set())
        if habit.tagger:
            arguments = self._value_first(func, habit)
        elif name := func.text_parameter:
            text = self._span if name in habit.copied and self._span else "line"
            if options := func.parameters[name].get("enum"):
                text = _either(map(_text, options))
            arguments = f'(" " {text})' + ("" if func.schema.get("required") else "?")
        else:
            arguments = self._name_first(func, habit)
        return f"{_text(f'Ask Func[{func.name}]:')} {arguments}"

    def _value_first(self, func: Func, habit: Habit) -> str:
        # A follow-up may lean on what was said before, which the tagger does not read.
        opening = self._guided and not self._prompt.history and func.name in self._shown
        if opening and (likely := habit.shortlist(self._said, func)):
            written = [write_pairs(args) for args in likely]
            if not any("\n" in text for text in written):
                return _either(_text(f" {text}".rstrip()) for text in written)
        value = self._span or r"([^\n>] | [^\n>-] [>]+)+"
        pair = self._rule(f'{value} " -> " {_either(map(_text, func.parameters))}')
        pairs = f'(" " {pair} ("; " {pair}){{0,{len(func.parameters) - 1}}})'
        return pairs if func.schema.get("required") else f"{pairs}?"

    def _name_first(self, func: Func, habit: Habit) -> str:
        parts = []
        for name, schema in func.parameters.items():
            value = self._value(schema, func.schema)
            if name in habit.copied and self._span and not {'"', "\\"} & {*self._said}:
                value = rf'"\"" {self._span} "\""'
            optional = "" if name in func.schema.get("required", ()) else "?"
            parts.append(f"({_text(f' {name}=')} {value}){optional}")
        return " ".join(parts)

    def _value(self, schema: Json | bool | None, root: Json, depth: int = DEPTH) -> str:
        """JSON of the schema's type. Bounds and patterns are left to the Func's own check."""

        def inner(part: Json | None) -> str:
            return self._rule(self._value(part, root, depth - 1))

        match schema if depth else None:
            case {"$ref": str(path)}:
                return inner(root.get("$defs", {}).get(path.rpartition("/")[2]))
            case {"const": only}:
                return _text(json.dumps(only, ensure_ascii=False))
            case {"enum": [_, *_] as options}:
                return _either(_text(json.dumps(one, ensure_ascii=False)) for one in options)
            case {"anyOf": [_, *_] as kinds} | {"oneOf": [_, *_] as kinds}:
                return _either(map(inner, kinds))
            case {"type": "array", "items": dict(items)}:
                item = inner(items)
                return f'"[" ({item} (", " {item})*)? "]"'
            case {"type": str(kind)} if kind in _TYPES:
                return kind
        return "any"


def _either(options: Iterable[str]) -> str:
    return f"({' | '.join(options)})"


def _text(text: str) -> str:
    escaped = re.sub(r'["\\\x00-\x1f]', lambda found: f"\\x{ord(found[0]):02x}", text)
    return f'"{escaped}"'
