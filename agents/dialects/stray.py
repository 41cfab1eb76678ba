"""Keeping a call out of the answer, even one written in another dialect than the model's."""

import re
from contextlib import suppress
from string import ascii_letters, digits, punctuation

from agents.agent import Agent
from agents.dialects import DIALECTS
from agents.dialects.base import Dialect, Unreadable
from agents.models.base import Completion

_CALL_LINE = re.compile(
    r"^[ \t]*+\**(?:Action ?\d*\**:|Ask (?:Func|Agent)|(?:Func|Agent) ?\[)",
    re.MULTILINE | re.IGNORECASE,
)


def draft_of(text: str, dialect: Dialect) -> str:
    """What may be shown of a reply that is not whole."""
    # Half a word could be half a marker, or half a secret, which redaction would not know.
    draft = dialect.draft(text.rstrip(ascii_letters + digits + punctuation))
    return DIALECTS["tools"].draft(_CALL_LINE.split(draft, maxsplit=1)[0])


def refuse_stray_calls(answer: str, agent: Agent) -> None:
    """Such a call is asked for again, not run: the model may only be quoting what it was shown."""
    if not agent.funcs:
        return
    completion = Completion(answer)
    steps = DIALECTS["tools"].read(completion, agent).steps
    for name in ("codeshot", "react"):
        with suppress(Unreadable):
            steps += DIALECTS[name].read(completion, agent).steps
    if any(step.func in agent.funcs for step in steps):
        raise Unreadable(
            "Your answer holds a call, which was not made. Make it in the way that you were told, "
            "or answer without it."
        )
