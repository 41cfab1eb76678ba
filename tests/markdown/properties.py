"""What must hold for any Markdown. Parts are read back by a markdown-it without our rules."""

import re
from collections import Counter
from dataclasses import replace

from markdown_it import MarkdownIt

from bot.markdown import DISCORD, SLACK, split

FLAVORS = [replace(flavor, limit=n) for flavor in (SLACK, DISCORD) for n in (80, flavor.limit)]

GITHUB = MarkdownIt("commonmark", {"html": False, "tasklists": True})
GITHUB.enable(["table", "strikethrough"])
LIKE_DISCORD = MarkdownIt("commonmark", {"html": False}).enable("strikethrough")
LIKE_DISCORD.disable(["entity", "reference", "autolink", "code"])

SLACK_TOKEN = re.compile(r"<(?:[@#]|!(?:channel|here|everyone|group|subteam)|https?://|mailto:)")
DISCORD_TOKEN = re.compile(r"<[@#]|(?<!/)@(?:everyone|here)")
TEXT = ("text", "text_special", "code_inline", "fence", "code_block")
EXPANDED = ("heading_open", "hr", "table_open", "fence")


def check(text: str) -> None:
    source = list(walk(GITHUB.parse(text.rstrip())))
    wanted = letters(source)
    for flavor in FLAVORS:
        shown = ""
        for part in split(text, flavor):
            assert part.strip()
            assert len(part.encode("utf-16-le", "surrogatepass")) // 2 <= flavor.limit, part
            blocks = (GITHUB if flavor.standard else LIKE_DISCORD).parse(part + "\n\nend")
            assert blocks[-2].content == "end", f"A fence stays open in {part!r}"
            tokens = list(walk(blocks[:-3]))
            assert not any(token.type == "image" for token in tokens), part
            if flavor.standard:
                assert not SLACK_TOKEN.search(part), part
                assert not any(SLACK_TOKEN.search(t.content) for t in tokens if t.type in TEXT)
                assert sum(token.type in EXPANDED for token in blocks) <= flavor.blocks
            else:
                assert not any(DISCORD_TOKEN.search(t.content) for t in tokens if t.type == "text")
            shown += letters(tokens)
        if not any(token.type == "table_open" for token in source):  # Records repeat the header.
            rest = iter(shown)
            assert all(letter in rest for letter in wanted), (flavor.limit, wanted, shown)
        assert not Counter(wanted) - Counter(shown), (flavor.limit, wanted, shown)


def walk(tokens):
    for token in tokens:
        yield token
        yield from walk(token.children or ())


def letters(tokens):
    """All that is not ASCII punctuation or space, in which the dialects differ."""
    text = "".join(token.content for token in tokens if token.type in TEXT)
    return re.sub(r"[\s!-/:-@\[-`{-~]", "", text)
