"""OpenTelemetry spans, by the GenAI semantic conventions."""

import asyncio
import json
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from threading import Thread
from typing import Any

from opentelemetry.context import Context as Parent
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import OTELResourceDetector, Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.trace import Span, SpanKind, StatusCode

from agents.context import Attempt, Context, Part, Run
from agents.models.remote import RemoteModel
from agents.text import cut_middle
from agents.transcript import Step
from bot.context import ChatContext

FLUSH_SECONDS = 3
TEXT_CHARS = 16_000


class Traces:
    def __init__(self, url: str | None, with_text: bool) -> None:
        """Without `url`, the exporter reads the standard variables."""
        self._with_text = with_text
        named = {"service.name": "threadshot", **OTELResourceDetector().detect().attributes}
        # Not the global provider: through that, other libraries would send spans with text.
        self._provider = TracerProvider(resource=Resource.create(named), shutdown_on_exit=False)
        self._provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter(url)))
        self._tracer = self._provider.get_tracer("threadshot")

    def observe(self, part: Part, context: Context) -> AbstractContextManager[None]:
        if isinstance(part, Attempt):
            return self._chat(part, context)
        return self._tool(part, context) if isinstance(part, Step) else self._agent(part, context)

    async def close(self) -> None:
        """The SDK would wait half a minute for a dead collector."""
        flushing = Thread(target=self._provider.shutdown, daemon=True)
        flushing.start()
        await asyncio.to_thread(flushing.join, FLUSH_SECONDS)

    @contextmanager
    def _agent(self, run: Run, context: Context) -> Iterator[None]:
        name, transcript = run.agent.name, run.transcript
        with self._span("invoke_agent", name, context, {"gen_ai.agent.name": name}) as span:
            if self._with_text:
                asked = _message("user", transcript.question, context)
                span.set_attribute("gen_ai.input.messages", asked)
            yield
            span.set_attribute("threadshot.outcome", transcript.outcome or "")
            if transcript.outcome in ("failed", "limit"):
                _fail(span, transcript.outcome)
            if self._with_text and transcript.answer:
                answer = _message("assistant", transcript.answer, context)
                span.set_attribute("gen_ai.output.messages", answer)

    @contextmanager
    def _chat(self, attempt: Attempt, context: Context) -> Iterator[None]:
        """Never with text: a prompt holds memories and the results of private steps."""
        model, request = attempt.model, attempt.request
        known = {
            "gen_ai.provider.name": "openai",  # The API that we speak, whoever serves it.
            "gen_ai.request.model": model.name,
            "gen_ai.request.stream": True,
            "gen_ai.request.temperature": request.temperature,
            "gen_ai.request.max_tokens": request.max_tokens,
        }
        if isinstance(model, RemoteModel):
            url = model.endpoint.url
            port = url.port or (443 if url.scheme == "https" else 80)
            known |= {"server.address": url.hostname, "server.port": port}
        with self._span("chat", model.name, context, known, SpanKind.CLIENT) as span:
            try:
                yield
            finally:
                if attempt.usage.total:
                    span.set_attribute("gen_ai.usage.input_tokens", attempt.usage.input_tokens)
                    span.set_attribute("gen_ai.usage.output_tokens", attempt.usage.output_tokens)
            if reply := attempt.completion:
                reason = "length" if reply.truncated else "tool_calls" if reply.calls else "stop"
                span.set_attribute("gen_ai.response.finish_reasons", [reason])

    @contextmanager
    def _tool(self, step: Step, context: Context) -> Iterator[None]:
        exists = step.func in context.agent.funcs
        name = step.func if exists else "(unknown)"  # What a model made up is its text.
        known = {
            "gen_ai.agent.name": context.agent.name,
            "gen_ai.tool.name": name,
            "gen_ai.tool.type": "function",
            "gen_ai.tool.call.id": step.id or None,
        }
        with self._span("execute_tool", name, context, known) as span:
            yield
            span.set_attribute("threadshot.status", step.status)
            if step.status in ("failed", "unknown"):
                _fail(span, step.status)
            if self._with_text and exists and not step.private:
                arguments = json.dumps(step.args or {}, ensure_ascii=False)
                span.set_attribute("gen_ai.tool.call.arguments", _safe(arguments, context))
                if step.status == "done":
                    span.set_attribute("gen_ai.tool.call.result", _safe(step.result or "", context))

    @contextmanager
    def _span(
        self,
        operation: str,
        subject: str,
        context: Context,
        known: dict[str, Any],
        kind: SpanKind = SpanKind.INTERNAL,
    ) -> Iterator[Span]:
        known["gen_ai.operation.name"] = operation
        if isinstance(context, ChatContext) and (turn := context.turn):
            known |= {"gen_ai.conversation.id": turn.session, "threadshot.turn.id": turn.id}
        # A turn is a trace of its own, even when a call in another turn set it off.
        is_turn = operation == "invoke_agent" and not context.stack
        with self._tracer.start_as_current_span(
            f"{operation} {subject}",
            Parent() if is_turn else None,
            kind,
            {key: value for key, value in known.items() if value is not None},
            record_exception=False,  # Its message may quote what was said.
            set_status_on_exception=False,
        ) as span:
            try:
                yield span
            except Exception as error:
                _fail(span, type(error).__name__)
                raise


def _fail(span: Span, kind: str) -> None:
    span.set_attribute("error.type", kind)
    span.set_status(StatusCode.ERROR)


def _message(role: str, text: str, context: Context) -> str:
    parts = [{"type": "text", "content": _safe(text, context)}]
    return json.dumps([{"role": role, "parts": parts}], ensure_ascii=False)


def _safe(text: str, context: Context) -> str:
    return cut_middle(context.redact(text), TEXT_CHARS)
