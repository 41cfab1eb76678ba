"""A call's arguments as text, the way that authors and models write them."""

import ast
import json
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from agents.errors import FuncError
from agents.funcs import Func
from agents.models.base import Json
from agents.text import did_you_mean, one_line
from agents.transcript import Step

_NAME = re.compile(r"(?<![^\s,])([^\W\d][\w.-]{0,63})[^\S\n]{0,3}=(?!=)[^\S\n]*+")
_LABEL = re.compile(r"(?<![^\s,])([^\W\d][\w.-]{0,63}):\s++")
_STRING = re.compile(
    r""""(?:\\.|[^"\\])*+"|'(?:\\.|[^'\\]|'(?=\w))*+'|[“„][^“”"]*+[”“"]|‘(?:[^‘’]|’(?=\w))*+’""",
    re.DOTALL,
)
_BRACKET = re.compile(r""""(?:\\.|[^"\\])*+"?|[\[\]{}]""", re.DOTALL)
_WORD = re.compile(r"[^\s,]*")
_GAP = re.compile(r"[\s,]*")
_FRAGILE = re.compile(r"[\x00-\x08\n-\x1f\x85\xa0\u2028\u2029]")
"""What breaks a line, or does not survive in an example."""
_STRAIGHT = str.maketrans("“”„‘’\xa0", '"""\'\' ')
_WORDS = {"true": True, "yes": True, "false": False, "no": False, "null": None, "none": None}
_TYPES = {
    bool: "boolean",
    int: "integer",
    float: "number",
    list: "array",
    dict: "object",
    type(None): "null",
}


def step_arguments(step: Step, funcs: Mapping[str, Func]) -> Json:
    """A step's arguments, read from its text on first use."""
    if step.args is None:
        if step.func not in funcs:
            raise FuncError(f"There is no Func `{step.func}`.{did_you_mean(step.func, funcs)}")
        step.args = read_arguments(step.text, funcs[step.func])
    return step.args


def read_arguments(text: str, func: Func) -> Json:
    """Read `name=value` pairs, a JSON object or values in order. `func.check` comes after."""
    text = text.strip()
    name = func.text_parameter
    if text in ("", "-") and name not in func.schema.get("required", ()):
        return {}
    if name:
        return {name: _whole_text(text, name, as_json=not func.takes_message)}
    return _read(text, func.schema)


def write_arguments(args: Json, func: Func | None) -> str:
    """The plainest single line that `read_arguments` reads back as `args`."""
    schema = func.schema if func else {"properties": {name: {} for name in args}}
    whole = args.get(func.text_parameter or "") if func else None
    forms = [whole] if isinstance(whole, str) else []
    forms.append(" ".join(f"{k}={_write_value(k, v, schema)}" for k, v in args.items()))
    for form in forms:
        with suppress(FuncError):
            read = read_arguments(form, func) if func else _read(form, schema)
            if not _FRAGILE.search(form) and _dump(read) == _dump(args):
                return form
    return _dump(args)


def _write_value(name: str, value: Any, schema: Json) -> str:
    if isinstance(value, str) and value and value.isprintable():
        with suppress(FuncError):
            if _read(f"{name}={value}", schema) == {name: value} and value[0] not in "\"'“„‘[{":
                return value
    return _dump(value)


def _dump(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False, default=str)
    return _FRAGILE.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def _whole_text(text: str, name: str, as_json: bool) -> str:
    if (pair := _NAME.match(text)) and pair[1] == name:
        value = text[pair.end() :]
        return _unquote(value) if _STRING.fullmatch(value) else value
    if as_json and text.startswith("{"):
        with suppress(ValueError):
            given = _literal(text)
            if isinstance(given, dict) and list(given) == [name]:
                return given[name] if isinstance(given[name], str) else _dump(given[name])
    return text


def _read(text: str, schema: Json) -> Json:
    parameters: dict[str, Json] = schema.get("properties", {})
    if text.startswith("{") and text.endswith("}"):
        with suppress(ValueError):
            if isinstance(given := _literal(text), dict):
                return given
    if parameters and text.startswith("{") and _end_of_value(text, 0) in (None, len(text)):
        raise FuncError(f"The arguments are not a valid JSON object. {_usage(parameters)}")

    if text.startswith("(") and text.endswith(")") and _NAME.match(text[1:]):
        text = text[1:-1]
    if "properties" not in schema:  # Such as a tool that only its server can describe.
        if not _NAME.match(text):
            raise FuncError("Write name=value for each argument.")
        parameters = {name: {} for name in _NAME.findall(text)}
    folded = {name.casefold(): name for name in parameters}
    if (label := _LABEL.match(text)) and label[1].casefold() in folded:  # `name: value`
        names, written, position = _LABEL, {}, 0
    else:
        values, position = _values_in_order(text, len(parameters))
        names, written = _NAME, dict(zip(parameters, values, strict=False))
    while pair := names.match(text, position):
        name = pair[1] if pair[1] in parameters else folded.get(pair[1].casefold())
        if name is None:
            hint = did_you_mean(pair[1], parameters)
            raise FuncError(f"There is no parameter `{pair[1]}`.{hint} {_usage(parameters)}")
        if name in written:
            raise FuncError(f"`{name}` is given twice. {_usage(parameters)}")
        following = names.search(text, _end_of_value(text, pair.end()) or pair.end())
        position = following.start() if following else len(text)
        written[name] = text[pair.end() : position].rstrip().removesuffix(",").rstrip()
    return {name: _convert(value, parameters[name], schema) for name, value in written.items()}


