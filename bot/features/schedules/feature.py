"""Schedules."""

from bot.features.base import Feature


class Schedules(Feature):
    pass
