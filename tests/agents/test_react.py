import asyncio
from pathlib import Path

import pytest

from agents import Action, AgentError, Context, Limits, ReActAgent, ScriptedModel, Unfinished

SHARED = Path(__file__).parents[3] / "shared" / "data"
ECHO = Action("Echo", "Repeats.", str)


async def test_stop_cancels_the_action_and_the_agent_starts_again():
    started, cancelled = asyncio.Event(), asyncio.Event()

    async def wait(text):
        started.set()
        try:
            await asyncio.Event().wait()
        finally:
            cancelled.set()

    model = ScriptedModel("Action: Wait[]", "Finish[Back]", dialect="auto")
    agent = ReActAgent([Action("Wait", "Waits.", wait)], model)
    task = asyncio.create_task(agent.start("Go"))
    await started.wait()
    await asyncio.to_thread(agent.stop)
    with pytest.raises(Unfinished) as stopped:
        await task
    assert (stopped.value.transcript.outcome, cancelled.is_set()) == ("stopped", True)
    assert await agent.start("Again") == "Back"


async def test_a_limit_is_no_answer():
    model = ScriptedModel("Action: Echo[a]", "Action: Echo[b]", dialect="auto")
    with pytest.raises(Unfinished, match="limit of 1 step") as limit:
        await ReActAgent([ECHO], Context(model, limits=Limits(steps=1))).start("Go")
    assert limit.value.transcript.outcome == "limit"


async def test_an_action_gets_its_text_untouched():
    model = ScriptedModel('Action: Echo[{"text": [1]}]', "Finish[OK]", dialect="auto")
    assert (await ReActAgent([ECHO], model).ask("Go")).steps[0].result == '{"text": [1]}'


async def test_progress_may_be_async():
    heard = []

    async def progress(label, text):
        heard.append(label)

    model = ScriptedModel("Action: Echo[a]", "Finish[a]", dialect="auto")
    await ReActAgent([ECHO], model).start("Go", progress)
    assert heard == ["Action", "Observation", "Finish"]


@pytest.mark.parametrize(
    ("action", "words"),
    [
        (ECHO, "same name"),
        (Action("Web search", "", str), "one word"),
        (Action("finish", "", str), "other than Finish"),
        (Action("Find", "", str, "Question: Where?\nAction: Find[it]"), "Find's example"),
    ],
)
def test_a_wrong_action_is_refused(action, words):
    with pytest.raises(AgentError, match=words):
        ReActAgent([ECHO, action])


@pytest.mark.skipif(not SHARED.is_dir(), reason="needs the recorded runs")
async def test_the_recorded_runs_replay():
    from benchmarks.react import measure

    assert (await measure(SHARED))[-1] == "| Different | 0 |"
