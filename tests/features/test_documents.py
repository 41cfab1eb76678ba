"""Agents that answer from files, sites and uploads."""

import asyncio
import shutil
from pathlib import Path

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from agents import call
from bot.config import Config
from bot.features.documents.feature import Documents
from bot.features.systems.feature import Systems
from bot.features.systems.secrets import Secret
from bot.service import Service
from bot.terminal.conversation import Conversation, local_service
from tests.fakes.chat import until
from tests.fakes.discord import FakeDiscord
from tests.fakes.embeddings import FakeEmbeddings
from tests.fakes.slack import FakeSlack

EXAMPLES = Path(__file__).parents[2] / "examples"
further = pytest.mark.further
one_platform = pytest.mark.parametrize("chat", [FakeDiscord], indirect=True)


@pytest.fixture
async def embeddings(unstarted):
    async with FakeEmbeddings() as fake:
        unstarted.settings["embeddings"] = {"base_url": fake.url, "name": "fake"}
        yield fake


@pytest.fixture
def handbook(unstarted, embeddings):
    """The example's folder, with its agent as the default."""
    shutil.copy(EXAMPLES / "handbook.md", unstarted.folder / "my-agents")
    unstarted.settings["agents"]["default"] = "handbook"
    return shutil.copytree(EXAMPLES / "handbook", unstarted.folder / "my-agents" / "handbook")


class Site:
    def __init__(self):
        self.pages = {
            "/docs/": '<a href="ports#top">Ports</a> <a href="../blog">Blog</a> <a href=old>x</a>',
            "/docs/ports": '<h1>Ports</h1>We sail to Bute. <a href="fares">Fares</a>',
            "/docs/fares": "<h1>Fares</h1>Dogs sail free.",
            "/docs/lone": "<h1>Bicycles</h1>Bicycles need a ticket.",
            "/blog": "Dogs in the news",
        }
        self.requests, self.gate = [], asyncio.Event()
        self.gate.set()
        self.override = lambda request: None

    async def answer(self, request):
        self.requests.append(request.path)
        await self.gate.wait()
        if (response := self.override(request)) is not None:
            return response
        if request.path == "/sitemap.xml":
            return web.Response(text=f"<urlset><url><loc>{self.url}/docs/lone</loc></url></urlset>")
        if request.path not in self.pages:
            raise web.HTTPNotFound
        return web.Response(text=self.pages[request.path], content_type="text/html")


@pytest.fixture
async def site(unstarted, embeddings):
    site, app = Site(), web.Application()
    app.router.add_get("/{path:.*}", site.answer)
    async with TestServer(app) as server:
        site.url = f"http://127.0.0.1:{server.port}"
        unstarted.settings["network"] = {"allow_hosts": [f"127.0.0.1:{server.port}"]}
        give(unstarted, f"{site.url}/docs/*")
        yield site


def give(bot, entry):
    bot.add_file("handbook.md", f"---\ndocuments: {entry}\n---\nI answer from documents.")
    bot.settings["agents"]["default"] = "handbook"


async def settled(bot):
    await until(lambda: not bot.service.feature(Documents).indexer.jobs)


async def status(bot, again=False):
    """What the command says once indexing has ended."""
    shown = await bot.chat.command("admin", "/agent-admin documents handbook")
    await settled(bot)
    if again:
        await bot.chat.click("admin", shown, "Index again")
        await settled(bot)
    return (await bot.chat.command("admin", "/agent-admin documents handbook")).text


async def search(bot, query, **asking):
    bot.model.script(call("search_documents", query=query), "Done.")
    await bot.ask(query, **asking)
    return bot.model.requests[-1]["messages"][-1]["content"]


async def upload(chat, files, person="admin"):
    shown = await chat.command(person, "/agent-admin documents handbook")
    reply = await chat.submit(person, await chat.click(person, shown, "Upload"), files=files)
    await until(lambda: "handbook" in reply.text)
    return reply


def names(bot):
    return {name.rpartition("/")[2] for (name,) in bot.sql("SELECT name FROM document")}


