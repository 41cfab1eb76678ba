"""A Func: a typed function that a model may call."""

from __future__ import annotations

import asyncio
import inspect
import threading
import typing
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from contextlib import AsyncExitStack
from contextvars import copy_context
from dataclasses import dataclass, field
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model

from agents.context import Context, UserStorage
from agents.errors import AgentError, FuncError, Problem, explain
from agents.models.base import Json
from agents.transcript import Approver


@dataclass
class Message:
    """The text of a call, whole. A Func may also return one."""

    text: str
    embeds: dict[str, Any] = field(default_factory=dict)

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True, slots=True)
class File:
    """One that a Func returns is posted with the answer."""

    name: str
    content: bytes


@dataclass
class Func:
    name: str
    description: str
    schema: Json
    """The JSON Schema of the arguments, an object whose properties are in the Func's order."""
    call: Callable[[Json, Context], Awaitable[Any]]
    check: Callable[[Json], Json] = dict
    """Returns the arguments converted to their types, or raises `FuncError`."""
    approval: Approver | None = None
    """Who must agree before it runs."""
    repeatable: bool = False
    """Whether running it twice does no harm, so that a call cut short by a crash is made again."""
    private: bool = False
    cancellable: bool = True
    long_running: bool = False
    """Whether only the run's time limit holds, as for a Func that asks a model."""
    takes_message: bool = False
    """Whether it parses a call's text itself, and so gets JSON-like text untouched."""

    @property
    def parameters(self) -> dict[str, Json]:
        return self.schema.get("properties", {})  # type: ignore[no-any-return]

    @property
    def text_parameter(self) -> str | None:
        """The name of the only parameter, if it is text and so takes a call's text whole."""
        match list(self.parameters.items()):
            case [(name, {"type": "string"})]:
                return name
        return None

    @property
    def signature(self) -> str:
        """Such as `roll(sides: integer, count?: integer)`."""
        required = self.schema.get("required", ())
        parameters = (
            f"{name}{'' if name in required else '?'}: {_type_name(schema)}"
            for name, schema in self.parameters.items()
        )
        return f"{self.name}({', '.join(parameters)})"

    @classmethod
    def of(
        cls,
        function: Callable[..., Any],
        *,
        name: str | None = None,
        description: str | None = None,
        approval: Approver | bool | None = None,
        repeatable: bool = False,
        private: bool = False,
        long_running: bool = False,
    ) -> Func:
        """Make a Func from a function's signature and docstring.

        Parameters of type `Context` or `UserStorage` are supplied, out of the model's reach.
        """
        name = name or function.__name__
        types = _parameter_types(function, name)
        defaults = inspect.signature(function).parameters
        schema, check = typed_arguments(
            {
                key: (str if kind is Message else kind, defaults[key].default)
                for key, kind in types.items()
                if not _is_supplied(kind)
            }
        )
        is_async = inspect.iscoroutinefunction(function)

        async def call(args: Json, context: Context) -> Any:
            async with AsyncExitStack() as stack:
                values = dict(args)
                for key, kind in types.items():
                    if kind is UserStorage:
                        opened = context.store.open(context.agent.name, context.asker.id)
                        values[key] = await stack.enter_async_context(opened)
                    elif _is_supplied(kind):
                        values[key] = context
                    elif kind is Message and key in values:
                        values[key] = Message(values[key])
                result = function(**values) if is_async else await _in_thread(function, values)
                return await result if inspect.isawaitable(result) else result

        return cls(
            name,
            (inspect.getdoc(function) or "") if description is None else description,
            schema,
            call,
            check,
            approval="asker" if approval is True else approval or None,
            repeatable=repeatable,
            private=private or UserStorage in types.values(),
            cancellable=is_async,
            long_running=long_running,
            takes_message=Message in types.values(),
        )


def typed_arguments(parameters: dict[str, tuple[Any, Any]]) -> tuple[Json, Callable[[Json], Json]]:
    """A Func's `schema` and `check`, from each parameter's type and default.

    A default of `inspect.Parameter.empty` makes the parameter required.
    """
    # Aliases let a parameter be called `json` or `_id`, which a pydantic field cannot.
    names = {f"field{index}": name for index, name in enumerate(parameters)}
    fields: dict[str, Any] = {}
    for key, name in names.items():
        kind, default = parameters[name]
        required = default is inspect.Parameter.empty
        fields[key] = (typing.Annotated[kind, Field(alias=name)], ... if required else default)
    config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)
    model: type[BaseModel] = create_model("Arguments", __config__=config, **fields)

    def check(args: Json) -> Json:
        try:
            checked = model.model_validate(args)
        except ValidationError as error:
            raise FuncError(explain(error)) from None
        except Exception as error:  # pydantic passes on whatever else a validator raises.
            raise FuncError(f"{type(error).__name__}: {error}") from error
        return {name: getattr(checked, key) for key, name in names.items() if name in args}

    schema = model.model_json_schema()
    for part in (schema, *schema["properties"].values()):
        part.pop("title", None)  # Titles repeat the names, and cost tokens on every request.
    del schema["additionalProperties"]
    return schema, check


def _is_supplied(kind: Any) -> bool:
    return kind is UserStorage or (inspect.isclass(kind) and issubclass(kind, Context))


def _type_name(schema: Json) -> str:
    match schema:
        case {"enum": values}:
            return "|".join(map(str, values))
        case {"anyOf": kinds}:
            return "|".join(_type_name(kind) for kind in kinds if kind.get("type") != "null")
        case {"type": "array", "items": dict(items)}:
            return f"list of {_type_name(items)}"
    return str(schema.get("type", "object" if "$ref" in schema else "any"))


def _parameter_types(function: Callable[..., Any], name: str) -> dict[str, Any]:
    hints = typing.get_type_hints(function, include_extras=True)
    parameters = inspect.signature(function).parameters.values()
    if any(p.kind not in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY) for p in parameters):
        raise AgentError([Problem(f"Func `{name}` may only have plain named parameters.")])
    # Fixie's Funcs go by name: `user_storage`, and one more parameter that takes the message.
    types = {
        p.name: hints.get(p.name, UserStorage if p.name == "user_storage" else Any)
        for p in parameters
    }
    match [key for key, kind in types.items() if not _is_supplied(kind)]:
        case [only] if only not in hints:
            types[only] = Message
    return types


async def _in_thread(function: Callable[..., Any], values: Json) -> Any:
    """Run on a thread of its own: in a pool, stuck Funcs would hold up others, and our exit."""
    future: Future[Any] = Future()
    future.set_running_or_notify_cancel()

    def work() -> None:
        try:
            future.set_result(function(**values))
        except StopIteration as error:  # An asyncio future cannot hold one.
            future.set_exception(RuntimeError(repr(error)))
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=copy_context().run, args=[work], daemon=True).start()
    return await asyncio.wrap_future(future)
