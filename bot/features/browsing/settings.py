"""`[network]` and `[search]` in config.toml."""

from pydantic import BaseModel, ConfigDict


class NetworkSettings(BaseModel):
    model_config = ConfigDict(extra="forbid")


class SearchSettings(BaseModel):
    model_config = ConfigDict(extra="forbid")
