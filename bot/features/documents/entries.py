"""One item of an agent's `documents`: a path or an address, then any options."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path

from agents.errors import ThreadshotError

_OPTION = re.compile(r"\s(secret|except)=(\S+)", re.IGNORECASE)


@dataclass(frozen=True)
class Entry:
    target: str
    secret: str = ""
    exceptions: tuple[str, ...] = ()

    @classmethod
    def parse(cls, text: str) -> Entry:
        options = [(key.lower(), value) for key, value in _OPTION.findall(text)]
        exceptions = tuple(value for key, value in options if key == "except")
        return cls(_OPTION.sub("", text).strip(), dict(options).get("secret", ""), exceptions)

    def __str__(self) -> str:
        secret = [f"secret={self.secret}"] if self.secret else []
        return " ".join([self.target, *secret, *(f"except={each}" for each in self.exceptions)])

    @property
    def on_web(self) -> bool:
        return self.target.lower().startswith(("http://", "https://"))

    def leaves_out(self, name: str) -> bool:
        return any(fnmatchcase(name, pattern) for pattern in self.exceptions)

    def checked(self, agent_file: str) -> Entry:
        """With its path in full. Only an agent that has an `agent_file` may name a path."""
        if self.on_web:
            from bot.features.browsing.guard import web_address

            if re.search(r"\s|\*.", self.target):
                fix = "Only `*`, `secret=NAME` and `except=PATTERN` may follow the address."
                raise ThreadshotError(f"Cannot use `{self.target}`. {fix}")
            web_address(self.target.removesuffix("*"))
            return self
        if not agent_file:
            raise ThreadshotError(
                f"`{self.target}` is a local path, which only the operator's own files may name. "
                "Give an address that starts with https://, or upload the documents in chat."
            )
        path = Path(agent_file).parent / os.path.expanduser(self.target.removesuffix("*"))
        return replace(self, target=os.path.abspath(path))
