"""`[documents]` in config.toml."""

from pydantic import BaseModel, ConfigDict, Field


class DocumentSettings(BaseModel):
    model_config = ConfigDict(extra="forbid")

    web_hours: float = Field(default=24, ge=0)
    """How often addresses are read again. With 0, only on command."""
    files_minutes: float = Field(default=1, ge=0)
    """How often files and folders are checked for changes. With 0, only at start and on command."""
    max_pages: int = Field(default=2000, ge=1)
    """How many pages a trailing `*` may follow."""
    passages: int = Field(default=5, ge=1, le=20)
    """How many a search returns."""
