"""`[network]` and `[search]` in config.toml."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator
from yarl import URL


def host_of(address: str | URL) -> str:
    """The one spelling of a host, with its port unless that is the usual one."""
    try:
        url = URL(address if "://" in str(address) else f"https://{address}")
    except ValueError:
        url = URL()
    host = url.host_port_subcomponent
    if not host or set(host) & set("*, "):
        raise ValueError(f"`{address}` is not a host, such as wiki.example.com or 10.0.0.5:8080.")
    return host


class NetworkSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)

    allow_hosts: list[Annotated[str, AfterValidator(host_of)]] = []
    """Internal hosts that may be reached. A port other than 80 and 443 must be named."""
    seconds: float = Field(default=30, gt=0)
    """For one request, its redirects and its reply."""

    def allowing(self, url: str) -> Self:
        """For an address that the operator wrote in the config."""
        return self.model_copy(update={"allow_hosts": [*self.allow_hosts, host_of(url)]})


class SearchSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)

    engine: Literal["wikipedia", "searxng", "brave"] = "wikipedia"
    url: str = ""
    """Where the engine answers, if not at its usual address."""

    @model_validator(mode="after")
    def _can_be_found(self) -> Self:
        if self.engine == "searxng" and not self.url:
            raise ValueError("SearXNG needs a `url`, such as https://searx.example.com/search.")
        if self.url:
            host_of(self.url)
        return self
