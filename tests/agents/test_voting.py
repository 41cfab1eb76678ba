import asyncio
from contextlib import asynccontextmanager

import pytest

from agents.calculator import evaluate
from agents.context import Budget, Context
from agents.errors import LimitReached
from agents.models.base import Completion, Model, ModelError
from agents.models.scripted import ScriptedModel
from agents.tasks import TaskAgent
from agents.voting import vote


class Sum(TaskAgent):
    user_prompt = "Write a sum."


async def test_outputs_win_over_spelling_and_it_ends_early():
    model = ScriptedModel("7", "7", "2*3", "what?", "3*2", "", "1+5", "6", "3*2", "unused")
    result = await vote(Sum(), using=model, produce=evaluate)
    assert (result.winner.output, result.winner.candidate) == ("6", "3*2")
    assert str(result) == "5 of 9 samples agree."
    assert (result.dropped.total(), result.agreement) == (2, 5 / 9)
    assert list(model.script) == ["unused"]


@pytest.mark.parametrize(
    ("replies", "words"),
    [
        (["1/0", "2/0", "x"], "None of 3 samples was valid. Most often: Division by zero."),
        (["1", "2", "1", "2"], "No clear winner: at most 2 of 4 samples agree."),
        (["1", *"xxxxx"], "No clear winner: at most 1 of 6 samples agree."),
    ],
)
async def test_it_declines(replies, words):
    model = ScriptedModel(*replies)
    result = await vote(Sum(), using=model, produce=evaluate, samples=len(replies))
    assert (result.winner, str(result)) == (None, words)


async def test_a_leader_wins_when_samples_run_out():
    async def produce(text):
        return sorted(text)

    result = await vote(Sum(), using=ScriptedModel("ab", "c", "ba"), produce=produce, samples=3)
    assert result.winner.output == ["a", "b"]


class Crowded(Model):
    running = most = 0

    async def complete(self, request, on_text):
        self.running += 1
        self.most = max(self.most, self.running)
        await asyncio.sleep(0.01)
        self.running -= 1
        return Completion("1")


@pytest.mark.parametrize(("parallel", "most"), [(64, 5), (2, 2)])
async def test_samples_run_side_by_side_within_the_queue(parallel, most):
    model = Crowded("crowded", parallel=parallel)
    assert (await vote(Sum(), using=model, lead=5)).samples == 5
    assert model.most == most


async def test_a_spent_budget_or_a_failed_model_is_an_error_not_a_bad_candidate():
    class Spent(Budget):
        @asynccontextmanager
        async def spend(self, model, estimate, usage, agent):
            if model.requests:
                raise LimitReached("No tokens left.")
            yield

    with pytest.raises(LimitReached):
        await vote(Sum(), using=Context(ScriptedModel("1", "1", "1"), budget=Spent()))
    with pytest.raises(ModelError):
        await vote(Sum(), using=ScriptedModel("1"))