class _Span(NamedTuple):
    start: int
    end: int


def _values_in_order(text: str, most: int) -> tuple[list[str], int]:
    """The values before the first `name=`, and where that starts. Commas outrank spaces."""
    words: list[_Span] = []
    phrases: list[_Span] = []
    position, after_comma, closes = 0, True, True
    while position < len(text) and not _NAME.match(text, position):
        end = _end_of_value(text, position) if closes else None
        if end is None:
            # After one opener that never closes, looking again would take quadratic time.
            closes = closes and text[position] not in "\"'[{"
            end = _skip(_WORD, text, position)
        words.append(_Span(position, end))
        phrases.append(_Span(position if after_comma else phrases.pop().start, end))
        position = _skip(_GAP, text, end)
        after_comma = "," in text[end:position]
    if most <= 1:  # A Func without parameters ignores what is said to it, as Fixie's did.
        return [text[: words[-1].end]] if words else [], position
    spans = phrases if len(phrases) > 1 else words
    if len(spans) > most:
        raise FuncError(
            f"`{one_line(text, 60)}` holds {len(spans)} values, but there are {most} parameters."
            " Write name=value for each."
        )
    return [text[start:end] for start, end in spans], position


def _skip(pattern: re.Pattern[str], text: str, position: int) -> int:
    found = pattern.match(text, position)
    return found.end() if found else position


def _end_of_value(text: str, start: int) -> int | None:
    """Where the quoted or bracketed value at `start` ends, if there is one."""
    if quoted := _STRING.match(text, start):
        return quoted.end()
    if text.startswith(("[", "{"), start):
        depth = 0
        for token in _BRACKET.finditer(text, start):
            depth += (token[0] in "[{") - (token[0] in "]}")
            if not depth:
                return token.end()
    return None


def _convert(text: str, schema: Json, root: Json, split: bool = True) -> Any:
    """The value that `text` spells, by its type. What does not fit stays text, for `check`."""
    options = _options(schema, root)
    types = {kind for option in options for kind in _listed(option.get("type", []))}
    if "number" in types:
        types.add("integer")
    if quoted := _STRING.fullmatch(text):
        text = _unquote(text)
        if not types or "string" in types:
            return text
    if types == {"string"}:
        return text
    with suppress(ValueError):
        value = _literal(text, loose=bool(types) and "string" not in types)
        kind = _TYPES.get(type(value))
        if kind and (not types or kind in types):
            return value
    if split and "array" in types and "string" not in types:
        items: Json = next((o["items"] for o in options if "items" in o), {})
        inside = text[1:-1] if text.startswith("[") and text.endswith("]") else text
        parts = [text] if quoted else [part.strip() for part in inside.split(",")]
        return [_convert(part, items, root, split=False) for part in parts if part]
    return text


def _options(schema: Any, root: Json, depth: int = 4) -> list[Json]:
    """The plain schemas that a value may match, with unions and references opened."""
    if not isinstance(schema, dict) or not depth:
        return []
    if "$ref" in schema:
        members = [root.get("$defs", {}).get(schema["$ref"].rpartition("/")[2])]
    else:
        members = schema.get("anyOf") or schema.get("oneOf") or []
    return [o for member in members for o in _options(member, root, depth - 1)] or [schema]


def _listed(kind: str | list[str]) -> list[str]:
    return [kind] if isinstance(kind, str) else kind


def _literal(text: str, loose: bool = False) -> Any:
    """JSON, also with Python's or a word processor's quotes, or else `ValueError`.

    `loose` adds spellings such as `yes` and `007`, for a value that cannot be text.
    """
    if loose and text.lower() in _WORDS:
        return _WORDS[text.lower()]
    if loose and re.fullmatch(r"[+-]?[0-9]+", text):
        return int(text)
    for spelling in dict.fromkeys((text, text.translate(_STRAIGHT))):
        with suppress(ValueError, RecursionError):
            return json.loads(spelling, strict=False, parse_constant=int)  # int refuses NaN.
        if text.startswith(("[", "{")) and len(text) < 10_000 and "\\" not in text:
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                return json.loads(json.dumps(ast.literal_eval(spelling), allow_nan=False))
    raise ValueError(text)


def _unquote(text: str) -> str:
    if text.startswith('"'):
        with suppress(ValueError):
            return str(json.loads(text, strict=False))
    return text[1:-1].replace("\\" + text[0], text[0])


def _usage(parameters: Json) -> str:
    if not parameters:
        return "This Func takes no arguments."
    pairs = " ".join(f"{name}=…" for name in parameters)
    return f"Write `{pairs}`, with quotes around a value that holds `=`."
