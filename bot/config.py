"""The operator's settings: `config.toml`, and secrets from the environment or `.env`."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt

from agents.errors import ThreadshotError

Count = Annotated[NonNegativeInt, Field(strict=True)]


class ConfigError(ThreadshotError):
    pass


class Section(BaseModel):
    # Discord's ids are often written as numbers.
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)


class SlackConfig(Section):
    admins: list[str] = []
    command: str = Field("agent", pattern=r"^[a-z0-9_-]{1,25}$")
    api_url: str = "https://slack.com/api/"


class DiscordConfig(Section):
    admins: list[str] = []
    guilds: list[str] = []
    api_url: str = "https://discord.com/api/v10"
    gateway_url: str = "wss://gateway.discord.gg/"
