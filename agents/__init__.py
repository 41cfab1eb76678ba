"""Agents that learn from worked examples. Usable alone, as a library."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from agents.library import *  # noqa: F403


def __getattr__(name: str) -> Any:
    # Loading on first use keeps `import agents.errors`, and so the command line, quick.
    if name.lstrip("_")[:1].isupper() or name in (
        "__all__",
        "call",
        "connect",
        "load",
        "run",
        "vote",
    ):
        return getattr(import_module("agents.library"), name)
    raise AttributeError(f"module 'agents' has no attribute {name!r}")
