"""Keeping the exact model requests of turns that were asked in a browser."""

from __future__ import annotations

import json
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any

from agents.models.base import Completion, Request
from agents.text import cut_middle, storable
from agents.transcript import Usage
from storage import turns, web
from storage.database import Transaction
from storage.tables import Turn

if TYPE_CHECKING:
    from bot.service import Service

MOST_CHARS = 200_000


def keep_trace(
    service: Service,
    turn_id: str,
    model: str,
    request: Request,
    reply: Completion | Exception,
    seconds: float,
) -> None:
    failed = isinstance(reply, Exception)
    usage = Usage() if isinstance(reply, Exception) else reply.usage
    got = {"error": str(reply)} if isinstance(reply, Exception) else asdict(reply)
    sent = replace(request, messages=[*request.messages])

    def text(fields: dict[str, Any]) -> str:
        given = {name: value for name, value in fields.items() if value or value == 0.0}
        written = json.dumps(given, ensure_ascii=False, indent=2, default=str)
        return cut_middle(service.redact(storable(written)), MOST_CHARS)

    def store(tx: Transaction) -> None:
        turn = turns.get(tx, turn_id)
        if turn and turn.kind == "question" and _in_a_browser(tx, turn):
            trace = web.Trace(
                turn=turn_id,
                after_steps=sum(1 for _ in turn.transcript.walk()),
                model=model,
                seconds=seconds,
                failed=failed,
                **asdict(usage),
            )
            web.add_trace(tx, trace, text(asdict(sent)), text(got))

    service.db.write(store)


def _in_a_browser(tx: Transaction, turn: Turn) -> bool:
    return bool(web.valid_tokens(tx, workspace=turn.workspace, person=turn.author, kind="browser"))
