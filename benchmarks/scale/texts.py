"""Usual and pathological Markdown, of any length."""

PLAIN = "The next sailing to Bute is at 13:30, and it takes 35 minutes. "
ANSWER = (
    "## Sailings\n\nThe **next** one is at `13:30`; see [the timetable](https://example.com/t). "
    f"{PLAIN * 2}\n\n- Bute\n  - 13:30 and 16:45\n- Arran\n\n"
    "```python\nprint(sailings('Bute'))\n```\n\n| Port | Time |\n|---|---|\n| Bute | 13:30 |\n\n"
)


def repeat(unit, head="", tail=""):
    return lambda size: head + unit * max(size // len(unit), 1) + tail


SHAPES = {
    "answers": repeat(ANSWER),
    "code": repeat("total = compute(1, 2)\n", "```python\n"),
    "table": repeat("| 東京 | 13:30 |\n", "| Port | Time |\n|---|---|\n"),
    "columns": lambda size: "\n".join(cell * (size // 6) for cell in ("|a", "|-", "|b")),
    "sparse": repeat("|a" * 250 + "\n" + "|-" * 250 + "\n" + "b\n" * 250 + "\n"),
    "one line": repeat(PLAIN),
    "one word": repeat("x"),
    "emoji": repeat("👩‍👩‍👧‍👦"),
    "brackets": lambda size: "[" * (size // 2) + "]" * (size // 2),
    "images": repeat("![a]("),
    "quotes": repeat(">", tail=" a"),
    "lists": repeat("- ", tail="a"),
    "backticks": lambda size: "".join("`" * n + "a" for n in range(1, int((2 * size) ** 0.5))),
    "emphasis": repeat("*a **b** c* _d "),
    "mentions": repeat("<!here>&lt;@U1> <a"),
    "definition": repeat("a\n", "[a]: /u '"),
    "spaces": repeat(" ", "a", "b\nc"),
}
