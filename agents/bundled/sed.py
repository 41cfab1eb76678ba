"""Edits text with a sed command that many samples agree on."""

import re

from agents.authoring.python import CodeShotAgent
from agents.context import Context
from agents.errors import FuncError
from agents.funcs import Func

BASE_PROMPT = """
You edit text. Always call sed, and repeat its result exactly.
Leave out text that is in a code block: sed reads that itself.
"""

FEW_SHOTS = """
Q: change cat to dog in "my cat sat"
Ask Func[sed]: request="change cat to dog" text="my cat sat"
Func[sed] says: `sed s/cat/dog/g` gives `my dog sat`. 3 of 3 samples agree.
A: `sed s/cat/dog/g` gives `my dog sat`. 3 of 3 samples agree.

Q: Delete the header line with sed
```
fruit
apple
pear
```
Ask Func[sed]: request="Delete the header line"
Func[sed] says: `sed 1d` gives
```
apple
pear
```
4 of 5 samples agree.
A: `sed 1d` gives
```
apple
pear
```
4 of 5 samples agree.

Q: Remove the digits from a1 b22. The result should be: a b
Ask Func[sed]: request="Remove the digits" text="a1 b22" expected="a b"
Func[sed] says: `sed 's/[0-9]//g'` gives `a b`. That is as expected.
A: `sed 's/[0-9]//g'` gives `a b`. That is as expected.

Q: replace colons with spaces: 10:45:07
Ask Func[sed]: request="replace colons with spaces" text="10:45:07"
Func[sed] says: `sed 's/:/ /g'` gives `10 45 07`. 3 of 4 samples agree.
A: `sed 's/:/ /g'` gives `10 45 07`. 3 of 4 samples agree.
"""


async def sed(context: Context, request: str, text: str = "", expected: str = "") -> str:
    """Write and run a sed command. Give expected only if the user did."""
    from agents.sed import edit

    # Code blocks come straight from the question: a model's copy is slow, and may differ.
    question = context.stack[-1][1].question
    blocks = re.findall(r"```(?:[a-z]*\r?\n)?(.*?)```", question, re.DOTALL)
    if " ".join(expected.split()) not in " ".join(question.split()):
        expected = ""  # The model's own guess must not decide the vote.
    if not text and blocks:
        text, expected = blocks[0], expected or "".join(blocks[1:2])
    if not text:
        raise FuncError("There is no text to edit. Ask the user for it.")

    vote = await edit(request, text, expected or None, context)
    if not vote.winner:
        return f"I found no command that I trust. {vote}"
    won = vote.winner.output
    verdict = "That is as expected." if expected else vote
    return f"{_code(str(won.command))}gives{_code(won.output, '.')}{verdict}".strip()


def _code(text: str, stop: str = "") -> str:
    """As Markdown code, with the space around it: a block, unless a span can show it exactly."""
    if not re.search(r"[\n`]|^\s|\s$|^$", text):
        return f" `{text}`{stop} "
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"\n{fence}\n{text}\n{fence}\n"


agent = CodeShotAgent(
    BASE_PROMPT,
    FEW_SHOTS,
    description="Finds, replaces and deletes in your text with sed",
    funcs=[Func.of(sed, repeatable=True, long_running=True)],
)
