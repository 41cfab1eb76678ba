"""`threadshot agent …`: writing, checking and adding agents."""

from __future__ import annotations

import os
import shlex
from pathlib import Path
from string import Template
from typing import TYPE_CHECKING

import click

from bot.cli.base import FILE, main, say, tell, with_config

if TYPE_CHECKING:
    from bot.config import Config

TEMPLATES = Path(__file__).parent / "templates"
FOLDER = "my-agents"


@main.group("agent")
def group() -> None:
    """Write, check and add agents."""


@group.command()
@click.argument("name")
@click.option("--python", is_flag=True, help="A Python module, in place of a Markdown file.")
@with_config
async def new(config: Config, name: str, python: bool) -> None:
    """Write a small working agent to start from."""
    from agents.authoring.checks import agent_name
    from agents.authoring.loading import SUFFIXES
    from agents.errors import ThreadshotError
    from bot.cli.saving import add_to_list

    try:
        name = agent_name(name)
    except ValueError as error:
        raise ThreadshotError(str(error)) from None
    if name.startswith("_"):
        raise ThreadshotError("A file that starts with `_` is not loaded. Pick another name.")
    listed = next((path for path in config.agents.paths if config.path(path).is_dir()), FOLDER)
    folder, suffix = config.path(listed), ".py" if python else ".md"
    for taken in (folder / f"{name}{each}" for each in SUFFIXES):
        if taken.exists():
            raise ThreadshotError(f"{_near(taken)} already exists. Edit it, or pick another name.")
    folder.mkdir(exist_ok=True)
    template = Template((TEMPLATES / f"agent{suffix}.txt").read_text("utf-8"))
    with (file := folder / f"{name}{suffix}").open("x", encoding="utf-8") as opened:
        opened.write(template.substitute(name=name))
    say(f"Wrote {_near(file)}.")
    if folder not in map(config.path, config.agents.paths):
        add_to_list(config, "agents", "paths", [listed])
        say(f"Added {listed} to `agents.paths` in {_near(config.file)}.")
    where = _near(config.file)
    option = "" if where == "config.toml" else f" --config {shlex.quote(where)}"
    say(f'Try it:          threadshot ask{option} --agent {name} "What is 30 C in Fahrenheit?"')
    say(f"After an edit:   threadshot agent check{option} {shlex.quote(_near(file))}")


@group.command()
@click.argument("paths", metavar="FILE...", nargs=-1, required=True, type=FILE)
@with_config
async def check(config: Config, paths: tuple[Path, ...]) -> int:
    """Check agents' files, or folders of them. Needs no model."""
    from agents.errors import ThreadshotError
    from agents.text import plural
    from bot.cli.catalog import check_files

    sound, problems = await check_files(config, paths)
    if not sound and not problems:
        raise ThreadshotError("There is no agent there. An agent's file ends in `.md` or `.py`.")
    for problem in problems:
        tell(str(problem))
    for agent in sound:
        counts = {"example": agent.examples, "Func": agent.funcs, "test": agent.tests}
        holds = ", ".join(plural(len(items), noun) for noun, items in counts.items())
        say(f"{agent.file}: {agent.name} is sound, with {holds}.")
    return int(any(not problem.warning for problem in problems))


@group.command("list")
@with_config
async def list_agents(config: Config) -> None:
    """List the agents."""
    from agents.text import one_line
    from bot.cli.catalog import all_agents

    agents = await all_agents(config)
    width = max(map(len, agents), default=0)
    for name, agent in agents.items():
        say(f"{name:{width}}  {one_line(agent.description, 200)}".rstrip())
    if not agents:
        tell("There are no agents yet. `threadshot agent new NAME` writes one.")


@group.command()
@click.argument("name")
@with_config
async def show(config: Config, name: str) -> None:
    """Print an agent as Markdown."""
    from agents.authoring.parts import to_markdown
    from bot.cli.catalog import named, open_registry
    from bot.events import LOCAL

    async with open_registry(config) as registry:
        agent = await registry.whole(named(await registry.agents(LOCAL), name))
    say((agent.source or to_markdown(agent)).rstrip())


@group.command()
@click.argument("file", type=FILE)
@with_config
async def add(config: Config, file: Path) -> None:
    """Put a Markdown agent in the database, live in every workspace."""
    from agents.authoring.loading import load_file
    from agents.errors import ThreadshotError
    from bot.service import Service
    from storage.versions import EVERYWHERE

    if file.suffix.lower() == ".py":
        raise ThreadshotError(
            f"A Python agent runs from its file. List it in {_near(config.file)}, then restart:\n\n"
            f'[agents]\npaths = ["{Path(_near(file, config.file.parent)).as_posix()}"]'
        )
    service = Service(config, [])
    try:
        [agent] = load_file(file, service.registry.files.funcs)
        agent = await service.check(EVERYWHERE, agent.source, agent.name, agent.file)
        await service.registry.add_draft(EVERYWHERE, agent, "operator", None)
        await service.registry.publish(EVERYWHERE, agent)
    finally:
        await service.close()
    for warning in agent.warnings:
        tell(str(warning))
    say(f"{agent.name} is live in every workspace, as version {agent.version}.")


def _near(path: Path, folder: Path = Path()) -> str:
    """A path as seen from a folder."""
    path, folder = Path(os.path.abspath(path)), folder.absolute()
    return str(path.relative_to(folder) if path.is_relative_to(folder) else path)
