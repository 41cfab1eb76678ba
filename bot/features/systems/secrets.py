"""Secrets that admins store. Each goes to one host, in the one place that its admin chose."""

from __future__ import annotations

import json
import logging
import os
import re
from base64 import b64encode
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from secrets import token_urlsafe
from typing import TYPE_CHECKING

from yarl import URL

from agents.errors import ThreadshotError
from bot.features.browsing.settings import NetworkSettings, host_of
from bot.redaction import spellings
from storage import systems
from storage.systems import SealedSecret

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM

    from bot.service import Service

log = logging.getLogger(__name__)

BEARER = "Authorization: Bearer"
SENT_AS = re.compile(r"\?[\w.\[\]-]+=?|[\w-]+(:[ -~]*)?", re.ASCII)
KEY_VARIABLE = "THREADSHOT_SECRETS_KEY"


class SecretError(ThreadshotError):
    pass


@dataclass(frozen=True)
class Secret:
    name: str
    host: str
    value: str = field(repr=False)
    sent_as: str = BEARER
    """A header with any words before the value, or `?name` for a query parameter."""

    def check(self, network: NetworkSettings, url: URL) -> None:
        if host_of(url) != self.host:
            raise SecretError(f"The secret `{self.name}` is for {self.host}, not {host_of(url)}.")
        if url.scheme != "https" and self.host not in network.allow_hosts:
            raise SecretError(f"The secret `{self.name}` is only sent over https.")

    def put_into(self, url: URL, headers: Mapping[str, str]) -> tuple[URL, dict[str, str]]:
        if self.sent_as.startswith("?"):
            return url.update_query({self.sent_as.strip("?="): self.value}), dict(headers)
        name, _, before = map(str.strip, self.sent_as.partition(":"))
        gap = "" if before.endswith("=") else " "
        others = {key: value for key, value in headers.items() if key.lower() != name.lower()}
        return url, others | {name: f"{before}{gap}{self._as_sent}".strip()}

    def taken_out_of(self, reply: bytes) -> bytes:
        """Servers echo requests, most of all in errors."""
        for spelling in spellings(self.forms):
            reply = reply.replace(spelling.encode(), b"[secret]")
        return reply

    @property
    def forms(self) -> set[str]:
        return {self.value, self._as_sent, self.value.partition(":")[2]}

    @property
    def _as_sent(self) -> str:
        basic = self.sent_as.lower().endswith(" basic") and ":" in self.value
        return b64encode(self.value.encode()).decode() if basic else self.value


class Vault:
    """Whatever it seals or opens is redacted from then on."""

    def __init__(self, service: Service) -> None:
        self._service = service
        self._seen: set[bytes] = set()

    async def get(self, workspace: str, name: str) -> Secret:
        """Pass the result to the guard's `request`."""
        sealed = await self._service.db.read(systems.secret, workspace, name.casefold())
        if not sealed:
            fix = "An admin can store it with `/agent-admin secret`."
            raise SecretError(f"There is no secret called `{name}`. {fix}")
        return self._open(sealed)

    async def put(self, workspace: str, secret: Secret) -> None:
        self._service.redact.add(secret.forms)
        row = SealedSecret(
            workspace=workspace, name=secret.name, host=secret.host, sent_as=secret.sent_as
        )
        nonce = os.urandom(12)
        row.sealed = nonce + self._cipher.encrypt(nonce, secret.value.encode(), _label(row))
        await self._service.db.write(systems.put_secret, row)

    async def redact_all(self) -> None:
        for sealed in await self._service.db.read(systems.secrets):
            if sealed.sealed in self._seen:
                continue
            self._seen.add(sealed.sealed)
            try:
                self._open(sealed)
            except SecretError as error:
                log.warning("%s", error)

    def _open(self, row: SealedSecret) -> Secret:
        from cryptography.exceptions import InvalidTag

        try:
            value = self._cipher.decrypt(row.sealed[:12], row.sealed[12:], _label(row))
        except InvalidTag:
            raise SecretError(
                f"The secret `{row.name}` was stored under another key. "
                "The operator can restore that key, or an admin can enter the secret again."
            ) from None
        secret = Secret(row.name, row.host, value.decode(), row.sent_as)
        self._service.redact.add(secret.forms)
        return secret

    @cached_property
    def _cipher(self) -> AESGCM:
        from cryptography.hazmat.primitives.ciphers.aead import AESGCM

        config = self._service.config
        if config.shared and KEY_VARIABLE not in config.env:
            raise SecretError(
                f"With PostgreSQL, secrets need a key. The operator can set {KEY_VARIABLE} "
                "to the same 32 or more random characters for every process."
            )
        key = config.env.get(KEY_VARIABLE) or _key_in(config.beside("key"))
        if len(key) < 32:
            raise SecretError(f"{KEY_VARIABLE} must be at least 32 random characters.")
        return AESGCM(sha256(key.encode()).digest())


def _label(row: SealedSecret) -> bytes:
    """Sealed in with the value, so that changing a row cannot send it elsewhere."""
    return json.dumps([row.workspace, row.name, row.host, row.sent_as]).encode()


def _key_in(file: Path) -> str:
    from filelock import FileLock

    try:
        with FileLock(f"{file}.lock"):
            if not file.exists():
                file.touch(mode=0o600)
            if not file.stat().st_size:
                with file.open("w") as new:
                    print(token_urlsafe(32), file=new, flush=True)
                    os.fsync(new.fileno())
            return file.read_text(encoding="utf-8-sig").strip()
    except OSError as error:
        raise SecretError(f"Cannot use {file}: {error.strerror}. Set {KEY_VARIABLE}.") from None
