"""Choosing the dialect: native tools, unless the server turns out not to have them."""

from agents.agent import Agent
from agents.asking import complete
from agents.context import Context
from agents.dialects.base import user
from agents.models.base import Completion, DialectName, Model, Request
from agents.models.embedded import DEFAULT_MODEL

_PADDING_WORDS = 150
_PING = {
    "type": "function",
    "function": {
        "name": "ping",
        "description": "Checks the line. " + "ping " * _PADDING_WORDS,
        "parameters": {"type": "object", "properties": {}},
    },
}


def dialect_for(agent: Agent, model: Model) -> tuple[DialectName, bool]:
    """The dialect to use, and whether it is only a guess."""
    for choice in (model.dialect, agent.dialect):
        if choice != "auto":
            return choice, False
    if model.name == DEFAULT_MODEL and any(one[0].steps for one in agent.examples):
        return "codeshot", False  # With calls to copy, it measures better under our grammar.
    if model.learned_dialect not in (None, "tools"):
        return model.learned_dialect or "tools", False
    return "tools", True


async def tools_were_ignored(
    model: Model, request: Request, completion: Completion, context: Context
) -> bool:
    """Tell a model that needed no call from a server that drops `tools` without a word.

    Until a model has made a call, one small request settles it. Its tool is padded, so a server
    that passes tools on shows that in its count of tokens even if the model makes no call.
    """
    if model.learned_dialect or not request.tools:
        return model.learned_dialect not in (None, "tools")
    if not completion.calls:
        probe = Request([user("Call the ping tool.")], [_PING], max_tokens=64)
        reply = await complete(model, probe, context)
        counted = reply.usage.input_tokens
        miscounted = 0 < counted == completion.usage.input_tokens
        if not (reply.calls or counted > _PADDING_WORDS or miscounted):
            return True
    model.learned_dialect = "tools"
    return False
