"""Attachments."""

from bot.features.base import Feature


class Attachments(Feature):
    pass
