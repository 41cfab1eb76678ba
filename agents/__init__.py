"""Agents that learn from worked examples. Usable alone, as a library."""
