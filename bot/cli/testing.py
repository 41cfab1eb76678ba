"""`threadshot agent test`, for git and CI."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from bot.cli.authoring import group
from bot.cli.base import FILE, say, tell, with_config

if TYPE_CHECKING:
    from agents.testing import Verdict
    from bot.config import Config

MAIN = "default"


@group.command("test")
@click.argument("name")
@click.option(
    "--model",
    "models",
    multiple=True,
    metavar="NAME",
    help=f"A configured model, or `{MAIN}`. Give two to compare them.",
)
@click.option("--junit", type=FILE, metavar="FILE", help="Also write the results as JUnit XML.")
@with_config
async def test(config: Config, name: str, models: tuple[str, ...], junit: Path | None) -> int:
    """Run an agent's tests on the model. NAME may be a file. No Func runs."""
    from copy import copy

    from agents.authoring.loading import load_file
    from agents.errors import ThreadshotError
    from agents.replies import model_for
    from agents.testing import run_tests
    from agents.text import did_you_mean
    from bot.cli.catalog import named
    from bot.context import ChatContext
    from bot.events import LOCAL, Person, Place
    from bot.terminal.conversation import local_service

    for unknown in {*models} - {MAIN, *config.models}:
        raise ThreadshotError(
            f"There is no [models.{unknown}].{did_you_mean(unknown, [MAIN, *config.models])}"
        )
    results: dict[str, list[Verdict]] = {}
    async with local_service(config) as service:
        if Path(name).is_file():
            agent = load_file(name, service.registry.files.funcs)[0]
        else:
            agent = await service.registry.whole(named(await service.registry.agents(LOCAL), name))
        if not agent.tests:
            raise ThreadshotError(f"{agent.name} has no tests. Write some under `## Tests`.")
        here, operator = Place(LOCAL, LOCAL, "tests"), Person("operator", "", admin=True)
        context = ChatContext.of(service, here, operator, agent.name)
        for label in models or (agent.model or MAIN,):
            variant = copy(agent)
            variant.model = None if label == MAIN else label
            await (model := model_for(variant, context)).start()
            model.fallback = None  # Its results would pass for this model's.
            tell(f"Testing with {model.describe()}")
            results[label] = await run_tests(variant, context)
    _print(results)
    if junit:
        junit.write_bytes(_junit(agent.name, results))
    return int(not all(verdict.passed for verdicts in results.values() for verdict in verdicts))


def _print(results: dict[str, list[Verdict]]) -> None:
    from agents.text import one_line

    names = {label: f"{label}: " if len(results) > 1 else "" for label in results}
    widths = [max(4, len(label)) if len(results) > 1 else 4 for label in results]
    if len(results) > 1:
        say("  ".join(map(str.ljust, results, widths)))
    for row in zip(*results.values(), strict=True):
        marks = ("ok" if verdict.passed else "FAIL" for verdict in row)
        say("  ".join((*map(str.ljust, marks, widths), one_line(row[0].question, 80))))
        for label, verdict in zip(results, row, strict=True):
            if not verdict.passed:
                who = names[label]
                say(f"      {who}expected {verdict.expected}\n      {who}got {verdict.actual}")
    for label, verdicts in results.items():
        passed = sum(verdict.passed for verdict in verdicts)
        say(f"{names[label]}{passed} passed, {len(verdicts) - passed} failed")


def _junit(agent: str, results: dict[str, list[Verdict]]) -> bytes:
    import re
    from xml.etree.ElementTree import Element, SubElement, tostring

    def legal(text: str) -> str:
        """XML has no way to write most control characters."""
        return re.sub(r"[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]", "\ufffd", text)

    root = Element("testsuites")
    for label, verdicts in results.items():
        errors = sum(verdict.inconclusive for verdict in verdicts)
        failures = sum(not verdict.passed for verdict in verdicts) - errors
        counts = {"tests": str(len(verdicts)), "failures": str(failures), "errors": str(errors)}
        suite = SubElement(root, "testsuite", counts, name=f"{agent} ({label})")
        for verdict in verdicts:
            case = SubElement(suite, "testcase", classname=f"{agent}.{label}")
            case.attrib |= {"name": legal(verdict.question), "time": f"{verdict.seconds:.3f}"}
            if not verdict.passed:
                message = legal(f"expected {verdict.expected}, got {verdict.actual}")
                SubElement(case, "error" if verdict.inconclusive else "failure", message=message)
    return bytes(tostring(root, "utf-8", xml_declaration=True))
