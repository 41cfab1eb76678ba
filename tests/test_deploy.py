"""The Dockerfile, the Compose file and the systemd units agree with the program."""

import json
import re
import shlex
import tomllib
from pathlib import Path

import pytest
import yaml

from bot.cli import main
from bot.config import STORAGE_VARIABLE
from bot.dispatcher import DRAIN_SECONDS
from bot.features.monitoring.settings import MonitoringSettings, variable
from bot.features.systems.secrets import KEY_VARIABLE

ROOT = Path(__file__).parents[1]
DOCKERFILE, COMPOSE = ((ROOT / name).read_text() for name in ("Dockerfile", "compose.yaml"))
UNITS = [file.read_text() for file in sorted(ROOT.glob("deploy/*.service"))]
SERVICES = [each for each in yaml.safe_load(COMPOSE)["services"].values() if "build" in each]
COMMANDS = [
    json.loads(re.search(r"^CMD (.*)", DOCKERFILE, re.MULTILINE)[1]),
    *(service["command"] for service in SERVICES),
    *(shlex.split(re.search(r"ExecStart=\S+/threadshot (.*)", unit)[1]) for unit in UNITS),
]


@pytest.mark.parametrize("command", COMMANDS, ids=" ".join)
def test_each_command_parses(command):
    name, *arguments = command
    assert main.commands[name].make_context(name, arguments).args == []


def test_each_variable_is_read():
    known = {STORAGE_VARIABLE, KEY_VARIABLE, *map(variable, MonitoringSettings.model_fields)}
    assert set(re.findall(r"THREADSHOT_\w+", " ".join((DOCKERFILE, COMPOSE, *UNITS)))) <= known


def test_a_stop_outlasts_the_drain():
    graces = [service["stop_grace_period"].removesuffix("s") for service in SERVICES]
    graces += [re.search(r"TimeoutStopSec=(\d+)", unit)[1] for unit in UNITS]
    assert min(map(int, graces)) > DRAIN_SECONDS + 5


def test_the_image_is_given_all_that_the_package_is_built_from():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    packages = project["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]
    let_in = re.findall("^!(.*)", (ROOT / ".dockerignore").read_text(), re.MULTILINE)
    assert {*packages, project["project"]["readme"]} <= set(let_in)
    assert all((ROOT / name).exists() for name in let_in)
