import asyncio

import pytest
from aiohttp import web

from agents.agent import Agent
from agents.embeddings import EmbeddingError, embedder
from agents.routing import RoutedDirectory, Router
from agents.transcript import Transcript
from tests.fakes import embeddings as fakes


def agent(name, *questions, **fields):
    return Agent(name, examples=[[Transcript(question)] for question in questions], **fields)


DICE = agent("dice", "Roll a d20", "Roll two dice and add them", "Throw 3d8")
FERRY = agent("ferry", "When is the next boat to Bute?", "Last sailing tonight?", "Boat times")
BOTH = [DICE, FERRY]


@pytest.fixture
async def server():
    async with fakes.FakeEmbeddings() as server:
        yield server


@pytest.fixture
async def model(server):
    model = embedder(server.settings, {})
    yield model
    await model.close()


@pytest.fixture
def router(model):
    return Router(model)


async def test_ranks_every_agent_with_its_nearest_sample(router):
    best, other = await router.rank("next boat to Arran", BOTH)
    assert (best.name, best.sample, best.fits) == ("ferry", FERRY.questions[0], True)
    assert (other.name, other.fits) == ("dice", False)
    assert 1 >= best.score > other.score >= 0


@pytest.mark.parametrize(
    "question", ["What is the capital of Peru?", "", " ?", "\ud83d", "x" * 9999]
)
async def test_refuses_what_fits_no_agent(router, question):
    assert await router.route(question, BOTH) is None
    assert await router.route(question, [DICE]) is None


async def test_no_agents_need_no_model(router, server):
    assert await router.route("Roll a d20", []) is None
    assert await router.rank("Roll a d20", []) == []
    assert server.texts == []


async def test_instructions_stand_in_only_for_an_agent_with_nothing_else(router):
    bare = agent("hr", instructions="Holiday allowance and payslips")
    assert (await router.route("holiday allowance", [DICE, bare])).name == "hr"
    described = agent("hr", instructions=bare.instructions, description="Hiring")
    assert await router.route("holiday allowance", [DICE, described]) is None
    assert (await router.route("hiring", [DICE, described])).name == "hr"


async def test_taught_questions_count_only_for_the_caller_that_brings_them(router):
    taught = {"ferry": ["Can I bring a bicycle?"], "gone": ["bring a bicycle"]}
    assert (await router.route("bring my bicycle", BOTH, taught)).name == "ferry"
    assert await router.route("bring my bicycle", BOTH) is None


async def test_an_edit_embeds_only_what_is_new(router, server):
    await router.prepare(BOTH)
    server.texts.clear()
    edited = agent("dice", *DICE.questions, "Flip a coin")
    assert (await router.route("flip one coin", [edited, FERRY])).name == "dice"
    assert server.texts == ["Flip a coin", "flip one coin"]


async def test_questions_at_once_share_the_work(router, server):
    many = [agent(f"a{i}", f"topic{i} question", f"about topic{i}") for i in range(200)]
    matches = await asyncio.gather(*(router.route(f"topic{i}", many) for i in range(5)))
    assert [match.name for match in matches] == [f"a{i}" for i in range(5)]
    assert len(server.texts) == len(set(server.texts))


async def test_a_large_agent_does_not_swallow_a_small_one(router):
    large = agent("music", *(f"play song{i} by band{i % 40} tonight" for i in range(600)))
    assert (await router.route("last boat tonight", [large, *BOTH])).name == "ferry"
    assert (await router.route("play something by band7", [large, *BOTH])).name == "music"
    assert await router.route("What is the capital of Peru?", [large, *BOTH]) is None


async def test_refuses_with_a_model_whose_vectors_all_lean_one_way(router, monkeypatch):
    plain = fakes.vector
    monkeypatch.setattr(fakes, "vector", lambda text: [*plain(text), 10])
    assert await router.route("What is the capital of Peru?", BOTH) is None
    assert (await router.route("roll the dice", BOTH)).name == "dice"


async def test_recovers_from_an_outage(router, server):
    server.replies = [web.Response(status=404)]
    with pytest.raises(EmbeddingError):
        await router.route("roll the dice", BOTH)
    assert (await router.route("roll the dice", BOTH)).name == "dice"


async def test_a_cache_spares_a_restart_and_holds_only_the_prepared(model, server, tmp_path):
    cache = tmp_path / "new" / "vectors"
    first, second = Router(model), Router(model)
    before = await first.rank("roll the dice", BOTH)
    await first.prepare([DICE], cache)
    server.texts.clear()
    await second.prepare(BOTH, cache)
    assert "Throw 3d8" not in server.texts
    assert "Boat times" in server.texts
    assert b"Boat" not in cache.read_bytes()
    [best, _] = await second.rank("roll the dice", BOTH)
    assert best.score == pytest.approx(before[0].score, abs=1e-5)


@pytest.mark.parametrize("fault", ["empty", "cut", "folder", "other model", "other size"])
async def test_a_useless_cache_is_passed_over(model, server, tmp_path, monkeypatch, fault):
    cache, plain = tmp_path / "vectors", fakes.vector
    await Router(model).prepare(BOTH, cache)
    if fault == "folder":
        cache = tmp_path
    elif fault == "other model":
        monkeypatch.setattr(fakes, "vector", lambda text: plain(text)[::-1])
    elif fault == "other size":
        monkeypatch.setattr(fakes, "vector", lambda text: plain(text)[1:])
    else:
        cache.write_bytes(cache.read_bytes()[: 0 if fault == "empty" else 999])
    server.texts.clear()
    await Router(model).prepare(BOTH, cache)
    assert "Throw 3d8" in server.texts


async def test_a_directory_searches_by_rank(router):
    assert await RoutedDirectory(BOTH, router).search("boat to Bute", 1) == [FERRY]


@pytest.mark.further
@pytest.mark.parametrize(
    ("question", "name"),
    [
        ("roll 2d6 for me", "dice"),
        ("I need a random number from a six-sided die", "dice"),
        ("when does the first ship leave for the island?", "ferry"),
        ("What is the capital of Peru?", "assistant"),
        ("write a haiku about rain", "assistant"),
        ("explain how a hash table works", "assistant"),
        ("what is two plus two", "assistant"),
        ("can you translate this into French for me", "assistant"),
        ("how do I roll back a deployment?", "assistant"),
        ("", "assistant"),
        pytest.param(
            "when is the next all-hands meeting?",
            "assistant",
            marks=pytest.mark.xfail(reason="It opens like one of the ferry's three examples."),
        ),
    ],
)
async def test_the_default_model_with_a_few_agents(question, name):
    model = embedder()
    assistant = agent("assistant", "What is 17% of 240?", "What time is it in Tokyo?", "Hi!")
    match = await Router(model).route(question, [*BOTH, assistant])
    await model.close()
    assert (match.name if match else "assistant") == name
