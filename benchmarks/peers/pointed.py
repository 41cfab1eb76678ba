"""Run in a peer's own Python: point its chat SDK at the fake, then call its entry point.

python pointed.py MODULE ARGUMENT...
"""

import os
import sys
from importlib import import_module

if url := os.environ.get("FAKE_SLACK_API_URL"):
    from slack_sdk.web.async_base_client import AsyncBaseClient

    original = AsyncBaseClient.__init__

    def pointed(self, *args, **kwargs):
        original(self, *args, **kwargs)
        self.base_url = url

    AsyncBaseClient.__init__ = pointed
else:
    import discord
    import yarl

    discord.http.Route.BASE = os.environ["FAKE_DISCORD_API_URL"]
    gateway = yarl.URL(os.environ["FAKE_DISCORD_GATEWAY_URL"])
    discord.gateway.DiscordWebSocket.DEFAULT_GATEWAY = gateway

del sys.argv[0]
sys.exit(import_module(sys.argv[0]).main())
