"""Funcs that run in another system. Reading a file gives their shape, and the service the rest."""

import inspect
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, field_validator, model_validator

from agents.context import Context
from agents.errors import FuncError
from agents.funcs import Func, typed_arguments
from agents.models.base import Json
from agents.text import did_you_mean
from agents.transcript import Approver

BLANK = re.compile(r"\{(\w+)\}")
BOUND = ("asker.id", "asker.name", "thread.link")
"""Values that the service fills in, and that the model is never asked for."""
TYPES = {"text": str, "integer": int, "number": float, "boolean": bool, "list": list[str]}
_FIXED_HOST = re.compile(r"https?://([\w.-]+|\[[\da-f:]+\])(:\d{1,5})?([/?]|$)", re.IGNORECASE)
_REQUIRED = inspect.Parameter.empty
_NOT_HEADERS = ("host", "authorization", "cookie", "content-length", "transfer-encoding")
_ALIASES = {"string": "text", "str": "text", "int": "integer", "float": "number", "bool": "boolean"}


def split_names(value: Any) -> Any:
    return value.replace(",", " ").split() if isinstance(value, str) else value


def lower(value: Any) -> Any:
    return value.lower() if isinstance(value, str) else value


Names = Annotated[list[str], BeforeValidator(split_names)]


def strictest(*approvers: Approver | None) -> Approver | None:
    return max(approvers, key=[None, "asker", "editor", "admin"].index)


class Link:
    """Stands as a Func's `call` until the service connects it."""

    async def __call__(self, args: Json, context: Context) -> Any:
        raise FuncError("this Func reaches another system, which only the service can do.")


@dataclass(frozen=True)
class Tool(Link):
    """A tool of an MCP server, or a Func of a remote agent."""

    kind: Literal["mcp", "agent"]
    server: str
    name: str

    def func(self) -> Func:
        name = re.sub(r"[^\w-]", "_", self.name)
        if self.kind == "agent":
            schema, check = typed_arguments({"input": (str, "")})
            return Func(name, "", schema, self, check, takes_message=True)
        # Only the server knows the types, so in a test 7 and "7" are the same argument.
        return Func(name, "", {"type": "object"}, self, _untyped)


def _untyped(args: Json) -> Json:
    return {name: str(v) if isinstance(v, int | float) else v for name, v in args.items()}


class _Declared(BaseModel):
    model_config = ConfigDict(defer_build=True, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            raise ValueError("Write its settings below it, indented, as `key: value`.")
        given = {key.lower(): value for key, value in given.items()}
        for key in given.keys() - cls.model_fields.keys():
            hint = did_you_mean(key, cls.model_fields)
            known = f" The keys are: {', '.join(cls.model_fields)}."
            raise ValueError(f"Unknown key `{key}`.{hint or known}")
        return given


class Parameter(_Declared):
    type: str = "text"
    description: str = ""
    default: str | list[str] | None = None
    optional: bool = False

    @field_validator("type")
    @classmethod
    def _known(cls, kind: str) -> str:
        if "|" in kind:
            return kind
        kind = _ALIASES.get(kind.lower(), kind.lower())
        if kind not in (*TYPES, *BOUND):
            known = ", ".join((*TYPES, *BOUND))
            raise ValueError(f"`{kind}` is no type. Use {known}, or choices as in low|high.")
        return kind

    @property
    def annotation(self) -> Any:
        kind = TYPES.get(self.type) or Literal[tuple(map(str.strip, self.type.split("|")))]
        return Annotated[kind, Field(description=self.description or None)]


class HttpFunc(_Declared, Link):
    """One request. `{name}` stands for a parameter in the URL, a header or the body."""

    description: str = ""
    method: Annotated[Literal["get", "post", "put", "patch", "delete"], BeforeValidator(lower)] = (
        "get"
    )
    url: str
    secret: str = ""
    approval: Annotated[Approver | None, BeforeValidator(lower)] = None
    parameters: dict[
        str, Annotated[Parameter, BeforeValidator(lambda p: {"type": p} if type(p) is str else p)]
    ] = {}
    headers: dict[str, str] = {}
    body: dict[str, Any] | list[Any] | None = None
    keep: Names = []

    @property
    def unplaced(self) -> list[str]:
        """The parameters that go by their own names, in the query or else as the body."""
        return [name for name in self.parameters if name not in set(self._blanks())]

    @property
    def defaults(self) -> Json:
        given = {n: p for n, p in self.parameters.items() if p.default is not None}
        _, check = typed_arguments({n: (p.annotation, None) for n, p in given.items()})
        return check({name: parameter.default for name, parameter in given.items()})

    def func(self, name: str) -> Func:
        defaults = self.defaults
        schema, check = typed_arguments(
            {
                key: (p.annotation, defaults.get(key, None if p.optional else _REQUIRED))
                for key, p in self.parameters.items()
                if p.type not in BOUND
            }
        )
        reads = self.method == "get"
        return Func(name, self.description, schema, self, check, self.approval, repeatable=reads)

    def _blanks(self) -> Iterator[str]:
        for text in _texts([self.url, self.headers, self.body]):
            yield from BLANK.findall(text)

    @field_validator("headers", "body", mode="before")
    @classmethod
    def _quoted(cls, value: Any) -> Any:
        """YAML reads a bare `{title}` as a table with one empty entry."""

        def mend(part: Any) -> Any:
            if isinstance(part, list):
                return [*map(mend, part)]
            if not isinstance(part, dict):
                return part
            if [*part.values()] == [""]:
                return f"{{{next(iter(part))}}}"
            return {key: mend(item) for key, item in part.items()}

        return {k: mend(v) for k, v in value.items()} if isinstance(value, dict) else value

    @model_validator(mode="after")
    def _sound(self) -> Self:
        if not _FIXED_HOST.match(self.url):
            raise ValueError("`url` must start with https:// and a fixed host, with no password.")
        if self.method != "get" and not self.approval:
            raise ValueError(
                f"A {self.method.upper()} needs approval. Add `approval: asker` if the word of "
                "the person who asked is enough, or else `approval: editor`."
            )
        if self.method == "get" and self.body is not None:
            raise ValueError("A GET has no body. Set `method`, or remove `body`.")
        for name in self.headers:
            if not re.fullmatch(r"[\w-]+", name, re.ASCII) or name.lower() in _NOT_HEADERS:
                raise ValueError(f"`{name}` cannot be set here. For a credential, use `secret`.")
        for name in self._blanks():
            if name not in self.parameters:
                hint = did_you_mean(name, self.parameters) or " Add it to `parameters`."
                raise ValueError(f"`{{{name}}}` is not a parameter.{hint}")
        for name in self.unplaced if self.body is not None else ():
            raise ValueError(f"The parameter `{name}` is never used. Put `{{{name}}}` in `body`.")
        for text in _texts([self.url, self.headers, self.body]):
            if bound := next((each for each in BOUND if f"{{{each}}}" in text), None):
                raise ValueError(f"Make `{bound}` a parameter's type, and use that parameter.")
        try:
            self.defaults  # noqa: B018 - reading them checks them
        except FuncError as error:
            raise ValueError(f"A default does not fit its type. {error}") from None
        return self


def _texts(template: Any) -> Iterator[str]:
    if isinstance(template, str):
        yield template
    elif isinstance(template, dict | list):
        for part in template.values() if isinstance(template, dict) else template:
            yield from _texts(part)
