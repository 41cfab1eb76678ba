"""markdown-it, with a few rules so that it drops no text and reads what models really write."""

import re

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, paragraph, table
from markdown_it.rules_block.table import escapedSplit, getLine
from markdown_it.rules_core import StateCore
from markdown_it.rules_inline import StateInline, emphasis
from markdown_it.token import Token

URL_TAIL = r"://(?:[^\s<>*`\[\]\\|&]|&(?!#?\w{1,32};))+(?<![_~])"
"""A bare URL, after its scheme."""

_URL = re.compile(rf"(?:(?<=http)|(?<=https)){URL_TAIL}")
_CJK = re.compile("[\u2e80-\u9fff\uac00-\ud7af\uff00-\uffef]")
_DEEPEST = 16


def parse(text: str, settled: int) -> list[Token]:
    """Link definitions count only within the first `settled` characters.

    A later one would change parts that are already posted, so it stays a line of text.
    """
    return _PARSER.parse(text, {"settled": text.count("\n", 0, settled)})


def _early_definitions(state: StateCore) -> None:
    found = state.env.get("references", {})
    state.env["references"] = {
        label: link
        for label, link in found.items()
        if link["map"][0] <= state.env["settled"] and not label.startswith("^")  # A footnote.
    }


def _too_deep(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """markdown-it would skip what is nested past its limit."""
    return state.level >= _DEEPEST and paragraph(state, start, end, silent)


def _whole_table(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """markdown-it would drop the cells that a row has too many, as after `ls | wc`."""
    first = len(state.tokens)
    if not silent:
        state.env["columns"] = getLine(state, start).count("|")
    if not table(state, start, end, silent):
        return False
    cells: list[Token] = []
    for token in state.tokens[first:]:
        if token.type == "inline":
            cells.append(token)
        elif token.type == "tr_close" and cells[0].map:
            _refill(cells, getLine(state, cells[0].map[0]))
            cells = []
    return True


def _too_short(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Ends a table at a line that markdown-it would pad with a great many empty cells."""
    in_table = silent and state.parentType == "table"
    return in_table and 4 * len(getLine(state, start)) < state.env["columns"]


def _refill(cells: list[Token], row: str) -> None:
    found = escapedSplit(row.strip().removeprefix("|"))
    if not found[-1]:
        found.pop()
    if len(found) <= len(cells):
        return
    groups: list[list[str]] = []
    in_code = False
    for text in found:
        if not in_code and len(groups) < len(cells):
            groups.append([])
        groups[-1].append(text)
        in_code ^= text.count("`") % 2 == 1
    for index, cell in enumerate(cells):
        cell.content = "|".join(groups[index]).strip() if index < len(groups) else ""


def _bare_url(state: StateInline, silent: bool) -> bool:
    """The underscores in https://example.com/__init__.py are not emphasis."""
    url = _URL.match(state.src, state.pos, state.posMax)
    if url:
        if not silent:
            state.push("text", "", 0).content = url[0]
        state.pos = url.end()
    return bool(url)


def _emphasis(state: StateInline, silent: bool) -> bool:
    """CJK text has no spaces, so CommonMark alone would not close `**注意：**内容`."""
    start, known = state.pos, len(state.delimiters)
    if not emphasis.tokenize(state, silent):
        return False
    around = state.src[start - 1 : start] + state.src[state.pos : state.pos + 1]
    if state.src[start] == "*" and len("".join(around.split())) == 2 and _CJK.search(around):
        for delimiter in state.delimiters[known:]:
            delimiter.open = delimiter.close = True
    return True


_PARSER = MarkdownIt("commonmark", {"html": False, "tasklists": True, "inline_definitions": True})
_PARSER.enable(["table", "strikethrough"])
_PARSER.core.ruler.after("block", "early_definitions", _early_definitions)
_PARSER.block.ruler.at("table", _whole_table, {"alt": ["paragraph", "reference"]})
_PARSER.block.ruler.before("blockquote", "too_deep", _too_deep)
_PARSER.block.ruler.before("paragraph", "too_short", _too_short, {"alt": ["blockquote"]})
_PARSER.inline.ruler.at("emphasis", _emphasis)
_PARSER.inline.ruler.push("bare_url", _bare_url)
