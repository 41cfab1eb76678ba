"""Browsing."""

from bot.features.base import Feature


class Browsing(Feature):
    pass
