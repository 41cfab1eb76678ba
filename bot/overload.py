"""The limits on how fast people ask, and on how much may wait."""

from bot.config import LimitsConfig
from bot.events import LOCAL
from storage import turns
from storage.database import Transaction
from storage.tables import Turn


def overload(tx: Transaction, turn: Turn, at: float, limits: LimitsConfig) -> str:
    """Why a turn that is asked for `at` this time cannot be queued, if it cannot."""
    in_thread, in_all, last_minute = turns.pressure(tx, turn, at)
    # The operator's own scripts in the terminal are only slowed if the operator says so.
    paced = turn.platform != LOCAL or "user_turns_per_minute" in limits.model_fields_set
    if paced and 0 < limits.user_turns_per_minute <= last_minute:
        return f"You can ask {limits.user_turns_per_minute} questions a minute. Try again shortly."
    if 0 < limits.queued_per_thread <= in_thread:
        return f"{in_thread} messages are already waiting here. Try again when they are answered."
    if 0 < limits.queued_in_all <= in_all:
        return "I have too many questions waiting. Try again in a few minutes."
    return ""
