"""The loop of `threadshot chat`: read a line, run it, and show what comes of it."""

import asyncio
import signal
import sys
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from itertools import chain, zip_longest

from filelock import FileLock, Timeout

from agents.agent import Agent
from agents.errors import ThreadshotError
from agents.text import one_line
from agents.transcript import Step
from bot.events import LOCAL
from bot.render import render
from bot.service import Service
from bot.sessions import session_id
from bot.terminal import stdin
from bot.terminal.choices import (
    COMMAND,
    Choice,
    attachment,
    choices_in,
    chosen,
    command_in,
    piped_values,
)
from bot.terminal.conversation import Conversation
from bot.terminal.drawing import greeting, keyed
from bot.terminal.keyboard import Keyboard
from bot.terminal.screen import PlainScreen, Screen
from bot.ui import Form, Post, Reply
from storage import sessions, turns

LEAVE = ("/quit", "/exit")


class Chat:
    def __init__(self, service: Service, *, resume: bool) -> None:
        self._service = service
        self._choices: list[Choice] = []
        self._piped_form: Form | None = None
        """In a pipe, the form that the next line may fill."""
        self._history = service.config.beside("history")
        self._last = service.config.beside("chat")
        """Names the conversation that was last spoken in on this machine."""
        self._resuming = resume
        thread = self._last.read_text() if resume and self._last.exists() else ""
        self._conversation = Conversation(service, thread)
        self._screen = PlainScreen()
        self._keyboard: Keyboard | None = None
        if sys.stdin.isatty() and sys.stdout.isatty():
            self._screen = Screen()
            self._keyboard = Keyboard(self._history, service.redact, service.signatures())

    async def run(self) -> None:
        with self._alone():
            await self._greet()
            if self._resuming:
                await self._resume()
            async for typed in self._lines():
                if typed.casefold() in LEAVE:
                    return
                try:
                    await self._take(typed)
                except ThreadshotError as error:
                    self._screen.note(str(error))

    @contextmanager
    def _alone(self) -> Iterator[None]:
        """Two chats in one conversation would both run its unfinished turn."""
        file = self._service.config.beside(f"chat-{self._conversation.place.thread}.lock")
        try:
            held = FileLock(file, blocking=False).acquire()
        except Timeout:
            raise ThreadshotError(
                "The last conversation is open in another `threadshot chat`. "
                "Leave that one first, or start without --continue."
            ) from None
        with held:
            try:
                yield
            finally:
                with suppress(OSError):  # Windows keeps a file that is open.
                    file.unlink()

    async def _greet(self) -> None:
        service = self._service
        await service.model.start()
        if not isinstance(self._screen, Screen):
            self._screen.note(f"Answering with {service.model.describe()}")
            return
        agents = await service.registry.agents(LOCAL)
        questions = _to_try(agents, service.config.agents.default)
        self._choices = [Choice(question, question) for question in questions]
        self._screen.print(greeting(service.model.describe(), agents, questions))
        await service.warm_up()

    async def _resume(self) -> None:
        db, screen = self._service.db, self._screen
        session = session_id(self._conversation.place)
        if not await db.read(sessions.get, session):
            screen.note("There is no earlier conversation, so this is a new one.")
        for turn in (await db.read(turns.history, session, 0))[-1:]:
            if self._keyboard or turn.state == "waiting":
                screen.note(f"Continuing after: {one_line(turn.transcript.question, 200)}")
                posts = render(turn, self._service.platforms[LOCAL].split).values()
                self._show([post for post in posts if not post.file])
        self._service.dispatcher.wake(session)  # A turn that was cut off is finished first.
        await self._follow()

    async def _lines(self) -> AsyncIterator[str]:
        if not self._keyboard:
            async for line in stdin.lines():
                yield line
            return
        while True:
            agents = await self._service.registry.agents(LOCAL)
            self._keyboard.agents.clear()
            self._keyboard.agents |= {n: one_line(a.description, 70) for n, a in agents.items()}
            if (typed := await self._keyboard.question()) is None:
                return
            yield typed

    async def _take(self, typed: str) -> None:
        conversation = self._conversation
        line = chosen("/help" if typed == "/" else typed, self._choices)
        form, self._piped_form = self._piped_form, None
        if form and line.startswith("{"):
            await self._reply(await conversation.run(form.command, piped_values(line, form)))
        elif COMMAND.fullmatch(line):
            command, files = command_in(line, self._service.signatures())
            await self._reply(await conversation.run(command, files=files))
            if command.casefold() == "agent forget me":
                self._history.unlink(missing_ok=True)
        elif line:
            if line != typed and isinstance(self._screen, Screen):
                self._screen.print(keyed("›", line))
            self._choices = []
            await conversation.say(line)
            self._last.write_text(conversation.place.thread)
        await self._follow()

    async def _reply(self, reply: Reply) -> None:
        posts = [Post(file=file) for file in reply.files]
        if not reply.form:
            self._show([Post(text=reply.text, controls=reply.controls), *posts])
            return
        self._show([Post(text=reply.text), *posts])
        if outcome := await self._fill(reply.form):
            await self._reply(outcome)
        else:
            self._show([Post(footer="Nothing was saved.", controls=reply.controls)])

    async def _fill(self, form: Form) -> Reply | None:
        if not self._keyboard:
            self._piped_form = form
            names = ", ".join(field.name for field in form.fields if field.kind != "file")
            raise ThreadshotError(
                f"A form needs a terminal. In a pipe, follow with a line of JSON: {names}."
            )
        values, files = {}, []
        for field in form.fields:
            if (value := await self._keyboard.fill(field)) is None:
                return None
            if field.kind != "file":
                values[field.name] = value
            elif value.strip():
                files.append(attachment(value))
        return await self._conversation.run(form.command, values, files)

    async def _follow(self) -> None:
        """Show whatever runs until it is over, asking for approvals on the way."""
        conversation = self._conversation
        while True:
            interruptible = self._ctrl_c_stops() if self._keyboard else nullcontext()
            with interruptible, self._screen.streaming(lambda: conversation.posts):
                await conversation.settle()
            self._show(conversation.take_posts())
            if not await conversation.decide(self._approve):
                return

    def _show(self, posts: Sequence[Post]) -> None:
        if any(c.command.startswith("agent approve") for post in posts for c in post.controls):
            # The question that follows stands in for the card's buttons.
            self._screen.show([replace(post, footer="") for post in posts])
            return
        choices = choices_in(posts)
        self._choices = choices or self._choices
        self._screen.show(posts, choices)

    async def _approve(self, step: Step) -> bool:
        if self._keyboard:
            return await self._keyboard.confirm(f"Run {step.func}?")
        self._screen.note(f"Declined {step.func}: there is no terminal to approve it on.")
        return False

    @contextmanager
    def _ctrl_c_stops(self) -> Iterator[None]:
        loop = asyncio.get_running_loop()

        def stop() -> None:
            self._service.background.start(self._conversation.run("agent stop"))

        before = signal.signal(signal.SIGINT, lambda *_: loop.call_soon_threadsafe(stop))
        try:
            yield
        finally:
            signal.signal(signal.SIGINT, before)


def _to_try(agents: Mapping[str, Agent], default: str) -> list[str]:
    """Three short questions from the examples, of different agents where any may answer."""
    answering = [agents[default]] if default in agents else agents.values()
    short = ([q for q in a.questions if len(q) <= 70 and "\n" not in q] for a in answering)
    return list(filter(None, chain.from_iterable(zip_longest(*short))))[:3]
