"""Editing text by request: a model writes sed commands, and their outputs vote."""

import asyncio
import re
import shlex
import shutil
import sys
from contextlib import suppress
from dataclasses import dataclass, field, replace
from getopt import GetoptError, gnu_getopt

from agents.context import Context
from agents.errors import FuncError
from agents.models.base import Features, Json, Model, Request
from agents.tasks import TaskAgent
from agents.text import shorten
from agents.typed import BadReply
from agents.voting import Vote, vote

MAX_REQUEST_CHARS = 2000
MAX_TEXT_CHARS = 100_000
MAX_OUTPUT_BYTES = 1_000_000
WALL_SECONDS = 5.0

# The shell only sets limits: sed's arguments pass through "$@" unread. macOS has no memory limit.
_LIMITED = 'ulimit -c 0; ulimit -t 1; ulimit -v 262144 2>/dev/null; exec "$@"'
_LOCALE = "en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8"
_GRAMMAR = r"""root ::= "sed -" "n"? "E '" [^'\n]+ "'" """
_program = ""


@dataclass(frozen=True)
class Command:
    script: str
    flags: str = ""
    """Some of `E`, `n` and `z`."""

    def __str__(self) -> str:
        return shlex.join(["sed", *self.options, self.script])

    @property
    def options(self) -> list[str]:
        return [f"-{self.flags}"] if self.flags else []

    def toggled(self, flag: str) -> "Command":
        return replace(self, flags="".join(sorted({*self.flags} ^ {flag})))


@dataclass(frozen=True)
class Edit:
    """Edits are equal if their outputs are."""

    output: str
    command: Command = field(compare=False)


class WriteSed(TaskAgent):
    """Small models know sed best as shell lines. All have -E, as they mix up the two syntaxes."""

    system_prompt = "Write one GNU sed command for the task. Reply with only the command."
    user_prompt = "Text:\n{text}\nTask: {request}"
    examples = tuple(
        ({"text": text, "request": request}, f"sed {command}")
        for text, request, command in (
            ("red car, red bus", "change red to blue", "-E 's/red/blue/g'"),
            ("ok\nDEBUG x\ndone", "drop the lines that mention DEBUG", "-E '/DEBUG/d'"),
            ("room 12, bed 7", "put each number in brackets", "-E 's/[0-9]+/[&]/g'"),
            ("a\nb\nc\nd", "show only lines 2 to 3", "-nE '2,3p'"),
            ("x = 1\ny = 2", "add a semicolon to the end of every line", "-E 's/$/;/'"),
            ("width=80", "swap the two sides", r"-E 's/(.*)=(.*)/\2=\1/'"),
            ("a+b+c", "turn only the first plus into an arrow symbol", r"-E 's/\+/→/'"),
            ("tea 2\njam 3\ntea 5", "keep the lines that start with tea", "-nE '/^tea/p'"),
            ("Big CAT", "make it lower case", r"-E 's/.*/\L&/'"),
            ("see [1] and [2b]", "remove the footnote marks", r"-E 's/\[[^]]*\]//g'"),
            ("id:7:oak\nid:9:elm", "keep what follows the last colon", "-E 's/.*://'"),
            ("7;oak;tall\n9;elm;old", "keep only the first field", "-E 's/;.*//'"),
        )
    )

    def request(self, messages: list[Json], features: Features) -> Request:
        # Hosted models get no cap, since their reasoning counts against it.
        if features.grammar:
            return Request(messages, grammar=_GRAMMAR, max_tokens=48)
        return Request(messages)

    def read(self, text: str) -> Command:
        lines = re.findall(r"^[`$ \t]*g?sed (.+)|`g?sed ([^`\n]+)`", text, re.MULTILINE)
        try:
            words = shlex.split("".join(lines[0]).rstrip("` \r"))
            options, operands = gnu_getopt(words, "nErze:")
            scripts = [value for name, value in options if name == "-e"] or [operands.pop(0)]
        except (IndexError, ValueError, GetoptError):
            raise BadReply("it was not a sed command with only -n, -E or -z") from None
        if len(operands) > 1:  # One is a made-up file's name, which is never passed on.
            raise BadReply("it was more than one sed command")
        flags = {name[1].replace("r", "E") for name, _ in options} - {"e"}
        return Command("\n".join(scripts), "".join(sorted(flags)))


