"""The service: turns, commands, delivery and a subpackage per platform."""