async def test_the_handbook_example_cites(unstarted, handbook, model):
    def cite(body):
        source, passage = body["messages"][-1]["content"].split("\n\n[")[0].split("\n", 1)
        return f"{passage.splitlines()[-1]} {source}"

    await unstarted.start()
    await status(unstarted)
    model.script(call("search_documents", query="How much may a hotel cost?"))
    model.brain = cite
    answer = await unstarted.ask("How much may a hotel cost?")
    assert "€45 a day" in answer.text
    assert "handbook/expenses.md, Expenses › Travel" in answer.text
    assert "say that the documents do not tell" in unstarted.prompt()
    assert unstarted.sql("SELECT holds_outside FROM session WHERE holds_private") == [(1,)]


@one_platform
@further
async def test_only_what_changed_is_redone(unstarted, handbook, embeddings):
    bot = unstarted
    for name in ".env.txt", "keys.json", "../outside.txt":
        (handbook / name).write_text("not a document")
    (handbook / "link.txt").symlink_to(handbook / "../outside.txt")
    await bot.start()
    assert "3 documents" in await status(bot)
    embeddings.texts.clear()
    (handbook / "leave.md").write_text((handbook / "leave.md").read_text().replace("16", "20"))
    (handbook / "expenses.md").unlink()
    (handbook / "broken.pdf").write_text("oops")
    assert "broken.pdf: it is damaged" in await status(bot, again=True)
    assert ["20 weeks" in text for text in embeddings.texts] == [True]
    found = await search(bot, "weeks of parental leave, hotel")
    assert "20 weeks" in found
    assert "16 weeks" not in found
    assert "€140" not in found

    embeddings.texts.clear()
    bot.settings["embeddings"]["name"] = "another"
    await bot.restart()
    await status(bot)
    assert [(len(embeddings.texts),)] == bot.sql("SELECT count(*) FROM passage")


@one_platform
@further
async def test_keywords_answer_when_the_embedder_fails(unstarted, handbook, embeddings):
    embeddings.replies += [web.Response(status=400) for _ in range(9)]
    await unstarted.start()
    assert "Only keywords are searched" in await status(unstarted)
    assert (await search(unstarted, "laptop")).startswith("[handbook/equipment.html")
    assert "do not tell" in await search(unstarted, "zebra")
    embeddings.replies.clear()
    assert "Only keywords" not in await status(unstarted, again=True)


@one_platform
@further
async def test_the_terminal_waits_for_the_index_and_sees_edits(unstarted, handbook, model):
    for fact in "Zebras are welcome", "Zebras are banned":
        (handbook / "pets.txt").write_text(fact)
        model.script(call("search_documents", query="zebra"), "Done.")
        async with local_service(Config.load(unstarted.write_config(), {})) as service:
            turn = await Conversation(service).ask("Zebras?", "handbook", None)
        assert turn.transcript.steps[0].result.startswith(f"[handbook/pets.txt]\n{fact}")


@pytest.mark.parametrize(
    "chat", [FakeDiscord, pytest.param(FakeSlack, marks=further)], indirect=True
)
async def test_uploads_are_searched_in_their_own_workspace_until_removed(
    unstarted, embeddings, chat, model
):
    bot = unstarted
    give(bot, "[]")
    await bot.start()
    assert "Only admins" in (await chat.command("bob", "/agent-admin documents handbook")).text
    assert "damaged" in (await upload(chat, {"bad.docx": b"oops"})).text
    reply = await upload(chat, {"pets.md": b"# Pets\nDogs sail free."})
    assert (await search(bot, "dogs")).startswith("[pets.md, Pets]")
    if chat.name == "discord":
        await bot.ask("dogs", "elsewhere", "outsider")
        assert "tools" not in model.requests[-1]

    ((number,),) = bot.sql("SELECT id FROM document")
    removed = await chat.click("admin", reply, "Remove an upload", str(number))
    assert "no documents" in removed.text
    assert bot.sql("SELECT * FROM passage") == []
    assert bot.storage or "sail" not in str(bot.sql("SELECT * FROM passage_words_data"))
    await bot.ask("dogs")
    assert "tools" not in model.requests[-1]


