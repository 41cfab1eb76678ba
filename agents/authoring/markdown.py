"""An agent from its Markdown."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

from agents.agent import Agent
from agents.authoring.checks import add_host_funcs, agent_name, check_calls, settle
from agents.authoring.front_matter import FrontMatter, read_front_matter
from agents.authoring.links import Tool, strictest
from agents.authoring.sections import split_sections
from agents.authoring.stanzas import parse_examples
from agents.errors import AgentError, Problem
from agents.funcs import Func
from agents.text import did_you_mean, one_line


def read_agent(source: str, *, name: str = "", file: str = "", funcs: Mapping[str, Func]) -> Agent:
    """Raises `AgentError` with every problem.

    `name` is for a source that gives none, and `funcs` are the host's, which it may list.
    """
    agent = Agent(name, source=source, file=file)
    agent.warnings = settle(_fill(agent, funcs), file)
    return agent


def _fill(agent: Agent, host: Mapping[str, Func]) -> Iterator[Problem]:
    try:
        sections = split_sections(agent.source)
    except AgentError as error:
        yield from error.problems
        return
    yield from sections.problems

    agent.instructions = sections.instructions.text.replace("\xa0", " ")
    for section, examples in (sections.examples, agent.examples), (sections.tests, agent.tests):
        parsed, problems = parse_examples(section.in_place, section.first_line)
        examples += parsed
        yield from problems
    if not agent.instructions and not sections.examples.text:
        yield Problem("The agent needs instructions, or examples under `## Examples`.")

    # Calls cannot be judged against Funcs that failed to load.
    failed: list[Problem] = []
    if sections.funcs.text:
        from agents.sandbox import sandboxed_funcs

        try:
            own = sandboxed_funcs(sections.funcs.in_place, sections.funcs.first_line)
            agent.funcs = {func.name: func for func in own}
        except AgentError as error:
            failed += error.problems
    problems = []
    try:
        front = sections.front_matter
        settings, lines = read_front_matter(front.in_place, front.first_line, problems)
    except AgentError as error:
        yield from failed + error.problems
        return
    yield from failed + problems

    if not any(problem.line == lines.get("name") for problem in problems):
        try:
            agent.name = settings.name or agent_name(agent.name)
        except ValueError as error:
            yield Problem(f"{error} Set `name` in the front matter.", lines.get("name", 1))
    agent.description, agent.documents = settings.description, settings.documents
    agent.model, agent.dialect = settings.model, settings.dialect
    agent.temperature, agent.max_tokens = settings.temperature, settings.max_tokens
    agent.drills = [one for n, one in enumerate(agent.examples, 1) if n in settings.drills]
    if len(agent.drills) < len(set(settings.drills)):
        fault = f"`drills` takes the numbers of examples, from 1 to {len(agent.examples)}."
        yield Problem(fault, lines["drills"])
    if not failed and not _link_problems(problems, lines):
        yield from _add_links(agent.funcs, settings, lines)
        listed = [*settings.funcs, *(["search_documents"] if agent.documents else ())]
        yield from add_host_funcs(agent, listed, host, lines.get("funcs", 0))
        yield from _mark_funcs(agent.funcs, settings, lines)
        yield from check_calls(agent, host)


def _link_problems(problems: list[Problem], lines: dict[str, int]) -> bool:
    return any(p.line == lines.get(key) for p in problems for key in ("http", "mcp", "remote"))


def _add_links(
    funcs: dict[str, Func], settings: FrontMatter, lines: dict[str, int]
) -> Iterator[Problem]:
    linked = [("http", request.func(name)) for name, request in settings.http.items()]
    for server, names in settings.mcp.items():
        linked += (("mcp", Tool("mcp", server.lower(), name).func()) for name in names)
    for server, names in settings.remote.items():
        linked += (("remote", Tool("agent", server.lower(), name).func()) for name in names)
    for key, func in linked:
        if not re.fullmatch(r"[\w-]{1,64}", func.name, re.ASCII):
            fault = f"`{one_line(func.name, 70)}` cannot be a Func's name."
            yield Problem(f"{fault} Use up to 64 letters, digits and `_`.", lines[key])
        elif funcs.setdefault(func.name, func) is not func:
            yield Problem(f"There are two Funcs called `{func.name}`. Remove one.", lines[key])


def _mark_funcs(
    funcs: dict[str, Func], settings: FrontMatter, lines: dict[str, int]
) -> Iterator[Problem]:
    for key in ("approval", "repeatable", "private"):
        for name in getattr(settings, key):
            if name not in funcs:
                message = f"`{key}` names `{one_line(name, 60)}`, which is not one of the Funcs."
                yield Problem(message + did_you_mean(name, funcs), lines[key])
    for name, func in funcs.items():
        funcs[name] = replace(  # A copy, since the host's Funcs serve every agent.
            func,
            approval=strictest(func.approval, settings.approval.get(name)),
            repeatable=func.repeatable or name in settings.repeatable,
            private=func.private or name in settings.private,
        )
