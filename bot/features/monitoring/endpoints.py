"""/healthz, /readyz and /metrics."""

from __future__ import annotations

import asyncio
import logging
from typing import TYPE_CHECKING

from aiohttp import web
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from bot.features.monitoring.health import Health, Report
from bot.features.monitoring.metrics import Metrics
from bot.features.monitoring.settings import variable
from bot.listening import host_and_port, listen_at

if TYPE_CHECKING:
    from bot.service import Service

log = logging.getLogger(__name__)
_discord_log = logging.getLogger("discord.http")

DATABASE_SECONDS = 2.0
LIVENESS_SECONDS = 0.5
"""A prober may give up after a second, and a slow database must not get this process killed."""


class Endpoints:
    def __init__(self, service: Service, metrics: Metrics) -> None:
        self._listen = service.config.monitoring.listen
        self.health = Health(service)
        self._metrics = metrics
        app = web.Application()
        app.router.add_get("/healthz", self._alive)
        app.router.add_get("/readyz", self._ready)
        app.router.add_get("/metrics", self._scrape)
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)

    async def start(self) -> None:
        _discord_log.addFilter(self._metrics.hear_discord)
        await self._runner.setup()
        setting = f"`[monitoring] listen`, or for this process alone as {variable('listen')}"
        site = web.SockSite(self._runner, listen_at(*host_and_port(self._listen), setting))
        await site.start()
        log.info("Serving /healthz, /readyz and /metrics at %s", site.name)

    async def close(self) -> None:
        await self._runner.cleanup()
        self.health.close()
        _discord_log.removeFilter(self._metrics.hear_discord)

    async def _alive(self, _: web.Request) -> web.Response:
        return _shown(await self.health.report(LIVENESS_SECONDS), 200)

    async def _ready(self, _: web.Request) -> web.Response:
        report = await self.health.report(DATABASE_SECONDS)
        return _shown(report, 200 if report.ready else 503)

    async def _scrape(self, _: web.Request) -> web.Response:
        self._metrics.take(await self.health.report(DATABASE_SECONDS))
        body = await asyncio.to_thread(generate_latest, self._metrics.registry)
        return web.Response(body=body, headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4})


def _shown(report: Report, status: int) -> web.Response:
    return web.json_response({"ready": report.ready, "checks": report.checks}, status=status)
