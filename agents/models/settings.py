"""Which model to use, and the client that reaches it."""

import os
from collections.abc import Mapping
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from agents.models.base import DialectName, Model, ModelError
from agents.models.endpoint import OPENAI_URL, Endpoint

OPENAI_MODEL = "gpt-6-luna"
OPENAI_KEY = "OPENAI_API_KEY"


class ModelSettings(BaseModel):
    """`[model]` in config.toml, and each `[models.NAME]`."""

    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True, hide_input_in_errors=True)

    base_url: str | None = Field(default=None, repr=False)
    name: str | None = None
    file: str | None = None
    """A GGUF to run in this process: a path, or `owner/repo/file.gguf` on the Hugging Face hub."""
    dialect: DialectName = "auto"
    api: Literal["auto", "chat", "responses"] = "auto"
    api_key_env: str | None = None
    context_tokens: int | None = Field(default=None, ge=256, strict=True)
    parallel: int | None = Field(default=None, ge=1, strict=True)
    fallback: str | None = None
    temperature: float | None = Field(default=None, ge=0, le=2)
    max_tokens: int | None = Field(default=None, ge=1, strict=True)
    reasoning_effort: str | None = None

    @field_validator("base_url")
    @classmethod
    def _is_a_url(cls, url: str | None) -> str | None:
        if url:
            Endpoint.parse(url)
        return url

    @field_validator("api_key_env")
    @classmethod
    def _is_a_variable(cls, name: str | None) -> str | None:
        if name and not (name.isidentifier() and name.isupper()):
            raise ValueError("give a variable's name in capitals, such as MY_API_KEY, not the key")
        return name

    @model_validator(mode="after")
    def _runs_in_one_place(self) -> Self:
        if self.file and self.base_url:
            raise ValueError("`file` runs a model here and `base_url` elsewhere: keep one of them")
        return self


def connect(
    settings: ModelSettings, env: Mapping[str, str] = os.environ, *, main: bool = True
) -> Model:
    """The client for these settings. Nothing is opened until `start` or the first request."""
    from agents.models.chat import ChatModel
    from agents.models.responses import ResponsesModel

    url = settings.base_url or env.get("OPENAI_BASE_URL", "").strip()
    wants_openai = settings.api_key_env or env.get(OPENAI_KEY, "").strip()
    on_the_hub = "/" in (settings.name or "")
    if settings.file or (not url and (on_the_hub or not (settings.name or wants_openai))):
        from agents.models.embedded import EmbeddedModel

        return EmbeddedModel(settings)

    try:
        endpoint = Endpoint.parse(url or OPENAI_URL)
    except ValueError as error:
        raise ModelError(f"OPENAI_BASE_URL is not usable: {error}.") from None
    # A second model on a server of its own gets only a key that was named for it.
    if main or not settings.base_url or endpoint.is_openai:
        endpoint.key_env = OPENAI_KEY
    if settings.api_key_env is not None:
        endpoint.key_env = settings.api_key_env
    endpoint.key = env.get(endpoint.key_env, "").strip()
    if not endpoint.key and (settings.api_key_env or endpoint.is_openai):
        raise ModelError(
            f"The model at {endpoint} needs a key. Set {endpoint.key_env or OPENAI_KEY} in the "
            "environment or .env, or give `base_url` for another server."
        )
    if not (endpoint.key.isascii() and endpoint.key.isprintable()):
        raise ModelError(f"{endpoint.key_env} holds a character that no key has. Paste it again.")

    name = settings.name or (OPENAI_MODEL if endpoint.is_openai else "")
    native = endpoint.is_openai or endpoint.is_azure
    responses = settings.api == "responses" or (settings.api == "auto" and native)
    return (ResponsesModel if responses else ChatModel)(name, settings, endpoint)
