"""The Funcs that any agent may name. Descriptions are terse: each request pays for them."""

from datetime import UTC

from agents import delegation
from agents.calculator import evaluate
from agents.clock import asker_zone, find_zone, now_in
from agents.context import Context
from agents.funcs import Func


async def calculate(expression: str) -> str:
    """Exact arithmetic, such as (2 + 3) * 4^2."""
    return evaluate(expression)


async def clock(context: Context, timezone: str = "") -> str:
    """The date and time now: the user's, or in a city or time zone."""
    return now_in(find_zone(timezone, context.asker))


# Fixie's examples pass these some text, often "-", which means nothing.


async def base_prompt(context: Context, text: str = "") -> str:
    """Your instructions."""
    return context.agent.instructions


async def local_datetime(context: Context, text: str = "") -> str:
    """The user's date and time."""
    return now_in(asker_zone(context.asker))


async def utc_datetime(text: str = "") -> str:
    """The date and time in UTC."""
    return now_in(UTC)


BUILTINS: dict[str, Func] = {
    func.name: func
    for func in (
        Func.of(calculate, repeatable=True),
        Func.of(clock, repeatable=True),
        *delegation.FUNCS,
        *(
            Func.of(function, name=prefix + function.__name__, repeatable=True)
            for function in (base_prompt, local_datetime, utc_datetime)
            for prefix in ("fixie_", "")
        ),
    )
}
