"""A model that says what it is told to, for testing agents."""

import json
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from agents.models.base import (
    Completion,
    DialectName,
    Model,
    ModelError,
    OnText,
    Request,
    ToolCall,
)

Line: TypeAlias = str | ToolCall | Sequence[ToolCall] | Completion | Exception


def call(func: str, /, **args: Any) -> ToolCall:
    """A line of a script that calls a Func. A list of them calls several at once."""
    return ToolCall("", func, json.dumps(args))


class ScriptedModel(Model):
    """Replies with each line in turn. A function in the script is given the request."""

    def __init__(
        self, *script: Line | Callable[[Request], Line], dialect: DialectName = "tools"
    ) -> None:
        super().__init__("scripted", dialect=dialect)
        self.script = deque(script)
        self.requests: list[Request] = []

    async def complete(self, request: Request, on_text: OnText) -> Completion:
        self.requests.append(request)
        if not self.script:
            raise ModelError("The scripted model has no more replies. Add one to its script.")
        entry = self.script.popleft()
        match entry(request) if callable(entry) else entry:
            case Exception() as error:
                raise error
            case Completion() as completion:
                pass
            case str() as text:
                completion = Completion(text)
            case ToolCall() as one:
                completion = Completion(calls=[one])
            case several:
                completion = Completion(calls=list(several))
        if completion.text:
            on_text(completion.text)
        return completion
