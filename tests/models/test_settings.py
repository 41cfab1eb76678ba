import subprocess
import sys

import pytest
from pydantic import ValidationError

from agents.errors import explain
from agents.models.base import ModelError
from agents.models.chat import ChatModel
from agents.models.embedded import EmbeddedModel
from agents.models.responses import ResponsesModel
from agents.models.settings import OPENAI_MODEL, ModelSettings, connect

KEY = {"OPENAI_API_KEY": "sk-secret"}


@pytest.mark.parametrize(
    ("settings", "env", "kind", "described"),
    [
        ({}, {}, EmbeddedModel, "It is small"),
        ({}, {"OPENAI_API_KEY": " ", "OPENAI_BASE_URL": ""}, EmbeddedModel, "OPENAI_API_KEY"),
        ({"file": "own.gguf"}, KEY, EmbeddedModel, "own, running on this machine"),
        ({"name": "HuggingFaceTB/SmolLM2-135M-Instruct"}, KEY, EmbeddedModel, "135M"),
        ({}, KEY, ResponsesModel, f"{OPENAI_MODEL} at https://api.openai.com"),
        ({"api": "chat"}, KEY, ChatModel, "api.openai.com"),
        ({"name": "a/b"}, {"OPENAI_BASE_URL": "http://h.test/v1"}, ChatModel, "a/b at http://h."),
        ({"base_url": "https://x.openai.azure.com"}, KEY, ResponsesModel, "x.openai.azure.com"),
        ({"base_url": "https://u:secret@h.test/secret?k=secret"}, KEY, ChatModel, "https://h.test"),
    ],
)
def test_choice_of_client(settings, env, kind, described):
    model = connect(ModelSettings(**settings), env)
    assert type(model) is kind
    assert described in model.describe()
    assert "secret" not in model.describe()


@pytest.mark.parametrize("path", ["", "/", "/v1", "/v1/", "/v1/chat/completions"])
def test_addresses_as_people_paste_them(path):
    model = connect(ModelSettings(base_url=f" http://h.test:1{path} "), {})
    assert model.endpoint.base == "http://h.test:1/v1"


@pytest.mark.parametrize(
    ("settings", "env", "fix"),
    [
        ({"name": "llama3"}, {}, "OPENAI_API_KEY.*base_url"),
        ({"base_url": "http://h.test", "api_key_env": "OTHER"}, KEY, "Set OTHER"),
        ({}, {"OPENAI_BASE_URL": "localhost:11434"}, "OPENAI_BASE_URL.*whole address"),
        ({}, {"OPENAI_API_KEY": "“sk-1”"}, "Paste it again"),
    ],
)
def test_what_is_missing_is_named(settings, env, fix):
    with pytest.raises(ModelError, match=fix):
        connect(ModelSettings(**settings), env)


@pytest.mark.parametrize(
    "settings",
    [{"api_key_env": "sk-secret"}, {"base_url": "secret"}, {"file": "a", "base_url": "http://h"}],
)
def test_bad_settings_are_not_echoed(settings):
    with pytest.raises(ValidationError) as caught:
        ModelSettings(**settings)
    assert "secret" not in explain(caught.value) + str(caught.value)


def test_connecting_imports_nothing_heavy():
    code = """
import sys
from agents.models.settings import ModelSettings, connect
for env in {}, {"OPENAI_API_KEY": "k"}:
    connect(ModelSettings(), env)
print({"openai", "numpy", "xllamacpp", "huggingface_hub"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
