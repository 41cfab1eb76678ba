"""Reads Python source without running any of it."""

import ast
import threading
import warnings
from collections.abc import Iterator
from functools import reduce
from operator import or_
from typing import Annotated, Any, Literal

from pydantic import Field

from agents.context import UserStorage
from agents.errors import AgentError, Problem
from agents.funcs import Message
from agents.text import one_line

MAX_CHARS = 200_000
MODULES = (  # noqa: SIM905 - a list would take a screen
    "asyncio base64 binascii bisect collections colorsys copy csv dataclasses datetime decimal "
    "fnmatch functools hashlib itertools json keyword math os os.path pathlib posixpath random re "
    "stat statistics sys time tomllib typing unicodedata"
).split()

_INSTEAD_OF_MODULE = {
    "agents": "`Message` and `UserStorage` need no import here.",
    "fixieai": "`Message` and `UserStorage` need no import here.",
    "collections.abc": "Use `typing`.",
    "enum": "Use `Literal[...]` or plain strings.",
    "fractions": "Use `decimal`.",
    "heapq": "Use `sorted` or `bisect`.",
    "secrets": "Use `random`.",
    "string": "Write out the characters that you need.",
    "uuid": "Use `random`.",
    "zoneinfo": "`datetime.now()` is already in the asker's time zone.",
}
_INSTEAD_OF_FEATURE = {
    ast.Yield: "`yield`. Build a list and return it.",
    ast.YieldFrom: "`yield from`. Build a list and return it.",
    ast.Delete: "`del`. Use `.pop(key)`.",
    ast.AsyncWith: "`async with`. Use `try` and `finally`.",
    ast.TryStar: "`except*`. Use `except`.",
}
_TYPES: dict[str, Any] = {
    **{kind.__name__: kind for kind in (str, int, float, bool, list, dict, Message, UserStorage)},
    "List": list,
    "Sequence": list,
    "Dict": dict,
    "Any": Any,
    "object": Any,
}
_parsing = threading.Lock()
"""Agents are read in threads, and on Python 3.11 two parses at once can raise `SystemError`."""


def parse(code: str) -> ast.Module:
    """Raises `AgentError` for bad syntax, and for all that the sandbox is known to lack."""
    if len(code.lstrip("\n")) > MAX_CHARS:
        raise AgentError([Problem(f"The Funcs are over {MAX_CHARS:,} characters. Shorten them.")])
    try:
        with _parsing, warnings.catch_warnings(action="ignore"):  # Such as for "\d".
            module = ast.parse(code)
    except SyntaxError as error:
        raise AgentError([Problem(f"Invalid Python: {error.msg}.", error.lineno or 0)]) from None
    except (ValueError, RecursionError, MemoryError):
        problem = Problem("The Funcs hold a null character or are nested too deeply.")
        raise AgentError([problem]) from None
    problems = [
        Problem(f"The sandbox has no {lack}", getattr(node, "lineno", 0))
        for node in ast.walk(module)
        for lack in _lacks(node)
    ]
    if problems:
        raise AgentError(sorted(problems, key=lambda problem: problem.line))
    return module


def _lacks(node: ast.AST) -> Iterator[str]:
    match node:
        case ast.Import(names):
            yield from _lacking_modules([alias.name for alias in names])
        case ast.ImportFrom(module) if module != "__future__":
            yield from _lacking_modules([module or "."])
        case ast.ClassDef(bases=bases, body=body):
            if any(_name(base).endswith(("Error", "Exception")) for base in bases):
                yield "exception classes of your own. Raise `ValueError`."
            if any(isinstance(part, ast.FunctionDef) and part.decorator_list for part in body):
                yield "method decorators such as `@property`. Use a plain method."
        case _ if type(node) in _INSTEAD_OF_FEATURE:
            yield _INSTEAD_OF_FEATURE[type(node)]


def _lacking_modules(names: list[str]) -> Iterator[str]:
    otherwise = f"It has {', '.join(MODULES)}. For more, write a .py agent."
    for name in names:
        if name not in MODULES:
            yield f"module `{name}`. {_INSTEAD_OF_MODULE.get(name, otherwise)}"


def read_type(node: ast.expr) -> Any:
    """The type that an annotation names, or `AgentError`."""
    try:
        return _type(node)
    except (LookupError, TypeError, ValueError, SyntaxError, RecursionError):
        message = (
            f"A Func cannot take the type `{one_line(_name(node), 60) or '…'}`. Use str, "
            "int, float, bool, list[...], dict, Literal[...], X | None, Message or UserStorage."
        )
        raise AgentError([Problem(message, node.lineno)]) from None


def _type(node: ast.expr) -> Any:
    match node:
        case ast.Constant(None):
            return type(None)
        case ast.Constant(str(text)):
            return _type(ast.parse(text, mode="eval").body)
        case ast.BinOp(left, ast.BitOr(), right):
            return _plain(left) | _plain(right)
        case ast.Subscript(base, ast.Tuple(parts)):
            return _generic(_name(base), parts)
        case ast.Subscript(base, part):
            return _generic(_name(base), [part])
    return _TYPES[_name(node)]


def _generic(name: str, parts: list[ast.expr]) -> Any:
    match name, parts:
        case "Literal", [_, *_]:
            values = tuple(map(ast.literal_eval, parts))
            if all(isinstance(value, str | int | None) for value in values):
                return Literal[values]
        case "Annotated", [kind, ast.Constant(str(description))]:
            return Annotated[_plain(kind), Field(description=description)]
        case "Optional", [kind]:
            return _plain(kind) | None
        case "Union", _:
            return reduce(or_, map(_plain, parts))
        case ("list" | "List" | "Sequence", [_]) | ("dict" | "Dict", [_, _]):
            return _TYPES[name][tuple(map(_plain, parts))]
    raise LookupError(name)


def _plain(node: ast.expr) -> Any:
    """A type that may stand inside another."""
    kind = _type(node)
    if kind in (Message, UserStorage):
        raise LookupError(kind)
    return kind


def _name(node: ast.expr) -> str:
    match node:
        case ast.Name(name) | ast.Attribute(attr=name) | ast.Constant(str(name)):
            return name
        case ast.Subscript(base):
            return _name(base)
    return ""
