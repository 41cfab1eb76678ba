"""An agent written in Python, in the shape that Fixie gave it."""

import inspect
import linecache
import re
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import accumulate
from pathlib import Path
from typing import Any, TypeVar, overload

from agents.agent import Agent
from agents.authoring.checks import add_host_funcs, agent_name, check_calls, settle
from agents.authoring.fixie import DocumentCorpus, LlmSettings, fixie_func, refuse_oauth
from agents.authoring.stanzas import parse_examples
from agents.builtins import BUILTINS
from agents.context import Context
from agents.errors import AgentError, Problem
from agents.funcs import Func
from agents.models.base import DialectName, Model
from agents.transcript import Approver, Example, Transcript

Function = TypeVar("Function", bound=Callable[..., Any])


class CodeShotAgent(Agent):
    """Instructions, examples as text, and the functions given to `register_func`.

    `funcs` holds the names of built-in Funcs, or ready-made ones.
    """

    def __init__(
        self,
        base_prompt: str,
        few_shots: str | Sequence[str] = (),
        corpora: Sequence[DocumentCorpus] | None = None,
        conversational: bool = False,
        oauth_params: Any = None,
        llm_settings: LlmSettings | None = None,
        *,
        name: str = "",
        description: str = "",
        funcs: Sequence[str | Func] = (),
        tests: str | Sequence[str] = (),
        model: str | None = None,
        dialect: DialectName = "auto",
        answer_type: Any = None,
    ) -> None:
        if oauth_params:
            refuse_oauth()
        caller = sys._getframe(1)
        settings = llm_settings or LlmSettings()
        super().__init__(
            name or Path(caller.f_code.co_filename).stem,
            inspect.cleandoc(base_prompt).strip(),
            description,
            model=model,
            dialect=dialect,
            temperature=settings.temperature,
            max_tokens=settings.maximum_tokens,
            answer_type=answer_type,
            file=caller.f_code.co_filename,
        )
        self.base_prompt, self.few_shots = base_prompt, few_shots
        self.corpora, self.conversational = corpora, conversational
        self.documents = [
            " ".join([url, *(f"except={pattern}" for pattern in corpus.exclude_patterns or ())])
            for corpus in corpora or ()
            for url in corpus.urls
        ]
        self.is_named = bool(name)
        self._line = caller.f_lineno
        self._where = self.file
        """What problems are reported against: the file, if the examples are written in it."""
        self._listed = [func for func in funcs if isinstance(func, str)]
        self._own = {func.name: func for func in funcs if isinstance(func, Func)}
        self._checked = False

        problems: list[Problem] = []
        self.examples = self._parse(few_shots, problems)
        self.tests = self._parse(tests, problems)
        self.warnings = settle(problems, self._where)
        self.warnings += settle(self._check_settings(settings), self.file)
        self._first_warnings = list(self.warnings)
        self._gather_funcs(BUILTINS)

    @overload
    def register_func(self, function: Function, *, func_name: str | None = None) -> Function: ...

    @overload
    def register_func(
        self,
        *,
        func_name: str | None = None,
        approval: Approver | bool | None = None,
        repeatable: bool = False,
        private: bool = False,
    ) -> Callable[[Function], Function]: ...

    def register_func(
        self, function: Any = None, *, func_name: str | None = None, **options: Any
    ) -> Any:
        """Let the agent call a function. Use it as a decorator, bare or with options."""
        if function is None:
            return lambda function: self.register_func(function, func_name=func_name, **options)
        if not callable(function):
            raise AgentError([Problem("To rename a Func, write `register_func(func_name=…)`.")])
        func = fixie_func(function, name=func_name, **options)
        if not re.fullmatch(r"\w+", func.name):
            fault = f"`{func.name}` cannot be a Func's name. Give a `func_name` such as `look_up`."
            raise AgentError([Problem(fault)])
        if func.name in self._own:
            raise AgentError([Problem(f"Func `{func.name}` is registered twice. Rename one.")])
        self._own[func.name] = self.funcs[func.name] = func
        self._checked = False
        return function

    def check(self, funcs: Mapping[str, Func] = BUILTINS) -> None:
        """Check the examples against the Funcs, once all are registered. `funcs` are the host's.

        Raises `AgentError`, or updates `warnings`. Loading, and the first `ask`, both call this.
        """
        settle(self._gather_funcs(funcs), self.file)
        found = settle(check_calls(self, funcs, lenient=True), self._where)
        self.warnings = self._first_warnings + found
        self._checked = True

    async def ask(
        self,
        question: str,
        using: Model | Context | None = None,
        history: Sequence[Transcript] = (),
    ) -> Transcript:
        if not self._checked:
            self.check()
        return await super().ask(question, using, history)

    def _gather_funcs(self, host: Mapping[str, Func]) -> list[Problem]:
        known = {**self.funcs, **host}  # What an earlier host gave stays.
        added = {name: func for name, func in self.funcs.items() if name not in self._listed}
        self.funcs = added | self._own
        return list(add_host_funcs(self, self._listed, known, self._line))

    def _check_settings(self, settings: LlmSettings) -> Iterator[Problem]:
        if self.is_named:
            try:
                self.name = agent_name(self.name)
            except ValueError as error:
                yield Problem(str(error), self._line)
        if settings.model:
            message = f"`{settings.model}` is not used. Pass `model=` to name a configured model."
            yield Problem(message, self._line, warning=True)
        if any(corpus.auth_token_func for corpus in self.corpora or ()):
            message = "`auth_token_func` is not called. Put `secret=NAME` after the URL instead."
            yield Problem(message, self._line, warning=True)

    def _parse(self, given: str | Sequence[str], problems: list[Problem]) -> list[Example]:
        texts = [given] if isinstance(given, str) else list(given or ())
        starts = _first_lines(texts, "".join(linecache.getlines(self.file)))
        if starts is None:  # Count lines as if the stanzas were one text.
            self._where = f"{self.file} (few_shots)"
            starts = list(accumulate((text.count("\n") + 2 for text in texts), initial=1))
        examples: list[Example] = []
        for text, start in zip(texts, starts, strict=False):
            parsed, found = parse_examples(text, start, lenient=True)
            examples += parsed
            problems += found
        return examples


def _first_lines(texts: list[str], source: str) -> list[int] | None:
    """The line on which each text starts in a module's source, if all are written out there."""
    starts, position, line = [], 0, 1
    for text in texts:
        body = text.strip()
        # Escapes make a literal differ from its value, so settle for its first line.
        found = source.find(body, position)
        if found < 0 and (head := re.match(r".+\n", body)):
            found = source.find(head[0], position)
        if found < 0:
            return None
        line += source.count("\n", position, found)
        position = found
        starts.append(line - text[: len(text) - len(text.lstrip())].count("\n"))
    return starts
