"""`[monitoring]` in config.toml."""

from collections.abc import Mapping
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, HttpUrl, ValidationError

from agents.errors import ThreadshotError
from bot.listening import Listen


class MonitoringSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)

    listen: Listen = ""
    """Where to serve /healthz, /readyz and /metrics."""
    queue_seconds: float = Field(default=60, gt=0)
    """How long a turn may wait for a worker before the queue counts as stuck."""
    logs: Literal["text", "json"] = "text"
    traces_url: HttpUrl | None = None
    """The whole address that takes spans, by OTLP over HTTP."""
    trace_text: bool = False
    """Whether spans hold questions, answers, arguments and results."""

    def overridden_by(self, env: Mapping[str, str]) -> Self:
        """Several processes share one file, so each key has a variable that wins over it."""
        given = {key: env[name] for key, _ in self if (name := variable(key)) in env}
        try:
            return self.model_validate(dict(self) | given)
        except ValidationError as error:
            fault = error.errors()[0]
            name, why = variable(str(fault["loc"][0])), fault["msg"].removeprefix("Value error, ")
            raise ThreadshotError(f"{name}: {why}") from None


def variable(key: str) -> str:
    return f"THREADSHOT_MONITORING_{key.upper()}"
