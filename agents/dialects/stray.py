"""Keeping a call out of the answer, in whatever form a model strayed into writing it."""

import re
from string import ascii_letters, digits, punctuation

from agents.agent import Agent
from agents.dialects import DIALECTS
from agents.dialects.base import Dialect, Unreadable

_NAME = r"([\w./-]{1,100})"
_LINE = r"^[ \t]*+[*`]*+"
_ARGUMENTS = re.compile(r'"(?:arguments|parameters)"\s*+:')
_JSON_NAME = re.compile(rf'"name"\s*+:\s*+"{_NAME}"')
_CALL = re.compile(
    rf"{_LINE}(?:Ask )?Func ?\[{_NAME}\]"
    rf"|{_LINE}Action ?\d*+\**+:[\s*`]*+{_NAME} ?\["
    rf"|\A\W{{0,3}}{_NAME}\(\w++="  # As in Python.
    rf"|<function={_NAME}",
    re.MULTILINE | re.IGNORECASE,
)
_CALL_START = re.compile(
    rf"{_LINE}(?:Action ?\d*+\**+:|(?:Ask )?(?:Func|Agent) ?\[)|{_CALL.pattern}"
    rf"|\{{\s*+{_ARGUMENTS.pattern}",
    _CALL.flags,
)


def draft_of(text: str, dialect: Dialect) -> str:
    """What may be shown of a reply that is not whole."""
    # Half a word could be half a marker, or half a secret, which redaction would not know.
    draft = dialect.draft(text.rstrip(ascii_letters + digits + punctuation))
    return DIALECTS["tools"].draft(_CALL_START.split(draft, maxsplit=1)[0])


def refuse_stray_calls(answer: str, agent: Agent) -> None:
    """Such a call is asked for again, not run: the model may only be quoting what it was shown."""
    names = {name for groups in _CALL.findall(answer) for name in groups}
    if _ARGUMENTS.search(answer) or "<tool_call>" in answer:
        names.update(_JSON_NAME.findall(answer))
    if names & agent.funcs.keys():
        raise Unreadable(
            "Your answer holds a call, which was not made. Make it in the way that you were told, "
            "or answer without it."
        )
