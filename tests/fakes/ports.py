"""For servers that must be told their port before they start."""

import random
import socket
from contextlib import suppress


def free_port():
    """From below the range that the system deals out, so that nothing takes it meanwhile."""
    for port in random.SystemRandom().sample(range(20_000, 32_000), 100):
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port
    raise OSError("No port is free.")
