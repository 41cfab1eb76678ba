"""Reading a model's reply as a declared type."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any, Self, get_args, get_origin

from pydantic import BaseModel, TypeAdapter, ValidationError

from agents.errors import AgentError, Problem, ThreadshotError, explain
from agents.text import did_you_mean, shorten

_BULLET = re.compile(r"^(?:[-*•+]|\d+[.)])\s+")
_GROUP = re.compile(r"\(\?P<(\w+)>(?:\\.|\[[^\]]*\]|\([^()]*\)|[^()\\\[])*\)")
_FENCE = re.compile(r"```(?:[\w-]*\r?\n)?(.*?)```", re.DOTALL)
_JSON_PIECE = re.compile(r'"(?:[^"\\\n]|\\.)*+"?|[\[\]{}]')


class BadReply(ThreadshotError):
    """A reply is not of the declared type. The message says why, in words for the model."""


class RegexExtractModel(BaseModel):
    """A type read by the named groups of `_regex` or, without one, from a tag for each field."""

    @classmethod
    def __pydantic_init_subclass__(cls, **kwargs: Any) -> None:
        try:
            groups = cls._pattern().groupindex
        except re.error as error:
            raise AgentError([Problem(f"{cls.__name__}._regex is invalid: {error}.")]) from None
        for group in groups:
            if group not in cls.model_fields:
                hint = did_you_mean(group, cls.model_fields)
                raise AgentError([Problem(f"{cls.__name__} has no field `{group}`.{hint}")])

    @classmethod
    def from_string(cls, text: str, /, **extra: Any) -> Self:
        """Read the last match in `text`. `extra` gives fields that the pattern does not."""
        return cls._read(text, "", extra)

    @classmethod
    def reply_format(cls) -> str:
        """The pattern as a form to fill in, with `[name]` for each group."""
        form = _GROUP.sub(r"[\1]", cls._pattern().pattern)
        form = re.sub(r"\\s[*+]\??|\.[*+]\??|\\n\??", "\n", form)
        form = re.sub(r"(?<!\\)(?:\(\?:|\)\??|[$^])|\\(?=\W)", "", form)
        return re.sub(r"\s*\n\s*", "\n", form).replace(":\n", ": ").strip()

    @classmethod
    def _pattern(cls) -> re.Pattern[str]:
        # pydantic makes a private attribute of `_regex`, unless it is annotated as a ClassVar.
        declared = getattr(cls, "_regex", None)
        tags = ".*?".join(f"<{name}>(?P<{name}>.*?)</{name}>" for name in cls.model_fields)
        pattern = getattr(declared, "default", declared) or tags
        return pattern if isinstance(pattern, re.Pattern) else re.compile(pattern, re.DOTALL)

    @classmethod
    def _read(cls, text: str, prompt: str, extra: dict[str, Any]) -> Self:
        answers = [groups for groups in cls._matches(text) if not _is_blank_form(groups)]
        if not answers:
            raise BadReply(f"The reply is not in this form, filled in:\n{cls.reply_format()}")
        shown = list(cls._matches(prompt))
        groups = ([groups for groups in answers if groups not in shown] or answers)[-1]
        values: dict[str, Any] = {}
        for name, value in groups.items():
            field = cls.model_fields[name]
            if value or field.is_required():
                values[name] = _items(value) if _is_list(field.annotation) else value or None
        try:
            return cls.model_validate(values | extra, by_name=True)
        except ValidationError as error:
            raise _invalid(error) from None

    @classmethod
    def _matches(cls, text: str) -> Iterator[dict[str, str]]:
        """Looks inside each match too, as a greedy one can span an echoed form and the answer."""
        pattern, text, start = cls._pattern(), text.replace("\r\n", "\n"), 0
        while start < len(text) and (match := pattern.search(text, start)):
            if match[0]:
                yield {name: _trimmed(value) for name, value in match.groupdict("").items()}
            inside = min((match.start(n) for n in pattern.groupindex if match[n]), default=0)
            start = inside if inside > match.start() else max(match.end(), start + 1)


def read_typed(text: str, kind: Any, prompt: str = "") -> Any:
    """A value of type `kind`, or `BadReply`. What only echoes `prompt` yields to a real answer."""
    if kind is str:
        return text.strip()
    adapter = adapter_for(kind)
    if has_pattern(kind):
        with suppress(ValidationError):
            return adapter.validate_json(_FENCE.sub(r"\1", text))
        return kind._read(text, prompt, {})
    text = text.strip().removeprefix("\ufeff")
    parts = [part.strip() for part in (*_bracketed(text), *_FENCE.findall(text))]
    fresh = [part for part in parts if part not in prompt] or parts
    errors: dict[str, ValidationError] = {}
    for part in (text, *reversed(fresh)):
        try:
            return adapter.validate_json(part)
        except ValidationError as error:
            errors[part] = error
    try:
        return adapter.validate_python(text.removesuffix("."))  # A bare word, date or number.
    except ValidationError as error:
        worst = errors[max(fresh, key=len)] if fresh else error
    if not fresh and worst.errors()[0]["type"] in ("model_type", "dict_type", "list_type"):
        raise BadReply("The reply holds no JSON.")
    raise _invalid(worst)


def has_pattern(kind: Any) -> bool:
    return isinstance(kind, type) and issubclass(kind, RegexExtractModel)


@lru_cache(256)
def adapter_for(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def _invalid(error: ValidationError) -> BadReply:
    return BadReply(f"The reply is not valid: {shorten(explain(error), 600)}.")


def _bracketed(text: str) -> Iterator[str]:
    """The outermost bracketed spans, so that a part of broken JSON never passes for the whole."""
    depth = start = 0
    for piece in _JSON_PIECE.finditer(text):
        if piece[0] in "[{":
            start = start if depth else piece.start()
            depth += 1
        elif piece[0] in "]}" and depth:
            depth -= 1
            if not depth:
                yield text[start : piece.end()]
    if depth:
        yield text[start:]


def _is_blank_form(groups: dict[str, str]) -> bool:
    blanks = (v.lower() in ("...", "…", f"[{n}]", f"{{{n}}}") for n, v in groups.items())
    return bool(groups) and all(blanks)


def _is_list(kind: Any) -> bool:
    return any((get_origin(part) or part) in (list, set, tuple) for part in (kind, *get_args(kind)))


def _items(value: str) -> list[str]:
    return [_BULLET.sub("", line.strip()) for line in value.splitlines() if line.strip()]


def _trimmed(value: str) -> str:
    """A block of several lines keeps the indentation of its first."""
    value = value.rstrip()
    return value.lstrip("\n") if value.startswith("\n") and "\n" in value.strip() else value.strip()
