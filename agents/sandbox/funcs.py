"""Makes Funcs of the functions in untrusted source."""

import ast
import asyncio
import json
from collections.abc import Awaitable, Callable, Hashable, Iterable
from dataclasses import dataclass, replace
from inspect import Parameter, Signature
from typing import Any
from weakref import WeakValueDictionary

from pydantic import Field

from agents.clock import asker_zone
from agents.context import Context, UserStorage
from agents.errors import AgentError, Problem
from agents.funcs import Func, Message
from agents.models.base import Json
from agents.sandbox.runner import SandboxError, run_python
from agents.sandbox.source import parse, read_type

MAX_FUNCS = 100
MAX_PARAMETERS = 30

_Definition = ast.FunctionDef | ast.AsyncFunctionDef
_CONTEXT = "_threadshot_context"
_locks: WeakValueDictionary[Hashable, asyncio.Lock] = WeakValueDictionary()


def sandboxed_funcs(code: str, first_line: int = 1) -> list[Func]:
    """A Func for each public top-level function. `first_line` is where `code` is in its file."""
    code = "\n" * (first_line - 1) + code  # Every line number is now the file's.
    funcs: dict[str, Func] = {}
    problems: list[Problem] = []
    for node in parse(code).body:
        if isinstance(node, _Definition) and not node.name.startswith("_"):
            if len(funcs) == MAX_FUNCS:
                message = f"An agent may have {MAX_FUNCS} Funcs. Start helpers' names with `_`."
                raise AgentError([Problem(message, node.lineno)])
            if node.name in funcs:
                problems.append(Problem(f"Func `{node.name}` is defined twice.", node.lineno))
                continue
            try:
                funcs[node.name] = _func(code, node)
            except AgentError as error:
                problems += error.problems
    if problems:
        raise AgentError(problems)
    return list(funcs.values())


async def try_funcs(funcs: Iterable[Func]) -> list[Problem]:
    """Run the top level of sandboxed Funcs' source, to find what reading it cannot."""
    problems = []
    for code in {func.call.code for func in funcs if isinstance(func.call, _Call)}:
        try:
            await run_python(code)
        except SandboxError as error:
            problems.append(Problem(f"The Funcs fail to load. {error.reason}", error.line))
    return problems


@dataclass(frozen=True)
class _Call:
    """Makes calls take turns: a run's, so that it holds one process however many calls it makes,
    and those on one user's storage, so that none undoes another's write."""

    code: str
    func: Func

    async def __call__(self, args: Json, context: Context) -> Any:
        owner: Hashable = id(context.stack[0][1] if context.stack else context)
        if self.func.private:
            owner = (context.agent.name, context.asker.id)
        async with _locks.setdefault((asyncio.get_running_loop(), owner), asyncio.Lock()):
            return await self.func.call(args, context)


def _func(code: str, node: _Definition) -> Func:
    """The stand-in has the function's signature, so `Func.of` treats it like any other."""
    parameters = [*_parameters(node), _parameter(_CONTEXT, Context)]
    stand_in: Any = _stand_in(code, node)
    stand_in.__signature__ = Signature(parameters)
    stand_in.__annotations__ = {
        p.name: p.annotation for p in parameters if p.annotation is not p.empty
    }
    func = Func.of(stand_in, name=node.name, description=ast.get_docstring(node) or "")
    return replace(func, call=_Call(code, func))


def _stand_in(code: str, node: _Definition) -> Callable[..., Awaitable[Any]]:
    wait = "await " if isinstance(node, ast.AsyncFunctionDef) else ""

    async def call(**values: Any) -> Any:
        zone = asker_zone(values.pop(_CONTEXT).asker)
        arguments, inputs = [], {}
        storage = UserStorage()
        for name, value in values.items():
            if isinstance(value, UserStorage):
                storage = value
                arguments.append(f"{name}=_storage")
            elif isinstance(value, Message):
                inputs[name] = value.text
                arguments.append(f"{name}=Message(_arguments[{name!r}])")
            else:
                inputs[name] = value
                arguments.append(f"{name}=_arguments[{name!r}]")
        # Storage is dumped strictly: a value that JSON cannot hold must not turn into text.
        both = f"[{wait}{node.name}({', '.join(arguments)}), _json.dumps(_storage)]"
        given = {"_arguments": inputs, "_storage": dict(storage)}
        result, stored = await run_python(code, both, given, str(zone))
        storage.clear()
        storage.update(json.loads(stored))
        return result

    return call


def _parameters(node: _Definition) -> list[Parameter]:
    args = node.args
    named = [*args.args, *args.kwonlyargs]
    names = [_CONTEXT, *(arg.arg for arg in named)]
    if args.vararg or args.kwarg or args.posonlyargs or len(set(names)) < len(names):
        message = (
            f"Func `{node.name}` may only have plain named parameters, each once. "
            "If it is only a helper, start its name with `_`."
        )
        raise AgentError([Problem(message, node.lineno)])
    if len(named) > MAX_PARAMETERS:
        message = f"Func `{node.name}` has over {MAX_PARAMETERS} parameters. Take a list or a dict."
        raise AgentError([Problem(message, node.lineno)])
    defaults = [*[None] * (len(args.args) - len(args.defaults)), *args.defaults, *args.kw_defaults]
    return [
        _parameter(
            arg.arg,
            read_type(arg.annotation) if arg.annotation else Parameter.empty,
            _default(default) if default else Parameter.empty,
        )
        for arg, default in zip(named, defaults, strict=True)
    ]


def _parameter(name: str, kind: Any, default: Any = Parameter.empty) -> Parameter:
    return Parameter(name, Parameter.KEYWORD_ONLY, annotation=kind, default=default)


def _default(node: ast.expr) -> Any:
    """Only for the schema: the function applies its own defaults."""
    try:
        return json.loads(json.dumps(ast.literal_eval(node), allow_nan=False))
    except (ValueError, TypeError, RecursionError):
        return Field(default_factory=lambda: None)  # Optional, with no default shown.
