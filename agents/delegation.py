"""Funcs with which one agent finds and asks others."""

from agents.calls import Waiting
from agents.context import Context, Run
from agents.errors import FuncError
from agents.funcs import Func
from agents.loop import run
from agents.text import did_you_mean, one_line
from agents.transcript import Transcript

FOUND = 5


async def ask_agent(agent: str, question: str, context: Context) -> str:
    """Ask another agent. It sees only this question."""
    agents = {name.casefold(): a for name, a in (await context.directory.agents()).items()}
    # Fixie's examples name agents as owner/handle.
    name = agent.strip().casefold().rpartition("/")[2]
    if name not in agents:
        raise FuncError(f"there is no agent `{agent}`.{did_you_mean(name, agents)}")
    if any(caller.name.casefold() == name for caller, _ in context.stack):
        raise FuncError(f"{name} is already working on this. Answer without it.")
    if 0 < context.limits.depth < len(context.stack):
        raise FuncError(f"agents may ask agents only {context.limits.depth} deep. Answer yourself.")

    assert context.step
    inner = context.step.inner = context.step.inner or Transcript(question)
    if inner.outcome != "answered":
        with context.observed(Run(agents[name], inner)):
            await run(agents[name], inner, context)
    if inner.outcome == "waiting":
        raise Waiting
    if inner.outcome != "answered":
        raise FuncError(f"{name} did not finish. {inner.note}")
    return inner.answer


async def find_agents(topic: str, context: Context) -> str:
    """Find specialist agents for a topic."""
    busy = {caller.name for caller, _ in context.stack}
    found = await context.directory.search(topic, FOUND + len(busy))
    lines = [
        f"{agent.name}: {one_line(agent.description or agent.instructions, 150)}"
        for agent in found
        if agent.name not in busy
    ]
    return "\n".join(lines[:FOUND]) or "There are no other agents."


# A sub-query that is made again goes on from its own journaled steps, so it repeats nothing.
FUNCS = [Func.of(f, repeatable=True, long_running=True) for f in (ask_agent, find_agents)]
