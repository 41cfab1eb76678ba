"""What must hold for any agent, however it was written."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace

from agents.agent import Agent
from agents.arguments import step_arguments
from agents.errors import AgentError, FuncError, Problem
from agents.funcs import Func
from agents.text import did_you_mean, one_line
from agents.transcript import ASK_AGENT, Step

MAX_NAME = 40
MAX_PROBLEMS = 100


def agent_name(name: str) -> str:
    """A name as it is stored, or `ValueError`."""
    name = name.strip().lower()
    if name == "auto":
        raise ValueError("`auto` is reserved for choosing an agent. Pick another name.")
    if not re.fullmatch(rf"[a-z0-9_][a-z0-9_-]{{0,{MAX_NAME - 1}}}", name):
        like = re.sub(r"[^a-z0-9_]+", "-", name[:MAX_NAME]).strip("-") or "ferry-times"
        fault = f"`{one_line(name, 60)}` cannot be a name." if name else "The agent needs a name."
        raise ValueError(
            f"{fault} Use up to {MAX_NAME} letters (a to z), digits, `-` and `_`, as in `{like}`."
        )
    return name


def add_host_funcs(
    agent: Agent, listed: Iterable[str], host: Mapping[str, Func], line: int = 0
) -> Iterator[Problem]:
    """Give an agent the Funcs that it lists, and those that its examples may use unlisted."""
    for name in listed:
        if not (func := host.get(name) or host.get(name.lower())):
            if name not in agent.funcs:
                hint = did_you_mean(name, host) or f" There are: {_names(host)}."
                yield Problem(f"There is no built-in Func `{one_line(name, 60)}`.{hint}", line)
        elif agent.funcs.setdefault(func.name, func) is not func:
            yield Problem(f"`{name}` is both listed and defined here. Remove one.", line)
    for name in dict.fromkeys(step.func for step in _steps(agent)):
        if name not in agent.funcs:
            key = name if name == ASK_AGENT or name.startswith("fixie_") else f"fixie_{name}"
            if key in host:
                agent.funcs[name] = replace(host[key], name=name)


def check_calls(agent: Agent, host: Collection[str], lenient: bool = False) -> Iterator[Problem]:
    """Read each example's arguments, and check them against its Func.

    `lenient` is for Python agents: what Fixie accepted gives warnings at worst.
    """
    folded = {name.casefold(): name for name in agent.funcs}
    for step in _steps(agent):
        if step.func not in agent.funcs:
            step.func = folded.get(step.func.casefold(), step.func)
        if step.func != ASK_AGENT:
            step.args = None  # The Func may have changed since the last check.
        if func := agent.funcs.get(step.func):
            try:
                func.check(step_arguments(step, agent.funcs))
                continue
            except FuncError as error:
                message, warning = f"`{func.name}` cannot take these arguments: {error}", lenient
        else:
            hint = " Add it to `funcs`." if step.func in host else ""
            hint = hint or did_you_mean(step.func, agent.funcs) or " Define it, or remove the call."
            message = f"There is no Func `{step.func}`.{hint}"
            warning = lenient and not re.fullmatch(r"(?!fixie_)\w+", step.func)
        if step.args is None:  # An example that is let through must still be fit to show a model.
            name = next(iter(func.parameters if func else ()), "query")
            step.args = {name: step.text} if step.text else {}
        yield Problem(message, step.line, warning=warning)


def missing_agents(agent: Agent, known_names: Collection[str]) -> list[Problem]:
    """A warning for each agent that the examples ask and that is not there."""
    lines: dict[str, int] = {}
    for step in _steps(agent):
        if step.func == ASK_AGENT and step.args:
            lines.setdefault(str(step.args.get("agent")), step.line)
    return [
        Problem(
            f"There is no agent `{name}`.{did_you_mean(name, known_names)}",
            line,
            agent.file,
            warning=True,
        )
        for name, line in lines.items()
        if name.rpartition("/")[2].lower() not in known_names  # Fixie's are `owner/handle`.
    ]


def settle(problems: Iterable[Problem], file: str) -> list[Problem]:
    """Raise if any problem is an error. Otherwise return them, as the agent's warnings."""
    errors: list[Problem] = []
    warnings: list[Problem] = []
    for problem in problems:
        (warnings if problem.warning else errors).append(problem)
        if len(errors) > MAX_PROBLEMS:
            errors[-1] = Problem("There are more problems. Fix these first.", problem.line)
            break
    found = [replace(problem, file=file) for problem in errors + warnings[:MAX_PROBLEMS]]
    found.sort(key=lambda problem: problem.line)
    if errors:
        raise AgentError(found)
    return found


def _steps(agent: Agent) -> Iterator[Step]:
    for example in agent.examples + agent.tests:
        for round in example:
            yield from round.steps


def _names(funcs: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in funcs if not name.startswith("fixie_")) or "none"
