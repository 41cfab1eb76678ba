"""`threadshot` with the platforms' rates widened, so that thousands of turns take minutes.

    python -m benchmarks.launcher [--without GUARD] serve --config FILE

Switching a guard off shows that a benchmark can fail.
"""

import sys
from dataclasses import replace
from pkgutil import resolve_name

from bot import cli
from bot.cli.base import importing

WIDER = 1000
NOTE = f"The service keeps to {WIDER:,} times the platforms' rates, and is otherwise unchanged."


async def _never_look(poster, ours):
    return ours.id is not None


async def _nothing(*_):
    pass


GUARDS = {
    "find": ("bot.posting:Poster", "_find", _never_look),  # Looking before posting again.
    "journal": ("bot.runner:Runner", "save", _nothing),  # Storing each call before it runs.
    "catchup": ("bot.service", "sweep", _nothing),  # Fetching what was said during an outage.
}


def widened(platform):
    documented = platform.rate

    def rate(operation, place):
        usual = documented(operation, place)
        return usual and replace(usual, count=usual.count * WIDER)

    platform.rate = rate
    return platform


def main():
    with importing():
        from bot import connections
    configured = connections.configured_platforms
    connections.configured_platforms = lambda config: [*map(widened, configured(config))]
    if sys.argv[1] == "--without":
        owner, name, stand_in = GUARDS[sys.argv[2]]
        assert hasattr(resolve_name(owner), name), f"{owner} has no {name}"
        setattr(resolve_name(owner), name, stand_in)
        del sys.argv[1:3]
    cli.main()


if __name__ == "__main__":
    main()
