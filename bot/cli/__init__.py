"""The `threadshot` command. Each subject has a module, which imports heavy things when it runs."""

from bot.cli import (  # noqa: F401 - they add their commands
    asking,
    authoring,
    chatting,
    hosting,
    operations,
    serving,
    setup,
    testing,
    web,
)
from bot.cli.base import main

__all__ = ["main"]
