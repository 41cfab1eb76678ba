"""Markdown as Slack's older markup, for modals and the App Home, which take no `markdown` block."""

from functools import cache

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from bot.slack.api import Json
from bot.slack.blocks import SECTION_CHARS
from bot.slack.text import escape

MARKS = {"strong": "*", "heading": "*", "em": "_", "s": "~"}
JOINS = {"tr": "  ·  ", "table": "\n", "tbody": "\n", "list_item": "\n", "blockquote": "\n"}


def sections(markdown: str) -> list[Json]:
    pieces: list[str] = []
    for node in SyntaxTreeNode(_parser().parse(markdown)).children:
        if node.type in ("fence", "code_block"):
            pieces += [f"```\n{part}\n```" for part in _cut(escape(node.content))]
        else:
            pieces += _cut(_draw(node))
    return [
        {"type": "section", "text": {"type": "mrkdwn", "text": piece, "verbatim": True}}
        for piece in pieces
    ]


@cache
def _parser() -> MarkdownIt:
    return MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])


def _draw(node: SyntaxTreeNode) -> str:
    parts = [_draw(child) for child in node.children]
    inner = JOINS.get(node.type, "").join(parts)
    match node.type:
        case "text":
            return escape(node.content)
        case "code_inline":
            return f"`{escape(node.content)}`"
        case "fence" | "code_block":
            return f"```\n{escape(node.content)}```"
        case "softbreak" | "hardbreak":
            return "\n"
        case "link" if (url := str(node.attrs["href"])).startswith(("http:", "https:", "mailto:")):
            return f"<{escape(url)}|{inner}>"
        case "blockquote":
            return "> " + inner.replace("\n", "\n> ")
        case "bullet_list" | "ordered_list":
            first = int(node.attrs.get("start", 1))
            return "\n".join(
                ("• " if node.type == "bullet_list" else f"{number}. ")
                + part.replace("\n", "\n    ")
                for number, part in enumerate(parts, first)
            )
    mark = MARKS.get(node.type, "")
    return f"{mark}{inner}{mark}"


def _cut(text: str) -> list[str]:
    """Pieces that fit a section beside a fence, ending with a line where they can."""
    limit, pieces, at = SECTION_CHARS - 8, [], 0
    while len(text) - at > limit:
        end = text.rfind("\n", at, at + limit) + 1 or at + limit
        pieces.append(text[at:end])
        at = end
    return [piece.strip("\n") for piece in (*pieces, text[at:]) if piece.strip()]
