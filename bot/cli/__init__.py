"""The `threadshot` command. Each subject has a module, which imports heavy things when it runs."""

from bot.cli import asking, serving  # noqa: F401 - they add their commands
from bot.cli.base import main

__all__ = ["main"]
