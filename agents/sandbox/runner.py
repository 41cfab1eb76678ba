"""Runs Python in a pool of monty processes, each time in a fresh session and under limits."""

from __future__ import annotations

import atexit
import json
import sys
import threading
import time
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from agents.errors import FuncError
from agents.text import shorten

if TYPE_CHECKING:
    from pydantic_monty import AsyncMonty, Frame, MontyError, ResourceLimits

SECONDS = 2.0
SLEEP_SECONDS = 5.0
MEMORY_MB = 64
OUTPUT_CHARS = 1_000_000
PROCESSES = 8

# The result becomes JSON inside, where a vast or tangled one meets the sandbox's limits.
_PRELUDE = f"""
import json as _json

class Message:
    def __init__(self, text, embeds=None):
        self.text = text
        self.embeds = embeds or {{}}
    def __repr__(self):
        return self.text

UserStorage = dict

def _as_json(value, str=str):
    return _json.dumps(value, default=str, ensure_ascii=False)[:{OUTPUT_CHARS + 1}]
"""
_CODE = "<python-input-1>"  # What monty calls a session's second snippet.

_pool: AsyncMonty | None = None


class SandboxError(FuncError):
    def __init__(self, reason: str, line: int = 0) -> None:
        super().__init__(f"{reason} (line {line})" if line else reason)
        self.reason = reason
        self.line = line


async def run_python(
    code: str,
    expression: str = "None",
    inputs: Mapping[str, Any] | None = None,
    timezone: str = "UTC",
) -> Any:
    """Run `code` with `inputs` as globals, then give the value of `expression` as JSON data."""
    from pydantic_monty import MontyError

    limits: ResourceLimits = {
        "max_feed_duration_secs": SECONDS,
        "max_total_sleep_secs": SLEEP_SECONDS,
        "max_memory": MEMORY_MB << 20,
    }
    pool = await _started()
    try:
        async with pool.checkout(limits=limits, os_policy={"timezone": timezone}) as session:
            await session.feed_run(_PRELUDE, inputs={"__name__": "funcs", **(inputs or {})})
            await session.feed_run(f"{code}\nNone", print_callback=_discard)
            text = await session.feed_run(f"_as_json({expression})", print_callback=_discard)
    except MontyError as error:
        raise _explained(error) from None
    if len(text) > OUTPUT_CHARS:
        raise SandboxError(f"The output is over {OUTPUT_CHARS:,} characters. Return less.")
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        raise SandboxError("The result is too deeply nested, or a number is too long.") from None


async def close() -> None:
    """End the processes. The next call starts new ones."""
    global _pool
    pool, _pool = _pool, None
    if pool:
        await pool.__aexit__(None, None, None)


async def _started() -> AsyncMonty:
    """The process's one pool. It runs on monty's own threads, so any event loop may use it."""
    global _pool
    if _pool is None:
        from pydantic_monty import AsyncMonty

        pool = await AsyncMonty(
            min_processes=0,  # So one that loses a race to start holds nothing.
            max_processes=PROCESSES,
            request_timeout=SECONDS * 15,
            # Counting CPU time keeps a busy machine from failing sound code.
            execution_clock="cpu" if sys.platform == "linux" else "wall",
        ).__aenter__()
        _pool = _pool or pool
    return _pool


@atexit.register
def _outwait_native_threads() -> None:
    """Python aborts if it exits while a thread of monty's is still handing over a result."""
    for _ in range(1_000):
        if sys._current_frames().keys() <= {thread.ident for thread in threading.enumerate()}:
            return
        time.sleep(0.001)


def _discard(stream: str, text: str) -> None:
    """Printed text would otherwise reach the service's own output."""


def _explained(error: MontyError) -> SandboxError:
    frames: list[Frame] = getattr(error, "traceback", list)()
    line = next((frame.line for frame in reversed(frames) if frame.filename == _CODE), 0)
    reason = shorten(str(error), 1000)
    if getattr(error, "timed_out", False) or reason.startswith("TimeoutError: feed time limit"):
        reason = f"Stopped: the code ran for over {SECONDS:g} seconds."
    elif reason.startswith("MemoryError"):
        reason = f"Stopped: the code needed over {MEMORY_MB} MB of memory."
    return SandboxError(reason, line)
