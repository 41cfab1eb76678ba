"""The tables, their migrations and every query."""
