"""What `doctor` looks at. Each check-up gives its lines, or raises a `ThreadshotError`."""

import asyncio
import os
import shlex
from pathlib import Path

from agents.models import weights
from agents.models.base import Model, ModelError, Request
from agents.models.embedded import EmbeddedModel
from agents.text import did_you_mean, one_line, plural
from bot.choosing import AUTO
from bot.cli.catalog import check_files, open_registry
from bot.cli.serving import CONNECT
from bot.config import Config
from bot.connections import DISCORD_TOKEN, SLACK_TOKENS
from bot.features.systems.secrets import KEY_VARIABLE
from bot.platform import Finding
from bot.service import connect_models
from storage import health
from storage.database import Database
from storage.versions import EVERYWHERE

MODEL_SECONDS = 120


async def settings(config: Config) -> list[Finding]:
    found = f"{config.file} is valid." if config.file.exists() else "The defaults are in use."
    return [Finding(found), *_private(config.env_file)]


async def database(config: Config) -> list[Finding]:
    if isinstance(path := config.database, str):
        return await _postgres(config)
    if path.is_file() and (fault := health.damage(path)):
        return [Finding(f"{path} cannot be read whole: {fault}.", "Restore a backup.")]
    await Database(path).close()
    if cause := health.why_unwritable(path):
        fix = "Check its owner and its folder's, the free space, and what else has it open."
        return [Finding(f"{path} cannot be written: {cause}.", fix)]
    return [Finding(f"{path} is whole, and can be written."), *_private(path)]


async def agents(config: Config) -> list[Finding]:
    _, problems = await check_files(config, map(config.path, config.agents.paths))
    findings = [Finding(str(each), "Edit that file.", each.warning) for each in problems]
    async with open_registry(config) as registry:
        names = list(await registry.agents(EVERYWHERE))
    if names:
        findings.append(
            Finding(f"{plural(len(names), 'agent')}: {one_line(', '.join(names), 200)}")
        )
    else:
        findings.append(Finding("There are no agents.", "Run `threadshot agent new NAME`.", True))
    if (default := config.agents.default) not in (AUTO, *names):
        fix = did_you_mean(default, names).strip() or "Name one that loads, or `auto`."
        findings.append(Finding(f"`agents.default` is `{default}`, which is no agent.", fix))
    return findings


async def models(config: Config) -> list[Finding]:
    main, named = connect_models(config)
    sections = {"model": main, **{f"models.{name}": model for name, model in named.items()}}
    return [await _try(model, section) for section, model in sections.items()]


async def platforms(config: Config) -> list[Finding]:
    findings = []
    missing = [name for name in SLACK_TOKENS if not config.env.get(name)]
    if len(missing) == 1:
        findings.append(Finding(f"Slack needs {missing[0]} too.", "Run `threadshot setup slack`."))
    if not missing:
        from bot.slack import setup as slack

        findings += await slack.diagnose(config.slack, *(config.env[n] for n in SLACK_TOKENS))
    if token := config.env.get(DISCORD_TOKEN):
        from bot.discord import setup as discord

        findings += await discord.diagnose(config.discord, token)
    return findings or [Finding("No platform is connected.", CONNECT, warning=True)]


CHECKUPS = [settings, database, agents, models, platforms]


async def _postgres(config: Config) -> list[Finding]:
    db = Database(config.database)  # Opening it takes a write.
    await db.close()
    findings = [Finding(f"{db.name} answers, and can be written.")]
    if KEY_VARIABLE not in config.env:
        fix = f"Set {KEY_VARIABLE} to the same 32 or more random characters for every process."
        findings.append(Finding("Admins cannot store secrets.", fix, warning=True))
    return findings


def _private(file: Path) -> list[Finding]:
    if os.name == "nt" or not file.exists() or not file.stat().st_mode & 0o077:
        return []
    return [Finding(f"Others can read {file}.", f"Run `chmod 600 {shlex.quote(str(file))}`.")]


async def _try(model: Model, section: str) -> Finding:
    if isinstance(model, EmbeddedModel) and not _is_here(model):
        return Finding(f"{model.name} will be fetched on first use, so it was not tried.")
    fix = f"Check [{section}] in config.toml, its key, and that its server is running."
    try:
        async with asyncio.timeout(MODEL_SECONDS):
            hello = Request([{"role": "user", "content": "Say OK."}], max_tokens=16)
            await model.complete(hello, lambda piece: None)
        return Finding(f"The model answers: {model.describe()}")
    except TimeoutError:
        return Finding(f"{model.name} did not answer in {MODEL_SECONDS} s.", fix)
    except ModelError as error:
        return Finding(str(error), fix)
    finally:
        await model.close()


def _is_here(model: EmbeddedModel) -> bool:
    if not (file := model.settings.file):
        return weights.converted_path(model.name).is_file()
    if Path(file).is_file() or not (on_hub := weights.HUB_FILE.fullmatch(file)):
        return True  # A wrong path shows when it is tried.
    from huggingface_hub import try_to_load_from_cache

    return isinstance(try_to_load_from_cache(on_hub[1], on_hub[2]), str)
