"""How long an event loop is kept from its work. As a program: `threadshot`, with a watch on."""

import asyncio
from time import perf_counter, process_time

FILE = "stalls.txt"
TICK = 0.002


async def watch(report):
    """Report each wait for the loop, as the CPU time that this process used meanwhile.

    That counts a long callback, a collection, and another thread's hold on the GIL, but not the
    time that the machine gave to other programs.
    """
    while True:
        wall, cpu = perf_counter(), process_time()
        await asyncio.sleep(TICK)
        if (stall := min(perf_counter() - wall - TICK, process_time() - cpu)) > TICK / 2:
            report(stall)


def main():
    from benchmarks import launcher
    from bot.cli.base import importing

    with importing():
        from bot.service import Service
    start, widen = Service.start, launcher.widened

    async def watched(service):
        await start(service)
        service.background.start(watch(lambda stall: print(stall, file=file)))

    def widened(platform):
        """All but reading, or catching up on the stored threads would take the whole machine."""
        documented = platform.rate
        wider = widen(platform).rate
        platform.rate = lambda act, place: (documented if act == "read" else wider)(act, place)
        return platform

    Service.start, launcher.widened = watched, widened
    with open(FILE, "a", buffering=1) as file:
        launcher.main()


if __name__ == "__main__":
    main()
