"""Funcs whose Python is not trusted. They run in pydantic-monty, with no files and no network."""

from agents.sandbox.funcs import sandboxed_funcs, try_funcs
from agents.sandbox.runner import SandboxError, close, run_python

__all__ = ["SandboxError", "close", "run_python", "sandboxed_funcs", "try_funcs"]
