"""The operator's settings: `config.toml`, and secrets from the environment or `.env`."""

import io
import os
import re
import tomllib
from collections.abc import Mapping
from hashlib import sha256
from pathlib import Path
from typing import Annotated, Any, Self
from urllib.parse import unquote

from dotenv.parser import parse_stream
from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    PrivateAttr,
    ValidationError,
    model_validator,
)

from agents.context import Limits
from agents.embeddings import EmbeddingSettings
from agents.errors import ThreadshotError
from agents.models.settings import ModelSettings
from agents.text import did_you_mean
from bot.features.browsing.settings import NetworkSettings, SearchSettings
from bot.features.documents.settings import DocumentSettings
from bot.features.monitoring.settings import MonitoringSettings
from bot.features.systems.settings import McpSettings
from bot.web.settings import WebSettings

Count = Annotated[int, Field(ge=0, strict=True)]
Seconds = Annotated[float, Field(ge=0, strict=True)]

DEFAULT_FILE = Path("config.toml")
STORAGE_VARIABLE = "THREADSHOT_STORAGE_URL"
_POSTGRES = ("postgresql://", "postgres://")
_PASSWORD = re.compile(r":(?!//)([^@/]+)(?=@)|[?&]password=([^&]+)")


class ConfigError(ThreadshotError):
    pass


class Section(BaseModel):
    # Discord's ids are often written as numbers.
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, str_strip_whitespace=True)


class StorageConfig(Section):
    url: str = "sqlite:///bot.db"
    keep_days: Count = 0


class AgentsConfig(Section):
    paths: list[str] = []
    default: Annotated[str, AfterValidator(str.casefold)] = "auto"
    bundled: bool = True
    chat_funcs: list[str] = []
    """The host's Funcs that agents made in chat may use, beside the harmless built-in ones."""


class Price(Section):
    """Dollars for a million tokens."""

    input: float = Field(ge=0)
    output: float = Field(ge=0)


class LimitsConfig(Section):
    user_tokens_per_day: Count = 1_000_000
    user_turns_per_minute: Count = 20
    workspace_tokens_per_day: Count = 20_000_000
    message_chars: Count = 100_000
    queued_per_thread: Count = 20
    queued_in_all: Count = 5_000
    approval_hours: Seconds = 24
    steps: Count = Limits.steps
    turn_seconds: Seconds = Limits.seconds
    func_seconds: Seconds = Limits.func_seconds
    result_chars: Count = Limits.result_chars
    repeats: Count = Limits.repeats
    depth: Count = Limits.depth

    def of_a_run(self) -> Limits:
        shared = {"steps", "func_seconds", "result_chars", "repeats", "depth"}
        return Limits(seconds=self.turn_seconds, **self.model_dump(include=shared))


class SlackConfig(Section):
    admins: list[str] = []
    command: str = Field(default="agent", pattern=r"^[a-z0-9_-]{1,25}$")
    api_url: str = "https://slack.com/api/"


class DiscordConfig(Section):
    admins: list[str] = []
    guilds: list[str] = []
    api_url: str = "https://discord.com/api/v10"
    gateway_url: str = "wss://gateway.discord.gg/"


