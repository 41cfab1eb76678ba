"""`[mcp.NAME]` in config.toml."""

from typing import Self

from pydantic import BaseModel, ConfigDict, model_validator

from bot.features.browsing.settings import host_of


class McpSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    url: str = ""
    token_env: str = ""
    """The variable that holds the bearer token for `url`."""
    command: str = ""
    args: list[str] = []
    env: dict[str, str] = {}
    pass_env: list[str] = []
    """The secrets that `command` is given. It gets no others."""
    shared: bool = False
    """Whether agents made in chat may list its tools."""

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if bool(self.url) == bool(self.command):
            raise ValueError("give either a `url` or a `command`.")
        if self.url:
            host_of(self.url)
        return self
