"""`config.toml` and `.env`, as people write and save them."""

import re
import tomllib
from pathlib import Path

import pytest
from pydantic import BaseModel

from bot.config import Config, ConfigError
from bot.redaction import Redactor

EXAMPLE = Path(__file__).parent.parent / "config.example.toml"


def load(tmp_path, toml="", env=""):
    for name, content in ("config.toml", toml), (".env", env):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return Config.load(tmp_path / "config.toml", {})


def test_the_example_changes_nothing_until_a_line_is_uncommented():
    assert Config.load(EXAMPLE, {}).model_dump() == Config().model_dump()


def test_the_example_is_valid_uncommented_and_names_every_key(tmp_path):
    text = re.sub(r"^# (?=\w+ = |\[)", "", EXAMPLE.read_text(), flags=re.MULTILINE)
    config, written = load(tmp_path, text), tomllib.loads(text)
    assert set(written) == set(Config.model_fields)
    for name, section in config:
        if isinstance(section, BaseModel):
            assert set(type(section).model_fields) - set(written[name]) <= {"file"}, name
    for name in "limits", "storage", "slack":
        assert getattr(config, name).model_dump() == getattr(Config(), name).model_dump()


def test_files_as_windows_saves_them(tmp_path):
    config = load(
        tmp_path,
        '\ufeff[discord]\r\nguilds = [123, "456"]\r\n',
        "\ufeffexport DISCORD_TOKEN = “abc”\r\nopenai_api_key=\xa0'def'\r\n",
    )
    assert config.discord.guilds == ["123", "456"]
    assert (config.env["DISCORD_TOKEN"], config.env["OPENAI_API_KEY"]) == ("abc", "def")


def test_paths_are_relative_to_the_file_and_the_environment_beats_dotenv(tmp_path):
    load(tmp_path, env="A=file\nB=file")
    config = Config.load(tmp_path / "config.toml", {"A": "outside", "B": ""})
    assert (config.database, config.env["A"], config.env["B"]) == (
        tmp_path / "bot.db",
        "outside",
        "file",
    )


@pytest.mark.parametrize(
    ("toml", "env", "message"),
    [
        ('[model]\nbase_ur = "x"', "", "`model.base_ur`. Did you mean `model.base_url`?"),
        ("[Limits]", "", "Did you mean `limits`?"),
        ("[models.big]\nnmae = 'x'", "", "Did you mean `models.big.name`?"),
        ("[model]\nname = “x”", "", "curly quotes"),
        ("[model]\nname = gpt", "", 'needs "quotes"'),
        ('[agents]\npaths = ["C:\\Users"]', "", "forward slashes"),
        ("```toml\n[model]\n```", "", "backticks"),
        ("[model]".encode("utf-16"), "", "Save it again as UTF-8"),
        ("[limits]\nsteps = -1", "", "limits.steps"),
        ('[slack]\nbot_token = "xoxb-1"', "", "Secrets go in the environment"),
        ('[model]\nfallback = "spare"', "", "needs a [models.spare]"),
        ('[models.a]\nfallback = "a"', "", "circle"),
        ("", "A=1\n\nDISCORD_TOKEN: abc\n", ".env:3: write it as NAME=value"),
    ],
)
def test_a_fault_names_its_cause(tmp_path, toml, env, message):
    with pytest.raises(ConfigError, match=re.escape(message)):
        load(tmp_path, toml, env)


@pytest.mark.parametrize("rest", ["ann:{}@db:5432/bot", "db/bot?user=ann&password={}"])
def test_a_postgresql_password_is_redacted_and_names_no_folder(tmp_path, monkeypatch, rest):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    old, new = (
        load(tmp_path, env=f"THREADSHOT_STORAGE_URL=postgres://{rest.format(password)}")
        for password in ("the-old-one", "s3cret%40word")
    )
    assert (new.shared, new.database) == (True, f"postgresql://{rest.format('s3cret%40word')}")
    assert Redactor(new)("s3cret@word s3cret%40word") == "[secret] [secret]"
    assert old.beside("history") == new.beside("history")
    assert new.beside("history").parent.stat().st_mode & 0o077 == 0


@pytest.mark.parametrize("url", ["mysql://db/bot", "sqlite://", "sqlite:///:memory:", "bot.db"])
def test_other_databases_are_refused(tmp_path, url):
    with pytest.raises(ConfigError, match="must name a SQLite file"):
        _ = load(tmp_path, f'[storage]\nurl = "{url}"').database
