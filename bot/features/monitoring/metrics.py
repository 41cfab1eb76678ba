"""Prometheus metrics. No label holds a person, a channel or anything that a model wrote."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from math import nan
from time import perf_counter

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
    disable_created_metrics,
)

from agents.context import Attempt, Context, Part
from agents.transcript import Step
from bot.features.monitoring.health import Report
from bot.platform import Operation, PlatformError, Throttled, Unavailable
from storage.tables import Turn

MOST_NAMES = 200
"""Of agents, and of Funcs. People can make any number of both."""
OTHER = "(other)"
SECONDS = (0.01, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120, 600)
LAG = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5)
TICK = 0.05


class Metrics:
    def __init__(self) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        self._names: defaultdict[str, set[str]] = defaultdict(set)

        def counter(name: str, about: str, *labels: str) -> Counter:
            return Counter(name, about, labels, "threadshot", registry=self.registry)

        def gauge(name: str, about: str, *labels: str) -> Gauge:
            return Gauge(name, about, labels, "threadshot", registry=self.registry)

        def timer(
            name: str, about: str, *labels: str, to: tuple[float, ...] = SECONDS
        ) -> Histogram:
            return Histogram(name, about, labels, "threadshot", registry=self.registry, buckets=to)

        self.turns = counter("turns", "Turns that ended.", "platform", "agent", "outcome")
        self.turn_time = timer("turn_seconds", "From a turn's start to its outcome.", "agent")
        self.turn_wait = timer("turn_wait_seconds", "From being stored to starting.", "platform")
        self.requests = counter("model_requests", "Requests, retries included.", "model", "result")
        self.request_time = timer("model_seconds", "One request to a model.", "model")
        self.tokens = counter("model_tokens", "Tokens spent.", "model", "direction")
        self.calls = counter("func_calls", "Calls of Funcs.", "func", "status")
        self.call_time = timer("func_seconds", "One call of a Func.", "func")
        self.platform_errors = counter(
            "platform_errors", "Failed calls to show a turn.", "platform", "operation", "kind"
        )
        self.undelivered = counter("delivery_failures", "Answers given up on.", "platform")
        self.pending = gauge("queue_pending", "Turns still to be run or shown.")
        self.oldest = gauge("queue_oldest_seconds", "The longest wait of a turn that could start.")
        self.workers = gauge("workers", "Live processes that run turns.")
        self.sockets = gauge("socket_up", "Whether events are getting through.", "platform")
        self.checks = gauge("check_ok", "Whether a check of /readyz passes.", "check")
        self.lag = timer("event_loop_lag_seconds", "How late a timer fires.", to=LAG)

    def observe(self, part: Part, context: Context) -> AbstractContextManager[None]:
        if isinstance(part, Attempt):
            return self._asking(part)
        return self._calling(part, context) if isinstance(part, Step) else nullcontext()

    def turn_ended(self, turn: Turn, waited: float, seconds: float) -> None:
        agent = self._bounded("agent", turn.agent)
        self.turns.labels(turn.platform, agent, turn.transcript.outcome).inc()
        self.turn_time.labels(agent).observe(seconds)
        self.turn_wait.labels(turn.platform).observe(waited)

    def call_failed(self, platform: str, operation: Operation, error: PlatformError) -> None:
        passing = "throttled" if isinstance(error, Throttled) else "unavailable"
        kind = passing if isinstance(error, Unavailable) else "refused"
        self.platform_errors.labels(platform, operation, kind).inc()

    def hear_discord(self, record: logging.LogRecord) -> bool:
        """discord.py waits out most 429s by itself, and tells only its log."""
        if "429. Retrying" in str(record.msg):
            self.platform_errors.labels("discord", OTHER, "throttled").inc()
        return True

    def take(self, report: Report) -> None:
        """What the database did not say is NaN, which no alert mistakes for an empty queue."""
        probed = report.probed
        self.pending.set(probed.backlog.pending if probed else nan)
        self.oldest.set(probed.backlog.longest_wait if probed else nan)
        self.workers.set(probed.workers if probed and probed.workers is not None else nan)
        for platform, up in report.sockets.items():
            self.sockets.labels(platform).set(up)
        for name, check in report.checks.items():
            self.checks.labels(name).set(check["ok"])

    async def watch_the_loop(self) -> None:
        while True:
            due = perf_counter() + TICK
            await asyncio.sleep(TICK)
            self.lag.observe(max(0, perf_counter() - due))

    @contextmanager
    def _asking(self, attempt: Attempt) -> Iterator[None]:
        started, result = perf_counter(), "stopped"
        try:
            yield
            result = "ok"
        except Exception:
            result = "error"
            raise
        finally:
            model, usage = attempt.model.name, attempt.usage
            self.requests.labels(model, result).inc()
            self.request_time.labels(model).observe(perf_counter() - started)
            self.tokens.labels(model, "input").inc(usage.input_tokens)
            self.tokens.labels(model, "output").inc(usage.output_tokens)

    @contextmanager
    def _calling(self, step: Step, context: Context) -> Iterator[None]:
        func = self._bounded("func", step.func) if step.func in context.agent.funcs else OTHER
        try:
            with self.call_time.labels(func).time():
                yield
        finally:
            self.calls.labels(func, "stopped" if step.status == "running" else step.status).inc()

    def _bounded(self, label: str, name: str) -> str:
        seen = self._names[label]
        if len(seen) < MOST_NAMES:
            seen.add(name)
        return name if name in seen else OTHER
