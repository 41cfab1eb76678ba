"""Two requests to glibc's allocator, which keep the process small. Elsewhere they do nothing."""

import ctypes
import sys

M_ARENA_MAX = -8


def share_one_heap() -> None:
    """Otherwise each thread has its own, and what one frees the others cannot use."""
    _glibc("mallopt", M_ARENA_MAX, 1)


def return_freed_memory() -> None:
    _glibc("malloc_trim", 0)


def _glibc(name: str, *arguments: int) -> None:
    if sys.platform == "linux" and (function := getattr(ctypes.CDLL(None), name, None)):
        function(*arguments)
