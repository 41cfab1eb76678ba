"""What the tests of the run loop share."""

import asyncio
import json

from agents import Agent, Func, Journal, call

DIALECTS = ["tools", "codeshot", "react"]
SECRET = "sk-abc/DEF+123456"


def agent_with(*funcs, name="tester", **options):
    funcs = [func if isinstance(func, Func) else Func.of(func) for func in funcs]
    return Agent(name, "I help.", funcs={func.name: func for func in funcs}, **options)


async def roll(sides: int, count: int = 1) -> str:
    """Roll dice."""
    return f"{count}d{sides} gave 7"


def calling(dialect, func, **args):
    text = json.dumps(args)
    written = {"codeshot": f"Ask Func[{func}]: {text}", "react": f"Action: {func}[{text}]"}
    return written.get(dialect) or call(func, **args)


def answering(dialect, text):
    return {"codeshot": f"A: {text}", "react": f"Action: Finish[{text}]"}.get(dialect, text)


def redact(text):
    return text.replace(SECRET, "[secret]")


class Watcher(Journal):
    def __init__(self):
        self.drafts, self.places = [], []
        self.heard = asyncio.Event()

    def writing(self, draft):
        self.drafts.append(draft())
        if self.drafts[-1]:
            self.heard.set()

    def queued(self, place):
        self.places.append(place)
        self.heard.set()
