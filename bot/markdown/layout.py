"""From the parser's tokens to a flat list of lines.

Code, tables and rules leave the list or quote that they were in, and quotes have one level,
because neither platform nests them.
"""

import re
from collections.abc import Iterator
from itertools import takewhile

from markdown_it.token import Token

from bot.markdown.flavors import Flavor
from bot.markdown.inline import BOLD, PLAIN, Run, Style, Text
from bot.markdown.lines import Code, Line, Prose, Whole
from bot.markdown.parser import parse
from bot.markdown.tables import Row, draw_table

_LANGUAGE = re.compile(r"[A-Za-z0-9][A-Za-z0-9+#._-]{0,19}(?!\S)")
_CLOSING_FENCE_SO_FAR = re.compile(r"\n *(?:`+|~+)\Z")
_DEEPEST_INDENT = 16


def lay_out(markdown: str, flavor: Flavor) -> list[Line]:
    layout = _Layout(markdown, flavor)
    parsed = parse(markdown, flavor.limit)
    spans = (span for token in parsed for span in token.children or ())
    linked = {url for span in spans for url in span.attrs.values()}
    # A definition that no link uses, such as a footnote, is shown as it was written.
    tokens = (t for t in parsed if t.type != "definition" or t.meta["url"] not in linked)
    for token in tokens:
        layout.take(token, tokens)
    return layout.lines


def _inside(opener: Token, rest: Iterator[Token]) -> Iterator[Token]:
    return takewhile(lambda token: token.level > opener.level, rest)


class _Layout:
    def __init__(self, markdown: str, flavor: Flavor) -> None:
        self.lines: list[Line] = []
        self._flavor = flavor
        self._source = re.split(r"\r\n?|\n", markdown)
        self._quotes = 0
        self._indents = [0]
        self._marker = ""  # Of a list item that has no line yet.
        self._numbers: list[int | None] = []  # The next number of each open list.
        self._joined = False
        self._url_room = 20 * len(markdown)  # One long definition, used often, could flood.

    def take(self, token: Token, rest: Iterator[Token]) -> None:
        match token.type:
            case "inline":
                self._prose(self._read(token))
            case "heading_open":
                self._heading(int(token.tag[1]), next(rest))
            case "blockquote_open" | "blockquote_close":
                self._quotes += token.nesting
                self._joined = False
            case "bullet_list_open" | "ordered_list_open":
                self._joined |= bool(self._numbers)
                ordered = token.type == "ordered_list_open"
                self._numbers.append(int(token.attrs.get("start", 1)) if ordered else None)
            case "bullet_list_close" | "ordered_list_close":
                self._numbers.pop()
                self._joined = False
            case "list_item_open":
                self._item(token)
            case "list_item_close":
                self._flush_marker()
                self._indents.pop()
                self._joined = True
            case "fence" | "code_block":
                self._code(token)
            case "hr":
                self._block(Whole("---" if self._flavor.standard else "─" * 20))
            case "table_open":
                self._table(_inside(token, rest))
            case "definition" if token.map:
                lines = self._source[slice(*token.map)]
                self._prose([[(line.lstrip("> \t"), PLAIN)] for line in lines])

    def _prose(self, lines: list[list[Run]]) -> None:
        for runs in lines:
            indent = min(self._indents[-2 if self._marker else -1], _DEEPEST_INDENT)
            line = Prose(Text(runs), self._joined, self._marker, indent, self._quotes > 0)
            self._joined = bool(line.text.strip() or line.marker)
            if self._joined:
                self.lines.append(line)
            self._marker = ""
        self._joined = False

    def _heading(self, level: int, inline: Token) -> None:
        nested = self._quotes or self._numbers
        # Slack's header takes 150 characters, and Discord has three levels.
        too_much = len(inline.content) > 150 or (level > 3 and not self._flavor.standard)
        if nested or too_much or "\n" in inline.content:
            self._prose(self._read(inline, BOLD))
        elif inline.content:
            [runs, *_] = self._read(inline)
            self.lines.append(Prose(Text(runs), marker="#" * level + " "))
            self._joined = True

    def _item(self, token: Token) -> None:
        self._flush_marker()
        number = self._numbers[-1]
        self._marker = "- " if number is None else f"{number}. "
        self._numbers[-1] = None if number is None else number + 1
        self._indents.append(self._indents[-1] + len(self._marker))
        if "checked" in token.meta:
            boxes = ("[ ] ", "[x] ") if self._flavor.standard else ("☐ ", "☑ ")
            self._marker += boxes[token.meta["checked"]]

    def _flush_marker(self) -> None:
        if self._marker:
            self._prose([[]])

    def _block(self, line: Line) -> None:
        self._flush_marker()
        self.lines.append(line)
        self._joined = False

    def _code(self, token: Token) -> None:
        info = token.info.strip()
        language = found[0] if (found := _LANGUAGE.match(info)) else ""
        if title := info.removeprefix(language).strip():
            self._prose([[(title, PLAIN)]])
        text = _CLOSING_FENCE_SO_FAR.sub("", token.content) if token.markup else token.content
        if text.strip():
            own_fence = self._flavor.standard and 3 <= len(token.markup) <= 6
            fence = token.markup if own_fence else "```"
            self._block(Code(text.removesuffix("\n"), language, self._joined, fence))

    def _table(self, tokens: Iterator[Token]) -> None:
        rows: list[Row] = []
        aligns = []
        for token in tokens:
            if token.type == "tr_open":
                rows.append([])
            elif token.type == "th_open":
                aligns.append(str(token.attrs.get("style", "")).removeprefix("text-align:"))
            elif token.type == "inline":
                rows[-1].append(Text(self._read(token)[0]))
        for line in draw_table(rows, aligns, self._flavor):
            self._block(line)

    def _read(self, inline: Token, style: Style = PLAIN) -> list[list[Run]]:
        """The runs of each line."""
        lines: list[list[Run]] = [[]]
        styles = [style]
        tokens = iter(inline.children or ())
        for token in tokens:
            style = styles[-1]
            if token.type in ("softbreak", "hardbreak"):
                lines.append([])
            elif token.type == "image":
                lines[-1] += self._link(token.children or [], str(token.attrs["src"]), style)
            elif token.type == "link_open":
                label = list(_inside(token, tokens))
                lines[-1] += self._link(label, str(token.attrs["href"]), style)
            elif token.nesting > 0:
                styles.append(style.within(token.tag))
            elif token.nesting < 0:
                styles.pop()
            else:
                text = re.sub("[\r\n]", " ", token.content)  # An entity can be a line break.
                lines[-1].append((text, style.within(token.tag)))
        return lines

    def _link(self, label: list[Token], url: str, style: Style) -> list[Run]:
        self._url_room -= len(url)
        url = url if self._url_room >= 0 else ""
        short = len(url) <= self._flavor.limit // 4
        usable = short and not style.link and url.lower().startswith(("http://", "https://"))
        target = url.replace("(", "%28").replace(")", "%29") if usable else style.link
        lines = self._read(Token("inline", "", 0, children=label), style._replace(link=target))
        runs = [run for line in lines for run in [(" ", style), *line]][1:]
        shown = "".join(text for text, _ in runs).strip()
        if not shown or shown in (url, url.removeprefix("mailto:")):
            return [(shown or url, style)]
        return runs if target or not url else [*runs, (f" ({url})", style)]
