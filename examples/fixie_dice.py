"""An agent written the Fixie way. Only the import is new."""

import random

import agents as fixieai

BASE_PROMPT = "I throw dice for tabletop games and tell you how they fell."

FEW_SHOTS = """
Q: Give me one d12
Ask Func[roll]: 12 1
Func[roll] says: 9
A: It came up 9.

Q: Two dice, please, and wish me luck
Ask Func[roll]: 6 2
Func[roll] says: 5 1
A: They came up 5 and 1, which makes 6.

Q: I attack for 3d8
Ask Func[roll]: 8 3
Func[roll] says: 2 7 4
A: They came up 2, 7 and 4, which makes 13.
"""

agent = fixieai.CodeShotAgent(BASE_PROMPT, FEW_SHOTS)


@agent.register_func
def roll(query: fixieai.Message) -> str:
    sides, count = map(int, query.text.split())
    if not 1 <= count <= 100:
        raise ValueError("roll from 1 to 100 dice")
    return " ".join(str(random.randint(1, sides)) for _ in range(count))
