"""How soon the playground is usable, in Chromium, against the real `threadshot playground`.

python -m benchmarks.web [--sessions 100000] [--steps 200] [--runs 7]
"""

import argparse
import asyncio
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from agents.transcript import Step, Transcript
from benchmarks.process import ENV
from bot.events import Place
from bot.sessions import open_session
from storage import turns, web
from storage.database import Database
from storage.tables import Turn
from tests.fakes.model import FakeModel
from tests.web.site import Site, chromium

# Timed inside the page, up to the frame after the element appears.
SHOWN = """(selector) => new Promise((done) => {
  const look = () => document.querySelector(selector)
    ? requestAnimationFrame(() => setTimeout(() => done(performance.now()))) : setTimeout(look, 2);
  look();
})"""
AFTER = f"""async ([action, selector]) => {{
  const start = performance.now();
  document.querySelector(action).click();
  return await ({SHOWN})(selector) - start;
}}"""


def seed(tx, sessions, steps):
    """All the sessions are one person's. The newest holds the long turn."""
    now = time.time()
    for number in range(sessions, 0, -1):
        place = Place("web", "local", "web:operator", f"session-{number}", "direct")
        session = open_session(tx, place, now - number, empty=True)
        calls = [
            Step("calculate", {"expression": f"{n} * 2"}, "A result. " * 50, status="done", group=n)
            for n in range(steps if number == 1 else 0)
        ]
        turn = Turn(
            **{name: getattr(session, name) for name in ("platform", "workspace", "channel")},
            session=session.id,
            message_id=str(number),
            author="operator",
            kind="question",
            transcript=Transcript(f"Question {number}", calls, "An answer.", outcome="answered"),
            agent="assistant",
            sent_at=now - number,
            state="done",
            pending=False,
        )
        turns.add(tx, turn)
    for n in range(steps + 1):
        counts = {"seconds": 1, "input_tokens": 900, "output_tokens": 20}
        trace = web.Trace(turn=turn.id, after_steps=n, model="fake", failed=False, **counts)
        web.add_trace(tx, trace, "A request. " * 5_000, "A reply.")


async def measure(browser, link, runs):
    context = await browser.new_context()
    page = await context.new_page()
    await page.goto(link)
    await page.wait_for_selector(".side a")
    times = {}
    for _ in range(runs):
        await page.goto(link.partition("signin")[0], wait_until="commit")
        loaded = await page.evaluate(SHOWN, ".try:has(.side a) .composer")
        times.setdefault("The page, from its first request", []).append(loaded)
        for name, action, selector in (
            ("The editor", "[href='/#write']", ".editor"),
            ("The list of sessions", "[href='/#try']", ".side a"),
            ("The long turn, in its session", ".side a", ".steps"),
            ("The long turn's timeline", ".foot button:last-child", ".timeline details"),
        ):
            times.setdefault(name, []).append(await page.evaluate(AFTER, [action, selector]))
    for name, each in times.items():
        print(f"{name}: median {median(each):.0f} ms, slowest {max(each):.0f} ms")


async def main(sessions, steps, runs):
    with tempfile.TemporaryDirectory() as folder:
        db = Database(Path(folder) / "bot.db")
        await db.write(seed, sessions, steps)
        await db.close()
        async with FakeModel() as model, chromium() as browser:
            process = await asyncio.create_subprocess_exec(
                *(sys.executable, "-m", "bot", "playground"),
                *("--config", Site(Path(folder), model).write_config()),
                env=ENV,
                stdout=asyncio.subprocess.PIPE,
            )
            try:
                await measure(browser, (await process.stdout.readline()).decode().strip(), runs)
            finally:
                process.terminate()
                await process.wait()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for option, default in {"sessions": 100_000, "steps": 200, "runs": 7}.items():
        parser.add_argument(f"--{option}", type=int, default=default)
    asyncio.run(main(**vars(parser.parse_args())))
