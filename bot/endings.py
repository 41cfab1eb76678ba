"""Ending a turn from outside its run: refused, expired, declined or stopped."""

from agents.calls import abandon_calls
from agents.transcript import Outcome
from storage.tables import Turn


def end(turn: Turn, outcome: Outcome, note: str, *, retryable: bool = False) -> None:
    abandon_calls(turn.transcript)
    turn.transcript.outcome, turn.transcript.note = outcome, note
    turn.state, turn.retryable = "done", retryable
