"""Logs go to standard error, without secrets, and name the turn that they came from."""

import logging
from collections.abc import Callable
from contextvars import ContextVar

turn_id: ContextVar[str] = ContextVar("turn_id", default="")


class Formatter(logging.Formatter):
    def __init__(self, layout: str, redact: Callable[[str], str]) -> None:
        super().__init__(layout, "%Y-%m-%d %H:%M:%S")
        self._redact = redact

    def formatMessage(self, record: logging.LogRecord) -> str:
        line = super().formatMessage(record)
        return f"{line} (turn {turn_id.get()})" if turn_id.get() else line

    def format(self, record: logging.LogRecord) -> str:
        return self._redact(super().format(record))


def log_to_stderr(redact: Callable[[str], str], *, serving: bool) -> None:
    """A service logs with times. A command at a prompt only speaks of what is wrong."""
    handler = logging.StreamHandler()
    layout = "%(asctime)s %(levelname)s %(message)s" if serving else "%(message)s"
    handler.setFormatter(Formatter(layout, redact))
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    for package in ("agents", "bot", "storage"):
        logging.getLogger(package).setLevel(logging.INFO if serving else logging.WARNING)
