"""An agent's own tests."""

import pytest

from agents import Context, ScriptedModel, call
from agents.authoring.markdown import read_agent
from agents.testing import run_tests

FERRY = """\
I know the boats.

## Examples

Q: First boat to  BUTE?
Ask Func[sailings]: port=Bute
Func[sailings] says: 07:00
A: The giveaway.

Q: Hello
A: Ahoy.

## Funcs

```python
def sailings(port: str, after: str = "00:00") -> str:
    raise ValueError("a test must not run me")
```

## Tests

Q: first boat to Bute?
Ask Func[sailings]: port=Bute
Func[sailings] says: 09:15, 13:30
A: At 09:15
"""


async def verdict_on(*script):
    model = ScriptedModel(*script)
    [verdict] = await run_tests(read_agent(FERRY, name="ferry", funcs={}), Context(model))
    return verdict, model


async def test_case_spacing_and_defaults_do_not_matter_and_the_answer_is_never_shown():
    verdict, model = await verdict_on(
        call("sailings", port="bute", after="00:00"), "at\n09:15 sharp"
    )
    assert verdict.passed
    assert model.requests[-1].messages[-1]["content"] == "09:15, 13:30"
    assert "giveaway" not in str(model.requests)
    assert "Ahoy" in str(model.requests)


@pytest.mark.parametrize(
    ("script", "expected", "actual"),
    [
        (["At 09:15"], "sailings(port=Bute)", "no call"),
        (
            [call("sailings", port="Arran"), "At 09:15"],
            "sailings(port=Bute)",
            "sailings(port=Arran)",
        ),
        ([call("sailings", port="Bute"), "Noon"], 'an answer with "At 09:15"', "Noon"),
    ],
)
async def test_a_failure_says_what_was_expected_and_what_came(script, expected, actual):
    verdict, _ = await verdict_on(*script)
    assert (verdict.expected, verdict.actual, verdict.inconclusive) == (expected, actual, False)


async def test_a_failing_model_is_inconclusive():
    verdict, _ = await verdict_on()
    assert (verdict.passed, verdict.inconclusive) == (False, True)
