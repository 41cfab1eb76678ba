"""Keeping the operator's secrets out of prompts, posts, traces and logs."""

import re
from collections.abc import Iterable
from urllib.parse import quote

from bot.config import Config

OURS = ("SLACK_BOT_TOKEN", "SLACK_APP_TOKEN", "DISCORD_TOKEN", "OPENAI_API_KEY")
_SOUNDS_SECRET = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD)$", re.IGNORECASE)


class Redactor:
    def __init__(self, config: Config) -> None:
        self._secrets: list[str] = []
        models = (config.model, *config.models.values())
        named = (*OURS, config.embeddings.api_key_env, *(m.api_key_env or "" for m in models))
        self.add(config.env.get(name, "") for name in named)
        # The keys that Python agents use. A short value or a path is likely something else.
        self.add(
            value
            for name, value in config.env.items()
            if _SOUNDS_SECRET.search(name) and len(value) >= 16 and not value.startswith("/")
        )

    def add(self, secrets: Iterable[str]) -> None:
        # Placeholders such as "ollama" are not worth garbling answers for.
        forms = {form for s in secrets if len(s) >= 8 for form in (s, quote(s, safe=""))}
        self._secrets = sorted({*self._secrets, *forms}, key=len, reverse=True)

    def __call__(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "[secret]")
        return text