async def edit(
    request: str, text: str, expected: str | None = None, using: Model | Context | None = None
) -> Vote:
    """A vote whose outputs are `Edit`s. Given `expected`, the first to produce that wins."""
    if len(text) > MAX_TEXT_CHARS or len(request) > MAX_REQUEST_CHARS:
        limits = f"{MAX_TEXT_CHARS:,} characters of text and {MAX_REQUEST_CHARS:,} of request"
        raise FuncError(f"That is too long. The limits are {limits}.")
    await _gnu_sed()
    text = _clean(text)
    wanted = None if expected is None else _clean(expected)
    return await vote(
        WriteSed(),
        user_prompt_args=prompt_arguments(request, text, wanted),
        using=using,
        produce=lambda command: apply(command, text, wanted),
        lead=3 if wanted is None else 1,
    )


def prompt_arguments(request: str, text: str, expected: str | None = None) -> dict[str, str]:
    goal = "" if expected is None else f"\nResult:\n{_opening(expected)}"
    return {"text": _opening(text), "request": request + goal}


async def apply(command: Command, text: str, expected: str | None = None) -> Edit:
    """Run a candidate, or raise `FuncError` if it is of no use.

    Models often get a script right and its flags wrong, or write Perl's `\\d`. That is mended.
    """
    command = replace(command, script=re.sub(r"(?<![\\\[])\\d(?!\d)", "[0-9]", command.script))
    quiet = [command.toggled("n")] if "n" in command.flags else []
    faults = []
    for attempt in (command, command.toggled("E"), *quiet):
        try:
            output = (await run_sed(attempt, text + "\n")).removesuffix("\n")
        except FuncError as error:
            faults.append(str(error))
            continue
        if output == expected or (expected is None and output.strip() and output != text):
            return Edit(output, attempt)
        if expected is not None:
            faults.append("it did not give the expected output")
        else:
            faults.append("it changed nothing" if output == text else "it left no text")
    raise FuncError(faults[0])


async def run_sed(command: Command, text: str) -> str:
    """With no files or programs in its reach, and under limits of time, memory and output."""
    return await _run(await _gnu_sed(), command, text)


async def _gnu_sed() -> str:
    global _program
    if _program:
        return _program
    for program in filter(None, map(shutil.which, ("gsed", "sed"))):
        with suppress(FuncError, OSError):
            await _run(program, Command("y/0/○/"), "")
            try:
                await _run(program, Command("w /dev/null"), "")
            except FuncError:
                _program = program
                return program
    raise FuncError(
        "This needs GNU sed 4.3 or later, and a UTF-8 locale, on the machine that runs Threadshot. "
        "On macOS: brew install gnu-sed."
    )


async def _run(program: str, command: Command, text: str) -> str:
    arguments = (program, "--sandbox", *command.options, "-e", command.script)
    pipe = asyncio.subprocess.PIPE
    process = await asyncio.create_subprocess_exec(
        *("/bin/sh", "-c", _LIMITED, "sh", *arguments),
        stdin=pipe,
        stdout=pipe,
        stderr=pipe,
        env={"LC_ALL": _LOCALE},
    )
    assert process.stdin and process.stdout
    try:
        async with asyncio.timeout(WALL_SECONDS):
            process.stdin.write(text.encode(errors="replace"))
            process.stdin.close()
            try:
                await process.stdout.readexactly(MAX_OUTPUT_BYTES + 1)
            except asyncio.IncompleteReadError as ended:
                output = ended.partial
            else:
                raise FuncError("it wrote too much")
            _, complaint = await process.communicate()
    except TimeoutError:
        raise FuncError("it ran for too long") from None
    finally:
        if process.returncode is None:
            with suppress(ProcessLookupError):
                process.kill()
            await process.communicate()
    if process.returncode:
        reason = complaint.decode(errors="replace").split(": ", 1)[-1].strip()
        raise FuncError(reason or "it ran for too long, or quit with an error")
    return output.decode(errors="replace")


def _clean(text: str) -> str:
    return text.removeprefix("\ufeff").replace("\r\n", "\n").removesuffix("\n")


def _opening(text: str) -> str:
    return shorten("\n".join(text.split("\n")[:12]), 600)
