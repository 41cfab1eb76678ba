"""Posts as rich draws them. All text goes in through `inert`, and none is read as rich's markup."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import dropwhile

from markdown_it import MarkdownIt
from rich.console import Console, ConsoleOptions, Group, RenderableType, RenderResult
from rich.markdown import CodeBlock, Heading, Markdown
from rich.padding import Padding
from rich.segment import Segment
from rich.syntax import Syntax
from rich.table import Table
from rich.text import Text
from rich.theme import Theme

from agents.agent import Agent
from agents.text import one_line
from bot.terminal.text import inert
from bot.ui import Post

# The terminal's own colours, so that light and dark backgrounds both work.
THEME = Theme(
    {
        "key": "cyan",
        "markdown.code": "cyan",
        "markdown.code_block": "none",
        "markdown.item.bullet": "dim",
        **{f"markdown.h{level}": "bold" for level in range(1, 7)},
    }
)
# With HTML on, rich would drop the end of `List<int>`.
_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["strikethrough", "table"])


class _Code(CodeBlock):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[Syntax]:
        code = self.text.plain.rstrip()
        yield Syntax(code, self.lexer_name, theme="ansi_dark", word_wrap=True, padding=(0, 2))


class _Heading(Heading):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[Text]:
        yield self.text


class _Markdown(Markdown):
    elements = Markdown.elements | {"fence": _Code, "code_block": _Code, "heading_open": _Heading}

    def __init__(self, text: str) -> None:
        super().__init__("", hyperlinks=False)  # A link shows where it leads.
        self.parsed = _PARSER.parse(inert(text))
        for token in self._flatten_tokens(self.parsed):
            token.content = inert(token.content)  # An entity can spell a direction override.
            if token.type == "softbreak":  # As in chat, a new line is a new line.
                token.type = "hardbreak"

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        # rich puts an empty line above a list or a table, even when nothing comes before it.
        return dropwhile(
            lambda part: part == Segment.line(), super().__rich_console__(console, options)
        )


def line(text: str, style: str = "") -> Text:
    return Text(inert(text), style)


def indented(*parts: RenderableType) -> Padding:
    return Padding(Group(*parts), (0, 0, 0, 2), expand=False)


def draw(post: Post) -> RenderableType:
    """The steps and the text. Files, small print and controls are the screen's business."""
    steps = [line(f"▸ {post.steps.summary}", "dim")] if post.steps else []
    return indented(*steps, *([_Markdown(post.text)] if post.text else []))


def keyed(key: str, label: str) -> Text:
    """Something to type, and what it does."""
    return Text.assemble((key, "key"), " ", inert(label))


def greeting(model: str, agents: Mapping[str, Agent], questions: Iterable[str]) -> RenderableType:
    table = Table.grid(padding=(0, 2))
    for name, agent in list(agents.items())[:8]:
        table.add_row(line(name, "bold"), line(one_line(agent.description, 100)))
    if len(agents) > 8:
        table.add_row("…", keyed("/list", f"shows all {len(agents):,}"))
    tries = [keyed(f"/{number}", question) for number, question in enumerate(questions, 1)]
    return indented(
        "",
        line("Threadshot", "bold cyan"),
        line(f"Answering with {model}", "dim"),
        "",
        table,
        "",
        *([line("Ask anything, or try one of these:"), *tries, Text()] if tries else []),
        line("/help lists the commands · Ctrl-C stops an answer · Ctrl-D leaves", "dim"),
    )
