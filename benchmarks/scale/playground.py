"""How soon the playground is usable, in Chromium."""

from functools import partial

from agents.transcript import Step, Transcript
from benchmarks.scale import data
from bot.events import Place
from storage import web
from tests.web.site import chromium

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


CLICKS = (
    ("The editor", "[href='/#write']", ".editor"),
    ("The list of 10,000 sessions", "[href='/#try']", ".side a"),
    ("A turn of 20 steps", ".side a", ".steps"),
    ("Its timeline", ".foot button:last-child", ".timeline details"),
)


def add_sessions(tx, sessions, steps):
    """All are one person's. The newest holds the long turn."""
    place = partial(Place, "web", data.WORKSPACE, "web:link", audience="direct")
    data.add_sessions(tx, place("old"), sessions, turns_each=1)
    calls = [
        Step("calculate", {"expression": f"{n} * 2"}, "A result. " * 50, status="done", group=n)
        for n in range(steps)
    ]
    turn = data.add_turn(tx, place("new"), Transcript("Why?", calls, "So.", outcome="answered"))
    for n in range(steps + 1):
        counts = {"seconds": 1, "input_tokens": 900, "output_tokens": 20}
        trace = web.Trace(turn=turn.id, after_steps=n, model="fake", failed=False, **counts)
        web.add_trace(tx, trace, "A request. " * 5_000, "A reply.")


async def playground(bench, times):
    await bench.db.write(add_sessions, 10_000 * times, 20 * times)
    async with chromium() as browser:
        page = await browser.new_page()
        await page.goto(f"{bench.url}/signin#{await bench.token('link')}")
        await page.wait_for_selector(".side a")

        async def load():
            await page.goto(bench.url, wait_until="commit")
            return await page.evaluate(SHOWN, ".try:has(.side a) .composer") / 1_000

        async def click(*selectors):
            return await page.evaluate(AFTER, [*selectors]) / 1_000

        await bench.time("The playground's page", "browser", load)
        for case, *selectors in CLICKS:
            await bench.time(case, "browser", partial(click, *selectors), runs=1)
