"""The page in Chromium, used as a person would."""

import asyncio
import re

import pytest

from agents.models.scripted import call
from tests.fakes.model import Line
from tests.web.site import chromium

pytestmark = pytest.mark.further

SCRIPT = "<img src=x onerror=alert(1)><script>alert(1)</script>"
FERRY = """\
---
name: ferry
description: Sailing times
---
I help passengers.

## Examples

Q: Boats to Bute?
Ask Func[sailings]: port=Bute
Func[sailings] says: 09:15
A: At 09:15.

## Funcs

```python
def sailings(port: str) -> str:
    return {"Bute": "09:15", "Mull": "18:00"}.get(port, port)
```

## Tests

Q: First boat to Bute?
Ask Func[sailings]: port=Bute
Func[sailings] says: 09:15
A: 09:15
"""


class Person:
    def __init__(self, page):
        self.page, self.faults = page, []
        self.editor = page.get_by_label("The agent, as Markdown")

    async def press(self, name, role="button"):
        within = self.page.locator("dialog[open], body:not(:has(dialog[open]))")
        await within.get_by_role(role, name=name, exact=True).first.click()

    async def say(self, text):
        await self.page.get_by_label("Message").fill(text)
        await self.page.keyboard.press("Enter")

    async def sees(self, text):
        await self.page.get_by_text(text).filter(visible=True).first.wait_for()

    async def finds_it_accessible(self):
        """In light on a desktop, and in dark on a phone."""
        from axe_playwright_python.async_playwright import Axe

        for scheme, width in ("dark", 360), ("light", 1200):
            await self.page.emulate_media(color_scheme=scheme, reduced_motion="reduce")
            await self.page.set_viewport_size({"width": width, "height": 800})
            found = (await Axe().run(self.page)).response["violations"]
            serious = [each for each in found if each["impact"] in ("serious", "critical")]
            assert [(each["id"], each["nodes"][0]["html"]) for each in serious] == []
            assert await self.page.evaluate("document.documentElement.scrollWidth") <= width

    async def finds_only_text(self):
        await self.sees(SCRIPT)
        assert await self.page.locator(":is(main, dialog) :is(img, script)").count() == 0


@pytest.fixture
async def person(unstarted):
    async with chromium() as browser:
        person = Person(await browser.new_page())
        page, faults = person.page, person.faults
        page.set_default_timeout(20_000)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
        page.on("request", lambda r: r.url.startswith(unstarted.url) or faults.append(r.url))
        yield person
        assert faults == []


async def test_from_an_empty_agent_to_an_answer_in_slack(unstarted, slack, person, model):
    page = person.page
    reply = await slack.command("admin", "/agent-admin playground")
    await page.goto(re.search(r"http://[^\s|>)]+", reply.text)[0])
    await person.press("Write", "link")

    await person.editor.fill(FERRY.replace("Ask Func[sailings]", "Ask Func[sailing]", 1))
    await person.sees("Did you mean")
    assert await page.locator(".copy .error").first.inner_text() == "Ask Func[sailing]: port=Bute"
    await person.finds_it_accessible()
    await person.say("Boats to Mull?")
    await person.sees("Nothing was saved")
    await page.reload()  # What was typed is still there.
    await person.sees("Did you mean")
    await person.editor.fill(FERRY)
    await person.sees("No problems")

    model.script(call("sailings", port="Mull"), "Six, I think.")
    await person.say("Boats to Mull?")
    await person.press("Teach")
    stanza = page.get_by_label("Correct the call")
    await stanza.fill((await stanza.input_value()).replace("Six, I think.", "Mull is at 18:00."))
    await person.finds_it_accessible()
    await person.press("Save")
    await person.sees("draft 2")
    await page.locator(".copy").get_by_text("Mull is at 18:00.").wait_for()

    model.script(*[call("sailings", port="Bute"), "At 09:15."] * 2)
    await person.press("Run tests")
    await person.sees("1 of 1 test passed")
    await person.press("Diff")
    await person.sees("+name: ferry")
    await person.press("Publish")
    await person.sees("version 2 is live")

    model.script(call("sailings", port="Mull"), "At 18:00.")
    await slack.command("alice", "/agent use ferry")
    answer = await unstarted.ask("When does the Mull boat go?")
    assert (answer.text, answer.footer) == ("At 18:00.", "ferry")
    assert "Mull is at 18:00." in unstarted.prompt()


