"""Threadshot and its peers, each as its real process, against the same fakes.

    python -m benchmarks.peers [--peers FOLDER] [--bots ...] [--only ...] [--plot FILE]

docs/speed.md has the workloads, and how to install the peers. It needs Linux, `unshare` and `ip`.
"""

import argparse
import asyncio
import sys
import time
from functools import partial
from pathlib import Path

from agents.embeddings import embedder
from benchmarks.peers import report, workloads
from benchmarks.peers.bots import BOTS, NoAnswer, Peer, Threadshot
from benchmarks.peers.isolation import isolated, start_again_isolated

FOR_ALL = {
    "slack": partial(workloads.turns, platform="slack"),
    "discord": partial(workloads.turns, platform="discord"),
    "crowd": workloads.crowd,
    "start": workloads.start,
    "restart": workloads.restart,
}
FOR_US = FOR_ALL | {
    "router": workloads.router,
    "many": workloads.many,
    "steady": workloads.steady,
    "help": workloads.command_help,
}


def parse():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--peers", type=Path, help="holds the environments `nanobot` and `hermes`")
    parser.add_argument("--bots", nargs="+", choices=BOTS, help="without --peers, only ours")
    parser.add_argument("--only", nargs="+", choices=FOR_US, default=list(FOR_US))
    parser.add_argument("--plot", type=Path, metavar="FILE")
    options = parser.parse_args()
    Peer.installed_in = options.peers and options.peers.resolve()
    options.bots = [
        BOTS[name] for name in options.bots or (BOTS if options.peers else ["threadshot"])
    ]
    for bot in options.bots:
        if bot is not Threadshot and not (options.peers and bot.environment().is_dir()):
            parser.error(
                f"install {bot.title} as docs/speed.md says, and name its folder in --peers"
            )
    return options


async def measure(bots, only):
    """One workload after another, so that the bots that are compared run close in time."""
    figures = {bot: {} for bot in bots}
    for name in only:
        for bot in bots:
            if name in FOR_ALL or bot is Threadshot:
                try:
                    figures[bot] |= (found := await FOR_US[name](bot))
                    note = report.brief(found)
                except NoAnswer as log:
                    note = f"{name} has no figures, for want of an answer. Its log ends:\n{log}"
                print(f"{time.strftime('%X')} {bot.title}: {note}", file=sys.stderr)
    return {f"{bot.title} {bot.version()}": own for bot, own in figures.items()}


def main():
    options = parse()
    if not isolated():
        if "router" in options.only:
            asyncio.run(embedder().embed(["This fetches the model while there is a network."]))
        start_again_isolated()
    figures = asyncio.run(measure(options.bots, options.only))
    tables = (report.table(rows, figures) for rows in (report.ROWS, report.OWN_ROWS))
    print(report.machine(), *filter(None, tables), sep="\n\n")
    if options.plot:
        report.plot(figures, options.plot)


main()
