import asyncio
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from aiohttp import web
from pydantic import ValidationError

from agents.embeddings import EmbeddingError, EmbeddingSettings, embedder
from tests.fakes.embeddings import FakeEmbeddings


async def embed(settings, texts, env=None):
    model = embedder(settings, env or {})
    try:
        return await model.embed(texts)
    finally:
        await model.close()


def test_importing_loads_nothing_heavy():
    code = "import sys, agents.routing, agents.embeddings as e; e.embedder(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "onnxruntime", "tokenizers", "huggingface_hub"} & set(loaded)


@pytest.mark.parametrize(
    "section",
    [
        {"nmae": "x"},
        {"base_url": "http://127.0.0.1/v1"},
        {"base_url": "127.0.0.1/v1", "name": "x"},
        {"api_key_env": "KEY"},
    ],
)
def test_settings_that_cannot_work(section):
    with pytest.raises(ValidationError):
        EmbeddingSettings(**section)


async def test_an_endpoint_gives_unit_vectors_in_order():
    texts = [f"word{i % 50}" for i in range(70)]
    async with FakeEmbeddings() as server:
        vectors = await embed(server.settings, texts)
        assert len(await embed(server.settings, [])) == 0
    assert np.allclose(np.linalg.norm(vectors, axis=1), 1)
    assert list(np.flatnonzero(vectors @ vectors[3] > 0.99)) == [3, 53]


async def test_only_the_named_key_is_sent(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "for-another-server")
    async with FakeEmbeddings() as server:
        keyed = server.settings.model_copy(update={"api_key_env": "KEY"})
        await embed(server.settings, ["x"], {"OPENAI_API_KEY": "for-another-server"})
        await embed(keyed, ["x"], {"KEY": "secret"})
    assert server.keys == ["Bearer none", "Bearer secret"]
    with pytest.raises(EmbeddingError, match="KEY, which is not set"):
        embedder(keyed, {})


@pytest.mark.parametrize(
    ("reply", "fault"),
    [
        ({"status": 401}, "status 401"),
        ({"text": "<html>"}, "something other than"),
        ({"data": {"data": []}}, "one vector for each"),
        ({"data": {"data": [{"embedding": [None]}]}}, "one vector for each"),
    ],
)
async def test_a_bad_reply_names_the_settings(reply, fault):
    async with FakeEmbeddings() as server:
        server.replies = [web.json_response(**reply)]
        with pytest.raises(EmbeddingError, match=rf"{fault}.*\[embeddings\]"):
            await embed(server.settings, ["x"])


async def test_a_folder_without_a_model(tmp_path):
    with pytest.raises(EmbeddingError, match=r"found no onnx/model_quantized\.onnx"):
        await embed(EmbeddingSettings(name=str(tmp_path)), ["x"])


@pytest.mark.further
async def test_the_default_model_from_the_hub_its_cache_and_a_folder(monkeypatch):
    import huggingface_hub

    settings = EmbeddingSettings()
    texts = ["a small dog", "a puppy", "tax law", "", "long " * 9999, "\ud83d", "\u200b"]
    vectors = await embed(settings, texts)
    assert np.allclose(np.linalg.norm(vectors, axis=1), 1)
    assert vectors[0] @ vectors[1] > vectors[0] @ vectors[2] + 0.3

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", None)
    folder = Path(huggingface_hub.try_to_load_from_cache(settings.name, "tokenizer.json")).parent
    for name in (settings.name, str(folder)):
        [alone] = await embed(EmbeddingSettings(name=name), texts[:1])
        assert np.array_equal(alone, vectors[0])


@pytest.mark.further
async def test_a_question_overtakes_bulk_work():
    model = embedder()
    bulk = asyncio.create_task(model.embed(["some passage"] * 200))
    await model.embed(["first"])
    await model.embed(["second"])
    assert not bulk.done()
    assert len(await bulk) == 200
    await model.close()
