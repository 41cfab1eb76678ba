"""Every feature at its usual size and ten times that: `python -m benchmarks.scale [--only …]`."""

import argparse
import asyncio
import signal

from benchmarks.scale.bench import installation
from benchmarks.scale.cases import SUBJECTS


async def measure(subjects, times, cpu):
    async with installation(times, cpu) as bench:
        for subject in subjects:
            await subject(bench, times)
        return bench.results


def print_table(usual, tenfold):
    print("| Case | Interface | Usual, ms | Ten times, ms | Ratio | Longest stall, ms |")
    print("|---|---|--:|--:|--:|--:|")
    above = ""
    for (case, interface), (small, stall) in usual.items():
        large, large_stall = tenfold[case, interface]
        longest = "" if stall is None else f"{max(stall, large_stall) * 1000:,.0f}"
        figures = f"{small * 1000:,.0f} | {large * 1000:,.0f} | {large / small:.1f} | {longest}"
        print(f"| {'' if case == above else case} | {interface} | {figures} |")
        above = case


if __name__ == "__main__":
    named = {subject.__name__: subject for subject in SUBJECTS}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=named, default=named)
    parser.add_argument("--cpu", action="store_true", help="CPU time, for a busy machine")
    args = parser.parse_args()
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
    chosen = [named[name] for name in args.only]
    print_table(*(asyncio.run(measure(chosen, times, args.cpu)) for times in (1, 10)))
