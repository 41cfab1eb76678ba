"""Typing at a terminal: questions with history and completion, approvals, and forms."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from prompt_toolkit import PromptSession
from prompt_toolkit.completion import (
    CompleteEvent,
    Completer,
    Completion,
    PathCompleter,
    WordCompleter,
)
from prompt_toolkit.document import Document
from prompt_toolkit.history import FileHistory
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.styles import Style
from prompt_toolkit.validation import ValidationError, Validator

from agents.errors import ThreadshotError
from bot.terminal.choices import GROUPS, attachment, in_full, signature_of
from bot.terminal.stdin import is_yes
from bot.terminal.text import inert
from bot.ui import Field, Signature

STYLE = Style.from_dict(
    {
        "mark": "ansicyan bold",
        "completion-menu": "bg:default fg:default",
        "completion-menu.completion": "ansicyan",
        "completion-menu.completion.current": "bg:default fg:ansicyan reverse",
        "completion-menu.meta.completion": "bg:default fg:ansibrightblack",
        "completion-menu.meta.completion.current": "bg:default fg:default",
    }
)
_PATHS = PathCompleter(expanduser=True)


class Keyboard:
    def __init__(
        self, history: Path, redact: Callable[[str], str], signatures: Sequence[Signature]
    ) -> None:
        self.agents: dict[str, str] = {}
        """Descriptions by name, for completion."""
        self._session = PromptSession[str](
            [("class:mark", "› ")],
            history=_History(history, redact),
            completer=_Commands(signatures, self.agents),
            key_bindings=_question_keys(),
            prompt_continuation="  ",
            reserve_space_for_menu=5,
            style=STYLE,
        )

    async def question(self) -> str | None:
        """None when the person leaves."""
        try:
            return (await self._session.prompt_async(handle_sigint=False)).strip()
        except KeyboardInterrupt:
            return ""
        except EOFError:
            return None
        finally:
            print()

    async def confirm(self, question: str) -> bool:
        asking = PromptSession[str]([("class:mark", f"  {inert(question)} [y/N] ")], style=STYLE)
        try:
            return is_yes(await asking.prompt_async(handle_sigint=False))
        except (KeyboardInterrupt, EOFError):
            return False
        finally:
            print()

    async def fill(self, field: Field) -> str | None:
        """A field's value, starting from what it held. None when the person gives the form up."""
        long = field.kind == "text"
        values = [option.value for option in field.options]
        notes = (field.hint, ", ".join(values), "Ctrl-D ends it" if long else "")
        hint = " · ".join(filter(None, notes))
        asking = PromptSession[str](
            [
                ("bold", f"  {inert(field.label)}  "),
                ("ansibrightblack", f"{inert(hint)}\n"),
                ("ansired", f"  {inert(field.error)}\n" if field.error else ""),
                ("class:mark", "  │ "),
            ],
            multiline=long,
            prompt_continuation=[("class:mark", "  │ ")],
            key_bindings=_text_keys() if long else None,
            completer=_PATHS if field.kind == "file" else WordCompleter(values),
            complete_while_typing=False,
            validator=_Fits(field),
            validate_while_typing=False,
            style=STYLE,
        )
        try:
            return await asking.prompt_async(default=field.value, handle_sigint=False)
        except (KeyboardInterrupt, EOFError):
            return None
        finally:
            print()


class _History(FileHistory):
    def __init__(self, file: Path, redact: Callable[[str], str]) -> None:
        super().__init__(file)
        self._redact = redact

    def store_string(self, string: str) -> None:
        Path(str(self.filename)).touch(mode=0o600)
        super().store_string(self._redact(string))


class _Commands(Completer):
    def __init__(self, signatures: Sequence[Signature], agents: dict[str, str]) -> None:
        self._signatures = signatures
        self._agents = agents

    def get_completions(self, document: Document, event: CompleteEvent) -> Iterator[Completion]:
        if not document.text.startswith("/"):
            return
        before, _, word = document.text_before_cursor[1:].rpartition(" ")
        before = before.strip()
        if not before:
            known = {each.name: each.help for each in self._signatures if each.group == "agent"}
            known |= {"agent-admin": "Manage agents", "quit": "Leave"}
        elif before.casefold() in GROUPS:
            known = {s.name: s.help for s in self._signatures if s.group == before.casefold()}
        else:
            words = " ".join(in_full(before, self._signatures)).split()
            signature = signature_of(words, self._signatures)
            params = signature.params[len(words) - 2 :] if signature else ()
            kind = params[0].kind if params else ""
            if kind != "agent" and any(param.kind == "file" for param in params):
                yield from _PATHS.get_completions(Document(word), event)
            known = self._agents if kind == "agent" else {}
        for name, help in known.items():
            if name.startswith(word.casefold()):
                yield Completion(name, -len(word), display_meta=inert(help))


class _Fits(Validator):
    def __init__(self, field: Field) -> None:
        self._field = field

    def validate(self, document: Document) -> None:
        field, text = self._field, document.text.strip()
        if not text and field.required:
            raise ValidationError(message="This cannot be left empty.")
        if text and field.options and text not in (option.value for option in field.options):
            raise ValidationError(len(text), "Pick one of those listed.")
        if text and field.kind == "file":
            try:
                attachment(text)
            except ThreadshotError as error:
                raise ValidationError(len(text), str(error)) from None


def _question_keys() -> KeyBindings:
    keys = KeyBindings()
    keys.add("escape", "enter")(lambda event: event.current_buffer.newline(copy_margin=False))
    return keys


def _text_keys() -> KeyBindings:
    keys = KeyBindings()
    keys.add("c-d")(lambda event: event.current_buffer.validate_and_handle())

    @keys.add("enter")
    def _(event: KeyPressEvent) -> None:
        if event.current_buffer.text:
            event.current_buffer.newline(copy_margin=False)
        else:
            event.current_buffer.validate_and_handle()

    return keys
