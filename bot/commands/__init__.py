"""Every command, defined once. A button, a menu and a form each just run one."""

from bot.commands import (  # noqa: F401 - they fill the table
    access,
    conversation,
    knowledge,
    personal,
    picking,
    playground,
    releasing,
    reports,
    secrets,
    servers,
    teaching,
    writing,
)
from bot.commands.picking import suggest
from bot.commands.running import act, answer_typed_command, typed_command
from bot.commands.table import signatures

__all__ = ["act", "answer_typed_command", "signatures", "suggest", "typed_command"]
