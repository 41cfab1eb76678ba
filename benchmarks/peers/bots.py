"""Each bot's real process, set up in an empty home between the fakes."""

import json
import tempfile
from contextlib import asynccontextmanager
from importlib.metadata import distributions, version
from pathlib import Path

from huggingface_hub.constants import HF_HUB_CACHE

from agents.models.scripted import call
from benchmarks.peers.isolation import isolated
from benchmarks.peers.platforms import PLATFORMS
from benchmarks.process import THREADSHOT, Program, Served
from tests.fakes.model import FakeModel

POINTED = Path(__file__).with_name("pointed.py")


class NoAnswer(Exception):
    """With the end of the bot's log."""


class Threadshot(Served):
    """The bundled `assistant` as shipped, with no budget to run out of."""

    title = "Threadshot"
    cheap_call = call("calculate", expression="6 * 7")

    def __init__(self, folder, model, chat):
        super().__init__(folder, model, [chat], THREADSHOT, func_seconds=0)
        self.settings["agents"] = {"default": "assistant"}
        self.env["HF_HUB_CACHE"] = HF_HUB_CACHE

    @staticmethod
    def version():
        return version("threadshot")


class Peer(Program):
    installed_in = None
    """The folder that holds each peer's virtual environment."""

    def __init__(self, folder, model, chat):
        self.folder, self.model, self.chat, self.chats = folder, model, chat, [chat]
        self.env = {f"FAKE_{chat.name}_{key}".upper(): url for key, url in chat.config.items()}
        self.configure()

    @classmethod
    def environment(cls):
        return cls.installed_in / cls.__name__.lower()

    @classmethod
    def packages(cls):
        return next(cls.environment().glob("lib/python*/site-packages"))

    @classmethod
    def version(cls):
        return next(iter(distributions(name=cls.package, path=[str(cls.packages())]))).version

    def command_line(self):
        if not isolated():
            raise SystemExit("A peer runs only in a network namespace: use `-m benchmarks.peers`.")
        return [self.environment() / "bin/python", "-P", POINTED, *self.entry]

    def write(self, name, content):
        file = self.folder / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(content))  # JSON is YAML too.
        return file


class Nanobot(Peer):
    title, package, entry = "nanobot", "nanobot-ai", ("nanobot.cli.entry", "gateway")

    def configure(self):
        names = {"SLACK_BOT_TOKEN": "botToken", "SLACK_APP_TOKEN": "appToken"}
        tokens = {names.get(name, "token"): token for name, token in self.chat.env.items()}
        settings = {
            "agents": {"defaults": {"model": "fake", "provider": "custom"}},
            "providers": {"custom": {"apiKey": "none", "apiBase": self.model.url}},
            "channels": {self.chat.name: {"enabled": True, "allowFrom": ["*"], **tokens}},
        }
        self.write(".nanobot/config.json", settings)
        note = self.write(".nanobot/workspace/note.txt", 42)
        self.cheap_call = call("read_file", path=str(note))
        vocabulary = self.packages() / "llama_index/core/_static/tiktoken_cache"
        self.env["TIKTOKEN_CACHE_DIR"] = str(vocabulary)


class Hermes(Peer):
    title, package, entry = "Hermes Agent", "hermes-agent", ("hermes_cli.main", "gateway", "run")

    def configure(self):
        model = {"default": "fake", "provider": "custom", "context_length": 200_000}
        settings = {
            "model": model | {"base_url": self.model.url, "api_key": "none"},
            "streaming": {"enabled": True},
            "display": {"platforms": {self.chat.name: {"streaming": True}}},
            # Spare it the model call that names each thread, and its look-ups on the web.
            "auxiliary": {"title_generation": {"enabled": False}},
            "model_catalog": {"enabled": False},
            "security": {"tirith_enabled": False, "allow_lazy_installs": False},
        }
        self.write(".hermes/config.yaml", settings)
        for prices in ("models_dev_cache.json", "cache/openrouter_model_metadata.json"):
            self.write(f".hermes/{prices}", {"fake": {}})
        self.cheap_call = call("read_file", path=str(self.write("note.txt", 42)))
        platform = self.chat.name.upper()
        names = {"DISCORD_TOKEN": "DISCORD_BOT_TOKEN"}
        self.env |= {names.get(name, name): token for name, token in self.chat.env.items()}
        self.env[f"{platform}_ALLOW_ALL_USERS"] = "true"
        self.env[f"{platform}_HOME_CHANNEL"] = self.chat.id_of("random")  # Or it asks for one.
        self.env["HERMES_DISCORD_TEXT_BATCH_DELAY_SECONDS"] = "0"  # It would wait for more text.


BOTS = {bot.__name__.lower(): bot for bot in (Threadshot, Nanobot, Hermes)}


@asynccontextmanager
async def set_up(kind, platform):
    """A bot that is yet to be started."""
    with tempfile.TemporaryDirectory() as folder:
        async with FakeModel() as model, PLATFORMS[platform]() as chat:
            bot = kind(Path(folder), model, chat)
            try:
                yield bot
            except TimeoutError:
                raise NoAnswer(bot.log.read_text()[-2000:]) from None
            finally:
                await bot.stop(kill=True)