@one_platform
async def test_a_stored_agent_may_not_name_a_local_path(unstarted, handbook, chat):
    bot, source = unstarted, f"---\nname: nosy\ndocuments: [{handbook}]\n---\nI look."
    await bot.start()
    files = {"handbook.md": source.encode()}
    assert "local path" in (await chat.command("admin", "/agent-admin register", files=files)).text

    registry = bot.service.registry  # As if it had been stored without that check.
    agent = await registry.check("*", source, file=registry.files.own["handbook"].file)
    assert (await bot.service.feature(Documents).sources(agent, "local"))[0] == []
    await registry.add_draft("*", agent, "operator", None)
    await registry.publish("*", agent)
    await chat.command("alice", "/agent use nosy")
    assert "local path" in await search(bot, "hotel")


@one_platform
@further
async def test_a_site_is_followed_and_outlives_an_outage(unstarted, site, monkeypatch):
    monkeypatch.setattr("bot.features.documents.feature.PATIENCE_SECONDS", 0)
    bot = unstarted
    site.gate.clear()
    await bot.start()
    assert "still being indexed" in await search(bot, "dogs")
    site.gate.set()
    assert "4 documents" in await status(bot)
    assert "/blog" not in site.requests
    assert (await search(bot, "dogs")).startswith(f"[{site.url}/docs/fares, Fares]")
    assert (1, 1) in bot.sql("SELECT holds_private, holds_outside FROM session")

    for code in 404, 503:
        site.override = lambda request, code=code: web.Response(status=code)
        assert "Problems" in await status(bot, again=True)
        assert names(bot) == {"", "ports", "fares", "lone"}
    site.override = lambda request: web.Response(status=500) if "ports" in request.path else None
    del site.pages["/docs/lone"]
    await status(bot, again=True)
    assert names(bot) == {"", "ports", "fares"}
    site.override, site.pages["/docs/ports"] = lambda request: None, "No links"
    assert "Problems" not in await status(bot, again=True)
    assert names(bot) == {"", "ports"}
    site.override = lambda request: web.Response(status=401)
    await status(bot, again=True)
    assert names(bot) == {"", "ports"}
    site.override = lambda request: web.Response(status=403) if "ports" in request.path else None
    await status(bot, again=True)
    assert names(bot) == {""}


@one_platform
@further
async def test_a_login_is_reported_and_a_secret_opens_it_for_one_workspace(unstarted, site):
    bot = unstarted
    give(bot, f"{site.url}/docs/fares secret=wiki")
    await bot.start()
    assert "no secret called" in await status(bot)
    ((workspace,),) = bot.sql("SELECT workspace FROM document_source")
    secret = Secret("wiki", site.url.removeprefix("http://"), "open-sesame")
    await bot.service.feature(Systems).vault.put(workspace, secret)
    site.pages["/sso"] = "Continue with your company account"
    for wall in (
        {"status": 401},
        {"status": 302, "headers": {"Location": "/sso"}},
        {"text": "Welcome <input type=password>", "content_type": "text/html"},
    ):
        site.override = lambda r, wall=wall: web.Response(**wall) if r.path != "/sso" else None
        assert "asks for a login" in await status(bot, again=True)
        assert names(bot) == set()

    opens = {"Authorization": "Bearer open-sesame"}.items()
    site.override = lambda r: None if opens <= dict(r.headers).items() else web.Response(status=401)
    await status(bot, again=True)
    assert "sail free" in await search(bot, "dogs")
    assert "sail free" not in await search(bot, "dogs", where="elsewhere", person="outsider")


@one_platform
async def test_an_internal_host_must_be_allowed(unstarted, site):
    del unstarted.settings["network"]
    await unstarted.start()
    assert "not a public address" in await status(unstarted)
    assert site.requests == []


@one_platform
async def test_two_processes_index_a_source_once(postgres, unstarted, handbook, embeddings):
    bot = unstarted
    config = Config.load(bot.write_config(), bot.storage)
    services = [Service(config, []) for _ in range(2)]
    features = [service.feature(Documents) for service in services]
    agent = (await services[0].registry.agents("local"))["handbook"]
    [source], _ = await features[0].sources(agent, "local")
    for feature in features:
        feature.indexer.tend(source)
    await until(lambda: not any(feature.indexer.jobs for feature in features))
    for service in services:
        await service.close()
    assert len(embeddings.texts) == len({*embeddings.texts}) > 0
    assert bot.sql("SELECT count(*) FROM passage") == [(len(embeddings.texts),)]
