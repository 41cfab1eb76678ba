"""The rule that keeps a page from making an agent send private text away."""

from __future__ import annotations

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING

from agents.calls import Waiting

if TYPE_CHECKING:
    from bot.context import ChatContext


async def clear_to_send(context: ChatContext, *, configured: bool) -> bool:
    """Wait for approval where it is due. Returns whether a redirect may lead to another host.

    Call it before looking the host up, since a name can carry text too.
    """
    if (context.step and context.step.decided_by) or not await context.could_leak():
        return True
    if not configured:
        raise Waiting("asker")
    return False


@asynccontextmanager
async def reading(context: ChatContext, *, private: bool) -> AsyncIterator[None]:
    """Around a call whose result, or whose error, anyone could have written.

    It is noted afterwards: the calls beside this one were composed without it, and need not wait.
    """
    try:
        yield
    finally:
        await context.took_in("outside")
        if private:
            await context.took_in("private")
