"""Memory."""

from bot.features.base import Feature


class Memory(Feature):
    pass
