"""`[mcp.NAME]` in config.toml."""

from pydantic import BaseModel, ConfigDict


class McpSettings(BaseModel):
    model_config = ConfigDict(extra="forbid")
