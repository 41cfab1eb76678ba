"""Fixie's own types, so that its agents run once their import is changed."""

import asyncio
import functools
import inspect
import typing
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

from agents.context import Context
from agents.errors import AgentError, FuncError, Problem
from agents.funcs import Func, Message
from agents.models.base import Json


@dataclass
class LlmSettings:
    model: str | None = None
    """Fixie's `provider/model`, which is not used: the operator says which models there are."""
    temperature: float | None = None
    maximum_tokens: int | None = None


@dataclass
class DocumentCorpus:
    urls: Sequence[str] = ()
    exclude_patterns: Sequence[str] | None = None
    auth_token_func: str | None = None


@dataclass
class AgentQuery:
    message: Message


class AgentResponse(Message):
    def __init__(self, message: Message) -> None:
        super().__init__(message.text, message.embeds)
        self.message = message


class AgentException(FuncError):
    """The model reads `response_message`. The code, status and details were for HTTP."""

    def __init__(self, response_message: str | Message, *args: Any, **details: Any) -> None:
        super().__init__(getattr(response_message, "text", response_message))


def refuse_oauth() -> NoReturn:
    message = "OAuth is not supported. Have the Func read its credentials from the environment."
    raise AgentError([Problem(message)])


class OAuthParams:
    """Here so that an agent which needs OAuth is told why it cannot run."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        refuse_oauth()


OAuthHandler = OAuthParams


def fixie_func(function: Callable[..., Any], **options: Any) -> Func:
    """`Func.of`, also for the parameters and results that only Fixie had."""
    hints = typing.get_type_hints(function, include_extras=True)
    if "oauth_handler" in inspect.signature(function).parameters or OAuthHandler in hints.values():
        refuse_oauth()
    if queries := [name for name, kind in hints.items() if kind is AgentQuery and name != "return"]:
        hints |= dict.fromkeys(queries, Message)
        function = _taking_messages(function, queries)
        function.__annotations__ = hints
    func = Func.of(function, **options)
    call = func.call

    async def first_reply(args: Json, context: Context) -> Any:
        return await asyncio.to_thread(next, await call(args, context), "")

    if inspect.isgeneratorfunction(inspect.unwrap(function)):
        func.call = first_reply
    return func


def _taking_messages(function: Callable[..., Any], queries: list[str]) -> Callable[..., Any]:
    @functools.wraps(function)
    def wrapper(**values: Any) -> Any:
        return function(**values | {name: AgentQuery(values[name]) for name in queries})

    return wrapper
