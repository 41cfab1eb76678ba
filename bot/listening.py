"""An address to listen at, from the config file to its socket."""

import re
import socket
from typing import Annotated

from pydantic import AfterValidator

from agents.errors import ThreadshotError

HOST = r"(\[[\da-f:]+\]|[\w.-]+)"


def _checked(listen: str) -> str:
    match = re.fullmatch(rf"{HOST}:([0-9]{{1,5}})", listen)
    if listen and not (match and int(match[2]) < 65_536):
        raise ValueError('write a host and a port, as in "127.0.0.1:8700".')
    return listen


Listen = Annotated[str, AfterValidator(_checked)]


def host_and_port(listen: str) -> tuple[str, int]:
    host, _, port = listen.rpartition(":")
    return host.strip("[]"), int(port)


class CannotListen(ThreadshotError):
    pass


def listen_at(host: str, port: int, setting: str) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family)
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise CannotListen(
            f"Cannot listen on {host}:{port}: {cause}. Set another address as {setting}."
        ) from None
