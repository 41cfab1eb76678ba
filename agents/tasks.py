"""A typed task: two prompts in, and a value of the declared type or an error out."""

import inspect
import json
import re
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

from agents.agent import Agent
from agents.asking import complete, context_for
from agents.context import Context
from agents.errors import AgentError, Problem, ThreadshotError
from agents.funcs import Func, typed_arguments
from agents.models.base import Completion, Features, Json, Model, ModelError, Request
from agents.text import did_you_mean
from agents.typed import BadReply, RegexExtractModel, adapter_for, has_pattern, read_typed

Arguments: TypeAlias = Mapping[str, Any] | None

_PLACEHOLDER = re.compile(r"\{([^\W\d]\w*)\}")
_PLACEHOLDER_OR_DOUBLED = re.compile(r"\{\{|\}\}|" + _PLACEHOLDER.pattern)
_TAG = re.compile(r"<(/?([\w-]+)\s*)>")


class TaskAgent:
    """Subclass it and set the prompts and the type. It keeps nothing from one task to the next."""

    system_prompt: str = ""
    user_prompt: str = ""
    result_type: Any = str
    """Anything that pydantic can check."""
    regex_extract_model: type[RegexExtractModel] | None = None
    """Sweep's name for `result_type`."""
    examples: Sequence[tuple[Mapping[str, Any], str]] = ()
    """Arguments for the user prompt, each with the reply that they should get."""
    temperature: float | None = 0.1
    max_tokens: int | None = None
    tries: int = 3

    async def handle_task(
        self,
        system_prompt_args: Arguments = None,
        user_prompt_args: Arguments = None,
        using: Model | Context | None = None,
        *,
        temperature: float | None = None,
        tries: int | None = None,
    ) -> Any:
        """The result, or `BadReply` if no try gave one. Each retry is told what was wrong."""
        messages = self._messages(system_prompt_args or {}, user_prompt_args or {})
        temperature = self.temperature if temperature is None else temperature
        left = self.tries if tries is None else tries
        async with context_for(using) as context:
            while True:
                reply = await self._ask(context.model, messages, temperature, context)
                try:
                    if reply.truncated or not reply.text.strip():
                        raise BadReply(f"The reply was {'cut off' if reply.text else 'empty'}.")
                    return self.read(reply.text)
                except BadReply as error:
                    if (left := left - 1) < 1:
                        raise
                    messages.append({"role": "assistant", "content": reply.text or "…"})
                    messages.append({"role": "user", "content": f"{error}\nAnswer again."})

    def read(self, text: str) -> Any:
        """Override it for checks of your own. Raising `BadReply` asks for another try."""
        return read_typed(text, self._type, self._templates)

    def request(self, messages: list[Json], features: Features) -> Request:
        """Override it to add a grammar or stop words."""
        # Structured output takes only objects.
        schema = self._schema if "properties" in self._schema else None
        return Request(messages, max_tokens=self.max_tokens, schema=schema)

    def as_func(self, name: str = "", description: str = "") -> Func:
        """A Func that takes the placeholders. By default the class gives its name and docstring."""
        system, user = placeholders(self.system_prompt), placeholders(self.user_prompt)
        schema, check = typed_arguments(
            dict.fromkeys([*system, *user], (str, inspect.Parameter.empty))
        )

        async def call(args: Json, context: Context) -> Any:
            system_args, user_args = ({key: args[key] for key in keys} for keys in (system, user))
            return await self.handle_task(system_args, user_args, context)

        return Func(
            name or re.sub(r"(?<=[a-z\d])(?=[A-Z])", "_", type(self).__name__).lower(),
            description or inspect.cleandoc(type(self).__doc__ or ""),
            schema,
            call,
            check,
            repeatable=True,
            long_running=True,
        )

    def as_agent(self, name: str = "", description: str = "") -> Agent:
        """An agent that does this task for people in chat."""
        func = self.as_func(description=description)
        instructions = (
            f"Answer by calling {func.name} with what the user gave you, then report its whole "
            "result in plain words. If something that it needs is missing, ask for that."
        )
        return Agent(name or func.name, instructions, func.description, funcs={func.name: func})

    @property
    def _type(self) -> Any:
        return self.regex_extract_model or self.result_type

    @property
    def _templates(self) -> str:
        return f"{self.system_prompt}\n{self.user_prompt}"

    @property
    def _schema(self) -> Json:
        plain = self._type is str or has_pattern(self._type)
        return {} if plain else adapter_for(self._type).json_schema()

    def _format(self) -> str:
        """How to reply. It comes from the type, so that the two cannot drift apart."""
        if self._schema:
            schema = json.dumps(self._schema, ensure_ascii=False)
            return f"Reply with only a JSON value that fits this schema:\n{schema}"
        if self._type is str or self._type._pattern().search(self._templates):
            return ""
        return f"Reply in this form, with one item a line in a list:\n{self._type.reply_format()}"

    def _messages(self, system: Mapping[str, Any], user: Mapping[str, Any]) -> list[Json]:
        if not self.user_prompt:
            raise AgentError([Problem(f"{type(self).__name__} needs a `user_prompt`.")])
        reply_format = self._format()
        tags = {name.lower() for _, name in _TAG.findall(self._templates + reply_format)}
        rules = f"{_filled(self.system_prompt, system, tags)}\n\n{reply_format}".strip()
        messages = [{"role": "system", "content": rules}] if rules else []
        for args, reply in self.examples:
            messages.append({"role": "user", "content": _filled(self.user_prompt, args, tags)})
            messages.append({"role": "assistant", "content": reply})
        return [*messages, {"role": "user", "content": _filled(self.user_prompt, user, tags)}]

    async def _ask(
        self, model: Model, messages: list[Json], temperature: float | None, context: Context
    ) -> Completion:
        try:
            request = self.request(list(messages), await model.features())
            request.temperature = temperature
            return await complete(model, request, context)
        except ModelError:
            if model.fallback is None:
                raise
        return await self._ask(model.fallback, messages, temperature, context)


def _pattern_for(template: str) -> re.Pattern[str]:
    """Other braces are text. A template written for `str.format` doubles them, as JSON never does
    with an opening one."""
    return _PLACEHOLDER_OR_DOUBLED if "{{" in template else _PLACEHOLDER


def placeholders(template: str) -> list[str]:
    """The name of each `{placeholder}`, in order, repeats included."""
    return [name for name in _pattern_for(template).findall(template) if name]


def _filled(template: str, args: Mapping[str, Any], tags: set[str]) -> str:
    names = placeholders(template)
    for name in args:
        if name not in names:
            raise ThreadshotError(f"The prompt has no {{{name}}}.{did_you_mean(name, names)}")
    if missing := sorted({*names} - {*args}):
        raise ThreadshotError(f"The prompt needs a value for: {', '.join(missing)}.")

    def escape(tag: re.Match[str]) -> str:
        """A value must not close the prompt's own tags, or forge the reply's."""
        return f"&lt;{tag[1]}&gt;" if tag[2].lower() in tags else tag[0]

    return _pattern_for(template).sub(
        lambda match: _TAG.sub(escape, str(args[match[1]])) if match[1] else match[0][0], template
    )
