"""Systems."""

from bot.features.base import Feature


class Systems(Feature):
    pass
