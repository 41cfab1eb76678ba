"""`[web]` in config.toml."""

import re

from pydantic import BaseModel, ConfigDict, field_validator

from bot.listening import HOST, Listen, host_and_port

WEB = "web"
"""The platform's name."""


class WebSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True, str_to_lower=True)

    listen: Listen = ""
    """With this set, `serve` hosts the playground and the API."""
    url: str = ""
    """Where browsers find it, if that is not `listen`, as behind a proxy."""

    @property
    def address(self) -> tuple[str, int]:
        return host_and_port(self.listen or "127.0.0.1:8700")

    @field_validator("url")
    @classmethod
    def _origin(cls, url: str) -> str:
        if url and not re.fullmatch(rf"https?://{HOST}(:[0-9]+)?/?", url):
            raise ValueError('write an address with no path, as in "https://agents.example.com".')
        # As a browser writes an Origin.
        return url.removesuffix("/").removesuffix(":443" if url.startswith("https") else ":80")
