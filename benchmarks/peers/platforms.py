"""The fake platforms, with the further calls that the peers make."""

from tests.fakes.discord import FakeDiscord
from tests.fakes.slack import FakeSlack

REACTION = "/channels/{channel}/messages/{message}/reactions/{emoji}/{user}"


class Slack(FakeSlack):
    def _accepted(self, _):
        pass

    _reactions_add = _reactions_remove = _assistant_threads_setStatus = _accepted

    def _users_conversations(self, _):
        return {"channels": list(self._channels.values())}


class Discord(FakeDiscord):
    routes = (
        *FakeDiscord.routes,
        ("PUT", REACTION, "react"),
        ("DELETE", REACTION, "react"),
        ("POST", "/applications/{app}/commands", "add_command"),
    )

    async def _on_react(self, *_, **ids):
        pass

    async def _on_add_command(self, body, files, app):
        return (await self._on_sync([*self.commands, {"type": 1} | body], files, app))[-1]


PLATFORMS = {"slack": Slack, "discord": Discord}
