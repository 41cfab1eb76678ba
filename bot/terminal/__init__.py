"""The terminal: a third platform, with the same turns, steps and commands."""
