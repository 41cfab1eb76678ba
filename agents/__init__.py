"""Agents that learn from worked examples. Usable alone, as a library.

The names in `agents.library` load on first use, which keeps the command line quick to start.
"""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from agents.library import *  # noqa: F403


def __getattr__(name: str) -> Any:
    # `from agents import sandbox` asks here before it imports the submodule.
    public = name[:1].isalpha() and name.isidentifier() and not find_spec(f"agents.{name}")
    if name == "__all__" or (public and name in __dir__()):
        return getattr(import_module("agents.library"), name)
    raise AttributeError(f"module 'agents' has no attribute {name!r}")


def __dir__() -> list[str]:
    return list(import_module("agents.library").__all__)