class Config(Section):
    model: ModelSettings = ModelSettings()
    models: dict[str, ModelSettings] = {}
    prices: dict[str, Price] = {}
    embeddings: EmbeddingSettings = EmbeddingSettings()
    mcp: dict[str, McpSettings] = {}
    network: NetworkSettings = NetworkSettings()
    search: SearchSettings = SearchSettings()
    documents: DocumentSettings = DocumentSettings()
    web: WebSettings = WebSettings()
    monitoring: MonitoringSettings = MonitoringSettings()
    storage: StorageConfig = StorageConfig()
    agents: AgentsConfig = AgentsConfig()
    limits: LimitsConfig = LimitsConfig()
    slack: SlackConfig = SlackConfig()
    discord: DiscordConfig = DiscordConfig()

    _file: Path = PrivateAttr(DEFAULT_FILE)
    _env: Mapping[str, str] = PrivateAttr(default_factory=dict)

    @classmethod
    def load(cls, file: Path | None = None, env: Mapping[str, str] = os.environ) -> Self:
        """Without `file`, `config.toml` is read if it is there. `.env` is beside it."""
        if file and not file.exists():
            raise ConfigError(f"There is no {file}. Copy config.example.toml to start one.")
        file = file or DEFAULT_FILE
        try:
            config = cls.model_validate(_read_toml(file))
        except ValidationError as error:
            faults = (f"{file}: {_describe(fault)}" for fault in error.errors())
            raise ConfigError("\n".join(faults)) from None
        config._file = file.absolute()
        set_outside = {name: value for name, value in env.items() if value}
        config._env = _read_env(config.env_file) | set_outside
        config.monitoring = config.monitoring.overridden_by(config._env)
        for model in (config.model, *config.models.values()):
            if model.file and config.path(model.file).exists():
                model.file = str(config.path(model.file))
        return config

    @property
    def file(self) -> Path:
        return self._file

    @property
    def env_file(self) -> Path:
        return self.path(".env")

    @property
    def env(self) -> Mapping[str, str]:
        return self._env

    @property
    def database(self) -> Path | str:
        """A SQLite file, or the URL of a PostgreSQL database."""
        where = STORAGE_VARIABLE if STORAGE_VARIABLE in self.env else "`storage.url`"
        scheme, _, rest = self._storage_url.partition("://")
        if self.shared:
            return postgres_url(self._storage_url)
        if scheme.lower() != "sqlite" or not rest.startswith("/") or rest in ("/", "/:memory:"):
            raise ConfigError(
                f"{where} must name a SQLite file, as in sqlite:///bot.db, "
                "or a PostgreSQL database, as in postgresql://user@host/name."
            )
        return self.path(rest[1:])

    @property
    def shared(self) -> bool:
        """Whether the database is PostgreSQL, which processes on several machines can use."""
        return self._storage_url.lower().startswith(_POSTGRES)

    @property
    def storage_passwords(self) -> set[str]:
        written = {found[1] or found[2] for found in _PASSWORD.finditer(self._storage_url)}
        return written | set(map(unquote, written))

    @property
    def _storage_url(self) -> str:
        return self.env.get(STORAGE_VARIABLE, self.storage.url)

    def beside(self, suffix: str) -> Path:
        """A file on this machine that goes with the database, such as `beside("history")`."""
        if isinstance(database := self.database, Path):
            return Path(f"{database}-{suffix}")
        from platformdirs import user_state_path

        name = sha256(_PASSWORD.sub("", database).encode(errors="replace")).hexdigest()[:16]
        folder = user_state_path("threadshot") / name
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        return folder / suffix

    def path(self, name: str) -> Path:
        """Paths are relative to the config file, wherever the command is run."""
        return self._file.parent / Path(name).expanduser()

    @model_validator(mode="after")
    def _fallbacks_end(self) -> Self:
        for model in (self.model, *self.models.values()):
            chain: list[str] = []
            while name := model.fallback:
                if name not in self.models:
                    hint = did_you_mean(name, self.models)
                    raise ValueError(f"the fallback `{name}` needs a [models.{name}].{hint}")
                if name in chain:
                    raise ValueError(f"the fallbacks {' and '.join(chain)} go round in a circle.")
                chain.append(name)
                model = self.models[name]
        return self


def postgres_url(url: str) -> str:
    """Checked here, since the driver would take part of a password for the host, and print it."""
    rest = url.partition("://")[2]
    if not url.lower().startswith(_POSTGRES) or not re.fullmatch("([^@/]*@)?[^@]*", rest):
        raise ConfigError(
            "Write the database's URL as postgresql://user:password@host/name. "
            "In the password, write @ as %40 and / as %2F."
        )
    return f"postgresql://{rest}"


def _read_text(file: Path) -> str:
    try:
        return file.read_text(encoding="utf-8-sig") if file.exists() else ""
    except UnicodeDecodeError:
        raise ConfigError(f"{file} is not UTF-8 text. Save it again as UTF-8.") from None
    except OSError as error:
        raise ConfigError(f"Cannot read {file}: {error.strerror}.") from None


def _read_toml(file: Path) -> dict[str, Any]:
    text = _read_text(file)
    try:
        return tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        at = re.search(r"at line (\d+)", str(error))
        line = text.split("\n")[int(at[1]) - 1] if at else text.rstrip().rpartition("\n")[2]
        hints = {
            "^```": " Take out the lines with backticks: they only frame an example.",
            "[“”‘’]": " Replace its curly quotes with straight ones.",
            "\xa0": " Replace its no-break spaces with plain ones.",
            r"\\": " Write paths with forward slashes, or in single quotes.",
            r"=\s*[^\s\d\"'\[{]": ' Text needs "quotes", and true and false are lower case.',
        }
        hint = next((hint for sign, hint in hints.items() if re.search(sign, line)), "")
        raise ConfigError(f"{file}: {error}.{hint}") from None


def _read_env(file: Path) -> dict[str, str]:
    values = {}
    for entry in parse_stream(io.StringIO(_read_text(file).replace("\xa0", " "))):
        if entry.error or (entry.key and entry.value is None):
            blank = len(re.findall("\n", re.match(r"\s*", entry.original.string)[0]))  # type: ignore[index]
            raise ConfigError(f"{file}:{entry.original.line + blank}: write it as NAME=value.")
        if entry.key and entry.value:
            values[entry.key.upper()] = values[entry.key] = entry.value.strip().strip("“”‘’")
    return values


def _describe(fault: Any) -> str:
    where = ".".join(map(str, fault["loc"]))
    if fault["type"] != "extra_forbidden":
        return f"{where}: {fault['msg'].removeprefix('Value error, ')}".removeprefix(": ")
    if re.search("token$|api_key$", where, re.IGNORECASE):
        return f"unknown key `{where}`. Secrets go in the environment or .env."
    keys = list(Config.model_fields)
    for name, field in Config.model_fields.items():
        keys += (f"{name}.{key}" for key in getattr(field.annotation, "model_fields", ()))
    if fault["loc"][0] == "models":
        keys = [f"models.{fault['loc'][1]}.{key}" for key in ModelSettings.model_fields]
    return f"unknown key `{where}`.{did_you_mean(where, keys)}"
