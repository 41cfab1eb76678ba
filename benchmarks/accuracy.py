"""Every figure in docs/accuracy.md: `python -m benchmarks.accuracy DATA_DIR [--only PART …]`.

The model is the one that the environment picks. Its replies are cached, so a run resumes. Tables
go to standard output, with 95% Wilson intervals, and each item to standard error.
"""

import argparse
import asyncio
import sys
from collections.abc import Awaitable, Callable
from pathlib import Path

from agents import ModelSettings, ThreadshotError, connect
from benchmarks import bfcl, bundled, gsm8k, react, routing, sed, snips
from benchmarks.cache import FILE, Cached, OutOfTime

PARTS: dict[str, Callable[[Path, Cached], Awaitable[list[str]]]] = {
    "routing": lambda data, _: routing.measure(data),
    "react": lambda data, _: react.measure(data),
    "bundled": lambda _, model: bundled.measure(model),
    "snips": snips.measure,
    "sed": lambda _, model: sed.measure(model),
    "bfcl": bfcl.measure,
    "gsm8k": gsm8k.measure,
}


async def main(options: argparse.Namespace) -> None:
    for part in options.only:
        model = sed.sampler() if part == "sed" else connect(ModelSettings())
        cached = Cached(model, options.cache, options.minutes)
        try:
            print(f"## {part}\n", *await PARTS[part](options.data, cached), "", sep="\n")
        finally:
            await cached.close()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds the data sets that docs/accuracy.md names")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--cache", type=Path, default=FILE)
    parser.add_argument("--minutes", type=float, default=float("inf"), help="of model time a part")
    try:
        asyncio.run(main(parser.parse_args()))
    except (ThreadshotError, OutOfTime) as error:
        sys.exit(str(error))
