"""The checks behind /healthz and /readyz."""

from __future__ import annotations

import asyncio
import logging
from dataclasses import dataclass
from time import monotonic
from typing import TYPE_CHECKING, Any

from storage import load
from storage.load import Backlog

if TYPE_CHECKING:
    from bot.service import Service

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Probed:
    """What the database said."""

    seconds: float
    backlog: Backlog
    workers: int | None
    """None until the service has started, and with it the queue."""


@dataclass(frozen=True)
class Report:
    sockets: dict[str, bool]
    probed: Probed | None
    checks: dict[str, dict[str, Any]]

    @property
    def ready(self) -> bool:
        return all(check["ok"] for check in self.checks.values())


class Health:
    def __init__(self, service: Service) -> None:
        self.started = False
        self._service = service
        self._probing: asyncio.Task[Probed | str] | None = None
        self._asked_at = 0.0

    async def report(self, patience: float) -> Report:
        service = self._service
        found = await self._ask_the_database(patience)
        sockets = {name: platform.healthy for name, platform in service.platforms.items()}
        checks: dict[str, dict[str, Any]] = {
            "started": {"ok": self.started},
            "sockets": {"ok": all(sockets.values()), **sockets},
            "not_draining": {"ok": not service.dispatcher.draining},
        }
        if isinstance(found, str):
            checks["database"] = {"ok": False, "problem": found}
            checks["queue"] = {"ok": False, "problem": "Unknown without the database."}
            return Report(sockets, None, checks)
        checks["database"] = {"ok": True, "seconds": round(found.seconds, 3)}
        checks["queue"] = self._queue(found)
        return Report(sockets, found, checks)

    def close(self) -> None:
        if self._probing:
            self._probing.cancel()

    def _queue(self, found: Probed) -> dict[str, Any]:
        pending, waited = found.backlog
        facts = {"pending": pending, "oldest_seconds": round(waited, 1), "workers": found.workers}
        if found.workers == 0:
            problem = "No worker is alive. Start `threadshot worker`."
        elif waited > self._service.config.monitoring.queue_seconds:
            problem = "A turn has waited too long. The workers are full, stuck, or lack a token."
        else:
            return {"ok": True, **facts}
        return {"ok": False, **facts, "problem": problem}

    async def _ask_the_database(self, patience: float) -> Probed | str:
        """A query waits for as long as the database is away, so all askers share one probe."""
        if not self._probing or self._probing.done():
            self._probing, self._asked_at = asyncio.create_task(self._probe()), monotonic()
        probing, asked_at = self._probing, self._asked_at
        await asyncio.wait([probing], timeout=max(0, asked_at + patience - monotonic()))
        if probing.done():
            return probing.result()
        return f"No answer for {monotonic() - asked_at:.1f} seconds."

    async def _probe(self) -> Probed | str:
        service, started = self._service, monotonic()
        try:
            await service.db.write(load.try_writing)
            backlog = await service.db.read(load.backlog, [*service.platforms])
            workers = await service.dispatcher.workers() if self.started else None
        except Exception as error:
            log.warning("The database failed its check: %s", error)
            return f"It failed with {type(error).__name__}. The log has the cause."
        return Probed(monotonic() - started, backlog, workers)
