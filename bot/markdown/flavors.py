"""What each platform's Markdown can show, and how much of it."""

import re
from dataclasses import dataclass

BREAK = "\u200b"
"""A zero-width space. It parts two characters that would mean something together."""


@dataclass(frozen=True, slots=True)
class Flavor:
    limit: int
    """The most UTF-16 units in a part. At least 60, to leave room for text between the markup."""
    blocks: int
    """The most headings, rules, tables, code blocks and stretches of prose in a part."""
    standard: bool
    """Whether it reads GitHub's Markdown, with tables and entities, or only Discord's subset."""
    live: re.Pattern[str]
    """The first character of each token that would be a mention or a link in prose."""
    live_in_code: re.Pattern[str] | None


# HTML's own "<!" openers mean nothing to Slack, and are spared so that code can be copied.
_SLACK_TOKEN = r"<(?=[@#]|!(?!--|doctype)|[a-z][\w+.-]{0,31}://|mailto:|tel:|www\.)"

SLACK = Flavor(
    limit=7000,
    blocks=35,
    standard=True,
    live=re.compile(rf"{_SLACK_TOKEN}|(?<![\w/])@(?=everyone|here|channel|group)", re.I),
    live_in_code=re.compile(_SLACK_TOKEN, re.I),
)
DISCORD = Flavor(
    limit=1700,
    blocks=1700,
    standard=False,
    live=re.compile(r"<(?=[@#]|/[\w -]{1,100}:\d|id:)|(?<!/)@(?=everyone|here)"),
    live_in_code=None,
)


def size(text: str) -> int:
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def defuse(text: str, live: re.Pattern[str] | None) -> str:
    """Unlike an entity or a backslash, a `BREAK` holds however often the text is decoded."""
    return live.sub(lambda opener: opener[0] + BREAK, text) if live else text
