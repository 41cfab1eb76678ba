"""A web site on loopback, and the steps that several tests take with one."""

from dataclasses import dataclass

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from tests.fakes.chat import until
from tests.fakes.slack import FakeSlack

TOKEN = "s3cr3t/t0ken+of-the-tracker"
on_slack = pytest.mark.parametrize("chat", [FakeSlack], indirect=True)
"""For a test that no platform's ways bear on."""


@dataclass
class Visit:
    method: str
    path: str
    """As it was sent, with its query."""
    query: dict
    headers: dict
    body: bytes


class Site:
    """`pages` holds, by path, HTML, data to send as JSON, or an async handler."""

    def __init__(self):
        self.pages, self.visits = {}, []

    async def __aenter__(self):
        app = web.Application()
        app.router.add_route("*", "/{path:.*}", self._answer)
        self._server = TestServer(app)
        await self._server.start_server()
        self.host = f"127.0.0.1:{self._server.port}"
        self.url = f"http://{self.host}"
        return self

    async def __aexit__(self, *_):
        await self._server.close()

    async def _answer(self, request):
        seen = request.raw_path, dict(request.query), dict(request.headers), await request.read()
        self.visits.append(Visit(request.method, *seen))
        page = self.pages.get(request.path)
        if callable(page):
            return await page(request)
        if isinstance(page, str):
            return web.Response(text=page, content_type="text/html")
        return web.Response(status=404) if page is None else web.json_response(page)


def redirect(to, status=302):
    async def page(request):
        return web.Response(status=status, headers={"Location": to})

    return page


async def echo(request):
    return web.json_response({"headers": dict(request.headers), "path": request.raw_path})


def no_names(monkeypatch):
    """Make every host but loopback unknown. Returns the list of those that were looked up."""
    asked = []

    async def look_up(host):
        if host == "127.0.0.1":
            return [host]
        asked.append(host)
        raise OSError

    monkeypatch.setattr("bot.features.browsing.guard.look_up", look_up)
    return asked


async def fill(chat, line, values, person="admin"):
    return await settled(await chat.submit(person, await chat.command(person, line), values))


async def settled(reply):
    """A slow command first says what it is doing, and ends that with an ellipsis."""
    await until(lambda: not reply.text.endswith("…"))
    return reply


async def store_secret(chat, host, name="tracker", **values):
    reply = await chat.command("admin", "/agent-admin secret")
    form = reply if reply.form else await chat.click("admin", reply, "Add or replace")
    return await chat.submit("admin", form, {"name": name, "host": host, "value": TOKEN} | values)


async def register(chat, source, name="agent.md"):
    files = {name: source.encode()}
    if chat.name == "discord":
        return await settled(await chat.command("admin", "/agent-admin register", files=files))
    form = await chat.command("admin", "/agent-admin register")
    return await settled(await chat.submit("admin", form, files=files))


async def decide(bot, card, person="alice", label="Approve"):
    """Settle a card, and return the thread's last post."""
    await bot.chat.click(person, card, label)
    await bot.idle()
    return bot.chat.posts(card.spot)[-1]


def last_result(model):
    return model.requests[-1]["messages"][-1]["content"]
