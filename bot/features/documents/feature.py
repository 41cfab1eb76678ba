"""Documents."""

from bot.features.base import Feature


class Documents(Feature):
    pass