async def test_a_reopened_draft_answers_and_stays_in_its_workspace(site, person):
    page = person.page
    await page.goto(await site.link())
    await person.press("Write", "link")
    await person.editor.fill(FERRY)
    await person.press("Save")
    await person.sees("draft 1")
    await page.reload()
    await person.sees("draft 1")
    await person.say("Boats to Mull?")
    await person.sees("See inside")
    assert site.sql("SELECT agent, agent_version FROM turn") == [("ferry", 1)]

    # As following another link in another tab does.
    link = await site.token(kind="link", workspace="slack:T2")
    await page.request.post(f"{site.url}/signin", data={"link": link})
    await person.press("Publish")
    await person.sees("You have since signed in to slack:T2")
    assert "slack:T2" in str(person.faults.pop())  # A refusal is shown by being thrown.


async def test_streaming_stopping_approving_and_reopening_by_keyboard(site, person, model):
    page = person.page
    await page.goto(site.url)
    await person.sees("Sign in with a link")
    await page.goto(await site.link())
    await person.sees("Try an agent")
    await person.finds_it_accessible()
    model.script(Line("Once upon a time", gate=asyncio.Event(), gate_after=3))
    await page.keyboard.type("A story\n")
    await person.sees("Once upon")
    await page.keyboard.press("Escape")
    await person.sees("Stopped by ann")

    await page.keyboard.type("/use wiper\n")
    await person.sees("now answers")
    model.script(call("wipe", what="all"), "All gone.")
    await page.keyboard.type("Wipe it\n")
    await page.get_by_role("button", name="Approve").wait_for()
    await person.finds_it_accessible()
    await page.get_by_role("button", name="Approve").press("Enter")
    await person.sees("All gone.")
    assert (site.folder / "wiped").read_text() == "all"

    await person.press("New session")
    await person.sees("Try an agent")
    await page.get_by_role("link", name="A story").click()
    await person.sees("All gone.")


async def test_script_stays_text_in_every_view(site, person, model):
    page = person.page
    await page.goto(await site.link(person=SCRIPT))
    await person.press("Write", "link")
    await person.editor.fill(FERRY.replace("Sailing times", SCRIPT).replace("Boats to", SCRIPT))
    model.script(call("sailings", port=SCRIPT), f"{SCRIPT} ![x](http://127.0.0.1:1/x.png)")
    file = {"name": f"{SCRIPT}.txt", "mimeType": "text/plain", "buffer": SCRIPT.encode()}
    await page.locator(".composer input").set_input_files(file)
    await person.say(SCRIPT)
    await person.press("See inside")
    await page.locator(".timeline summary").first.click()
    await person.sees("The exact request")
    model.script(SCRIPT)
    await person.press("Run again")
    await page.locator(".runs .card").nth(1).wait_for()
    await person.finds_only_text()
    await person.finds_it_accessible()
    await page.keyboard.press("Escape")

    await person.press("Try", "link")
    await person.sees("Try an agent")
    await person.finds_only_text()

    await person.press("Tasks", "link")
    for label in "System prompt", "{message}":
        await page.get_by_label(label, exact=True).fill(SCRIPT)
    await page.get_by_label("Pattern").fill("Port: (?P<port>.+)")
    model.brain = lambda body: f"Port: {SCRIPT}"
    await person.press("Run")
    await person.sees("3 of 3 samples agree")
    await person.finds_only_text()
    await person.finds_it_accessible()

    await person.press("Usage", "link")
    await page.get_by_role("cell", name="ferry").wait_for()
    await person.finds_it_accessible()

    await page.goto(f"{site.url}/docs")
    await page.get_by_text("/api/me", exact=True).click()
    await person.press("Send")
    await person.sees('"workspace": "local"')
    await person.finds_only_text()
    await person.finds_it_accessible()
