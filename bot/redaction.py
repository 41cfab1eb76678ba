"""Keeping secrets out of prompts, posts, traces and logs."""

import html
import json
import re
from collections.abc import Iterable
from urllib.parse import quote, quote_plus

from bot.config import Config

OURS = ("SLACK_BOT_TOKEN", "SLACK_APP_TOKEN", "DISCORD_TOKEN", "OPENAI_API_KEY")
_SOUNDS_SECRET = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD)$", re.IGNORECASE)
SHORTEST = 8
"""Placeholders such as "ollama" are not worth garbling answers for."""


def spellings(secrets: Iterable[str]) -> list[str]:
    """Each as it is, and as an address, JSON or HTML would hold it. The longest come first."""
    found = set()
    for secret in secrets:
        if len(secret) >= SHORTEST:
            in_json = json.dumps(secret)[1:-1]
            found |= {secret, in_json, in_json.replace("/", r"\/"), html.escape(secret)}
            found |= {quote(secret, safe=""), quote(secret), quote_plus(secret, safe="/?:@")}
    return sorted(found, key=len, reverse=True)


class Redactor:
    def __init__(self, config: Config) -> None:
        self._secrets: list[str] = []
        models = (config.model, *config.models.values())
        named = (*OURS, config.embeddings.api_key_env, *(m.api_key_env or "" for m in models))
        lent = (name for each in config.mcp.values() for name in (each.token_env, *each.pass_env))
        self.add(config.env.get(name, "") for name in (*named, *lent))
        self.add(config.storage_passwords)
        # The keys that Python agents use. A short value or a path is likely something else.
        self.add(
            value
            for name, value in config.env.items()
            if _SOUNDS_SECRET.search(name) and len(value) >= 16 and not value.startswith("/")
        )

    def add(self, secrets: Iterable[str]) -> None:
        self._secrets = sorted({*self._secrets, *spellings(secrets)}, key=len, reverse=True)

    def __call__(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "[secret]")
        return text
