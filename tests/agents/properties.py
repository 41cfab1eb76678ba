"""What must hold for any reply of a model. Fuzzers can call this too."""

import re
from contextlib import suppress

from agents import Agent, Completion, Func
from agents.dialects import DIALECTS
from agents.dialects.base import Unreadable
from agents.dialects.stray import draft_of, refuse_stray_calls


def roll(sides: int, count: int = 1) -> str:
    return f"{count}d{sides}"


AGENT = Agent("dice", funcs={"roll": Func.of(roll)})
CALL = re.compile(
    r'^(?:Ask Func\[roll\]|Func\[roll\] says|Action: roll\[)|<tool_call>|\{"name": "roll"', re.M
)


def check_reply(text):
    for dialect in DIALECTS.values():
        with suppress(Unreadable):
            reply = dialect.read(Completion(text), AGENT)
            assert not (reply.steps and reply.answer)
            refuse_stray_calls(reply.answer, AGENT)
        dialect.draft(text)
        for written in (text, text + "\n", text[: len(text) // 2]):
            assert not CALL.search(draft_of(written, dialect))
