"""The real service on a loopback port, and a browser that reaches nothing else."""

import json
import shutil
from contextlib import asynccontextmanager
from types import SimpleNamespace

import aiohttp

from storage import web
from tests.harness import Bot

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-sync"]


class Site(Bot):
    def __init__(self, folder, model, *chats):
        super().__init__(folder, model, *chats)
        self.settings["web"] = {"listen": "127.0.0.1:0"}

    @property
    def url(self):
        return self.service.platforms["web"].server.url

    async def token(self, person="ann", role="admin", workspace="local", kind="api"):
        token = web.Token(kind=kind, workspace=workspace, person=person, name=person, role=role)
        return await self.service.db.write(web.issue, token)

    async def link(self, **who):
        return f"{self.url}/signin#{await self.token(kind='link', **who)}"

    async def client(self, **who):
        return Client(self, await self.token(**who))


class Client:
    def __init__(self, site, token):
        self.site, self.token = site, token

    @asynccontextmanager
    async def open(self, path, body=None, method=None, headers=None, **options):
        bearer = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        options["timeout"] = aiohttp.ClientTimeout(30)  # Only so that a failure does not hang.
        method = method or ("GET" if body is None else "POST")
        async with aiohttp.request(
            method, self.site.url + path, json=body, headers=bearer | (headers or {}), **options
        ) as response:
            yield response

    async def send(self, *arguments, **options):
        async with self.open(*arguments, **options) as response:
            text = await response.text()
        body = json.loads(text) if text and "json" in response.content_type else text
        return SimpleNamespace(status=response.status, body=body, headers=response.headers)

    async def __call__(self, *arguments, **options):
        response = await self.send(*arguments, **options)
        assert response.status < 300, response.body
        return response.body

    async def events(self, path, body=None):
        async with self.open(path, body, headers={"Accept": "text/event-stream"}) as response:
            async for line in response.content:
                if line.startswith(b"data:"):
                    yield json.loads(line[5:])

    async def session(self, agent=""):
        return f"/api/sessions/{(await self('/api/sessions', {'agent': agent}))['name']}"


@asynccontextmanager
async def chromium():
    from playwright.async_api import async_playwright

    program = shutil.which("chromium") or shutil.which("google-chrome")
    assert program, "These tests need Chromium on PATH."
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=program, args=QUIET)
        yield browser
        await browser.close()
