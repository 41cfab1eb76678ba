"""What an operator sees of a running process."""

from __future__ import annotations

import logging
from typing import TYPE_CHECKING

from agents.context import Observer
from bot.features.base import Feature
from bot.platform import Operation, PlatformError
from storage.tables import Turn

if TYPE_CHECKING:
    from bot.features.monitoring.endpoints import Endpoints
    from bot.features.monitoring.metrics import Metrics
    from bot.features.monitoring.traces import Traces
    from bot.service import Service

log = logging.getLogger(__name__)

OTLP_ENDPOINTS = ("OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT")


class Monitoring(Feature):
    def __init__(self, service: Service) -> None:
        super().__init__(service)
        self.observers: list[Observer] = []
        self._metrics: Metrics | None = None
        self._endpoints: Endpoints | None = None
        self._traces: Traces | None = None

    async def listen(self) -> None:
        """For processes that stay up, before their slow start: it must not be taken for a death."""
        if self.service.config.monitoring.listen:
            from bot.features.monitoring.endpoints import Endpoints
            from bot.features.monitoring.metrics import Metrics

            self._metrics = Metrics()
            self.observers.append(self._metrics.observe)
            self.service.background.keep_going(self._metrics.watch_the_loop)
            self._endpoints = Endpoints(self.service, self._metrics)
            await self._endpoints.start()

    async def start(self) -> None:
        config = self.service.config
        in_env = any(map(config.env.get, OTLP_ENDPOINTS))
        url = config.monitoring.traces_url
        if (in_env or url) and config.env.get("OTEL_TRACES_EXPORTER") != "none":
            from bot.features.monitoring.traces import Traces

            self._traces = Traces(None if in_env else str(url), config.monitoring.trace_text)
            self.observers.append(self._traces.observe)

    async def work(self) -> None:
        if self._endpoints:
            self._endpoints.health.started = True

    def turn_ended(self, turn: Turn, waited: float, seconds: float) -> None:
        usage = turn.transcript.usage
        facts = {
            "turn": turn.id,
            "platform": turn.platform,
            "agent": turn.agent,
            "outcome": turn.transcript.outcome,
            "waited": round(waited, 3),
            "seconds": round(seconds, 3),
            "input_tokens": usage.input_tokens,
            "output_tokens": usage.output_tokens,
        }
        log.info("Turn ended", extra={"facts": facts})
        if self._metrics:
            self._metrics.turn_ended(turn, waited, seconds)

    def call_failed(self, platform: str, operation: Operation, error: PlatformError) -> None:
        if self._metrics:
            self._metrics.call_failed(platform, operation, error)

    def delivery_failed(self, platform: str) -> None:
        if self._metrics:
            self._metrics.undelivered.labels(platform).inc()

    async def close(self) -> None:
        if self._traces:
            await self._traces.close()
        if self._endpoints:
            await self._endpoints.close()
