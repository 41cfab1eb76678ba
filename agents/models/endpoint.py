"""Where a model is served, and the key for it."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING
from urllib.parse import SplitResult, parse_qsl, unquote, urlsplit

from agents.models.deferring import defer_openai_types

if TYPE_CHECKING:
    from openai import AsyncOpenAI

OPENAI_URL = "https://api.openai.com/v1"
AZURE_HOSTS = (".openai.azure.com", ".cognitiveservices.azure.com", ".services.ai.azure.com")
CONNECT_SECONDS = 5
SILENT_SECONDS = 600
"""A model on a CPU can read a long prompt for minutes. A turn's own deadline comes sooner."""


@dataclass(repr=False)
class Endpoint:
    url: SplitResult
    key: str = ""
    key_env: str = ""
    in_process: bool = False

    @classmethod
    def parse(cls, text: str) -> Endpoint:
        """Also takes a bare server address, or the full address of a request."""
        try:
            url = urlsplit(text)
            usable = url.scheme in ("http", "https") and url.hostname and url.port != 0
        except ValueError:
            usable = False
        if not usable or not text.isprintable() or " " in text:
            raise ValueError("give a whole address, such as http://127.0.0.1:11434/v1")
        endpoint = cls(url)
        path = re.sub(r"(/chat/completions|/responses)?/*$", "", url.path, count=1)
        if not url.path.strip("/"):
            path = "/openai/v1" if endpoint.is_azure else "/v1"
        return cls(url._replace(path=path))

    def __str__(self) -> str:
        """Without the parts of a URL that can hold a credential: user, path and query."""
        return f"{self.url.scheme}://{self.url.netloc.rpartition('@')[2]}"

    @property
    def is_openai(self) -> bool:
        return f".{self.url.hostname}".endswith(".api.openai.com")

    @property
    def is_azure(self) -> bool:
        return f"{self.url.hostname}".endswith(AZURE_HOSTS)

    @property
    def base(self) -> str:
        return self.url._replace(query="", fragment="").geturl()

    def redact(self, text: str) -> str:
        """Servers quote the credentials that they refuse."""
        query = (value for _, value in parse_qsl(self.url.query))
        for secret in (self.key, unquote(self.url.password or ""), *query):
            if len(secret) >= 6:
                text = text.replace(secret, "[hidden]")
        return text

    def open(self) -> AsyncOpenAI:
        """Slow the first time, because of the import."""
        defer_openai_types()
        import openai

        client = openai.AsyncOpenAI(
            base_url=self.base,
            api_key=self.key or "none",  # Given no key, the SDK would send the environment's.
            default_query=dict(parse_qsl(self.url.query)),
            max_retries=0,
            timeout=openai.Timeout(SILENT_SECONDS, connect=CONNECT_SECONDS),
            http_client=openai.DefaultAioHttpClient(trust_env=not self.in_process),
        )
        if not self.is_openai:
            client.organization = client.project = client.admin_api_key = None
        return client
