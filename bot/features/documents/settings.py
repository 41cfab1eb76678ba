"""`[documents]` in config.toml."""

from pydantic import BaseModel, ConfigDict


class DocumentSettings(BaseModel):
    model_config = ConfigDict(extra="forbid")
