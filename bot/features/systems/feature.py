"""Gives an agent the HTTP Funcs, MCP tools and remote Funcs that its file lists."""

from __future__ import annotations

from typing import TYPE_CHECKING

from bot.features.base import Feature
from bot.features.systems.secrets import Vault

if TYPE_CHECKING:
    from bot.service import Service


class Systems(Feature):
    def __init__(self, service: Service) -> None:
        super().__init__(service)
        self.vault = Vault(service)
