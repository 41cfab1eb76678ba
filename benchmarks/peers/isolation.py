"""The peers have a shell and reach for the web, so they only ever run where loopback is all."""

import os
import socket
import sys

import psutil

OUTSIDE = "BENCHMARK_OUTER_NETWORK"


def isolated():
    ours = os.readlink("/proc/self/ns/net")
    others = [name for _, name in socket.if_nameindex() if name != "lo"]
    states = psutil.net_if_stats()
    return os.environ.get(OUTSIDE, ours) != ours and not any(states[name].isup for name in others)


def start_again_isolated():
    """Replace this process with the same command, in a network namespace of its own."""
    os.environ[OUTSIDE] = os.readlink("/proc/self/ns/net")
    inside = ["sh", "-c", 'ip link set lo up && exec "$@"', "sh", sys.executable]
    no_orphans = ["--pid", "--mount-proc", "--kill-child"]
    unshare = ["unshare", "--net", "--map-root-user", *no_orphans]
    os.execvp("unshare", [*unshare, *inside, *sys.orig_argv[1:]])
