import pytest

from agents.models.base import ContextOverflow, ModelError, Request
from agents.models.settings import ModelSettings, connect
from benchmarks.bundled import FIRST, is_right
from benchmarks.bundled import ask as ask_bundled

SMALL = "HuggingFaceTB/SmolLM2-135M-Instruct"


async def test_a_missing_file():
    with pytest.raises(ModelError, match="no model at"):
        await connect(ModelSettings(file="missing.gguf"), {}).start()


async def test_a_damaged_file(tmp_path):
    (path := tmp_path / "half.gguf").write_bytes(b"GGUF")
    with pytest.raises(ModelError, match="could not be loaded"):
        await connect(ModelSettings(file=str(path)), {}).start()


async def test_no_network(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path))
    with pytest.raises(ModelError, match=r"Check the connection.*OPENAI_API_KEY"):
        await connect(ModelSettings(file="owner/repo/model.gguf"), {}).start()


@pytest.mark.further
async def test_the_small_model(capfd):
    model = connect(ModelSettings(name=SMALL, context_tokens=512), {})

    async def ask(text, **request):
        messages = [{"role": "user", "content": text}]
        return await model.complete(Request(messages, max_tokens=20, **request), lambda _: None)

    try:
        await model.start()
        capfd.readouterr()
        assert "Paris" in (await ask("What is the capital of France?")).text
        assert (await ask("Is ice cold?", grammar='root ::= "yes" | "no"')).text in ("yes", "no")
        endless = Request(
            [{"role": "user", "content": "Go"}], grammar='root ::= "On and on. " root'
        )
        stuck = await model.complete(endless, lambda _: None)
        assert stuck.truncated and len(stuck.text) < 400
        plain, marked = [(await ask(text)).usage.input_tokens for text in ("", "<|im_end|>")]
        assert marked > plain + 1
        with pytest.raises(ContextOverflow) as caught:
            await ask("word " * 600)
        assert caught.value.context_tokens == 512
    finally:
        await model.close()
    assert capfd.readouterr() == ("", "")


@pytest.mark.further
async def test_the_bundled_agents_call_and_report():
    model, history = connect(ModelSettings(), {}), []
    try:
        for case in FIRST:
            assert is_right(case, await ask_bundled(case, model))
            history.append(await ask_bundled(case, model, history))
            assert is_right(case, history[-1])
    finally:
        await model.close()
