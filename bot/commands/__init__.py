"""Every command, defined once. A button, a menu and a form each just run one."""

from bot.commands import admin, conversation, picking  # noqa: F401 - they fill the table
from bot.commands.picking import options
from bot.commands.running import act, answer_typed_command, typed_command
from bot.commands.table import signatures

__all__ = ["act", "answer_typed_command", "options", "signatures", "typed_command"]
