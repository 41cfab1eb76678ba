"""Logs go to standard error, without secrets, and name the turn that they came from.

A record may bring `extra={"facts": {…}}`, which become fields in JSON and `name=value` in text.
"""

import json
import logging
from collections.abc import Callable
from contextvars import ContextVar
from datetime import UTC, datetime

turn_id: ContextVar[str] = ContextVar("turn_id", default="")


class Formatter(logging.Formatter):
    def __init__(self, layout: str, redact: Callable[[str], str]) -> None:
        super().__init__(layout, "%Y-%m-%d %H:%M:%S")
        self._redact = redact

    def formatMessage(self, record: logging.LogRecord) -> str:
        facts = (f"{name}={value}" for name, value in getattr(record, "facts", {}).items())
        line = " ".join((super().formatMessage(record), *facts))
        return f"{line} (turn {turn_id.get()})" if turn_id.get() else line

    def format(self, record: logging.LogRecord) -> str:
        return self._redact(super().format(record))


class JsonFormatter(logging.Formatter):
    def __init__(self, redact: Callable[[str], str]) -> None:
        super().__init__()
        self._redact = redact

    def format(self, record: logging.LogRecord) -> str:
        fields = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname,
            "logger": record.name,
            "message": record.getMessage(),
        }
        if turn_id.get():
            fields["turn"] = turn_id.get()
        fields |= getattr(record, "facts", {})
        if record.exc_info:
            fields["exception"] = self.formatException(record.exc_info)
        # Before the escaping, which would disguise a secret.
        return json.dumps({k: self._redact(v) if type(v) is str else v for k, v in fields.items()})


def log_to_stderr(redact: Callable[[str], str], *, serving: bool, as_json: bool = False) -> None:
    """A service logs with times. A command at a prompt only speaks of what is wrong."""
    handler = logging.StreamHandler()
    layout = "%(asctime)s %(levelname)s %(message)s" if serving else "%(message)s"
    handler.setFormatter(JsonFormatter(redact) if as_json else Formatter(layout, redact))
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(as_json)
    for package in ("agents", "bot", "storage"):
        logging.getLogger(package).setLevel(logging.INFO if serving else logging.WARNING)
