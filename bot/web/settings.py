"""`[web]` in config.toml."""

import re

from pydantic import BaseModel, ConfigDict, field_validator

WEB = "web"
"""The platform's name."""

_HOST = r"(\[[\da-f:]+\]|[\w.-]+)"


class WebSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True, str_to_lower=True)

    listen: str = ""
    """With this set, `serve` hosts the playground and the API."""
    url: str = ""
    """Where browsers find it, if that is not `listen`, as behind a proxy."""

    @property
    def address(self) -> tuple[str, int]:
        host, _, port = (self.listen or "127.0.0.1:8700").rpartition(":")
        return host.strip("[]"), int(port)

    @field_validator("listen")
    @classmethod
    def _host_and_port(cls, listen: str) -> str:
        match = re.fullmatch(rf"{_HOST}:([0-9]{{1,5}})", listen)
        if listen and not (match and int(match[2]) < 65_536):
            raise ValueError('write a host and a port, as in "127.0.0.1:8700".')
        return listen

    @field_validator("url")
    @classmethod
    def _origin(cls, url: str) -> str:
        if url and not re.fullmatch(rf"https?://{_HOST}(:[0-9]+)?/?", url):
            raise ValueError('write an address with no path, as in "https://agents.example.com".')
        # As a browser writes an Origin.
        return url.removesuffix("/").removesuffix(":443" if url.startswith("https") else ":80")
