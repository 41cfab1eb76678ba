"""Times `split` on usual and pathological Markdown, at two sizes. Linear time is a ratio near 10.

python benchmarks/markdown.py [CHARACTERS]

The ratio is higher where only the smaller text is plain and fits one part, and so is not parsed.
"""

import sys
from collections.abc import Callable
from time import process_time

from bot.markdown import DISCORD, SLACK, Flavor, split

PLAIN = "The next sailing to Bute is at 13:30, and it takes 35 minutes. "
ANSWER = (
    "## Sailings\n\nThe **next** one is at `13:30`; see [the timetable](https://example.com/t). "
    f"{PLAIN * 2}\n\n- Bute\n  - 13:30 and 16:45\n- Arran\n\n"
    "```python\nprint(sailings('Bute'))\n```\n\n| Port | Time |\n|---|---|\n| Bute | 13:30 |\n\n"
)


def repeat(unit: str, head: str = "", tail: str = "") -> Callable[[int], str]:
    return lambda size: head + unit * max(size // len(unit), 1) + tail


LARGE: dict[str, Callable[[int], str]] = {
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


def milliseconds(text: str, flavor: Flavor, times: int = 1) -> float:
    start = process_time()
    for _ in range(times):
        split(text, flavor)
    return (process_time() - start) * 1000 / times


def main(size: int) -> None:
    split(LARGE["table"](100), DISCORD)  # Imports are not timed.
    cases = [(name, repeat(text), 400, 200) for name, text in (("plain", PLAIN), ("rich", ANSWER))]
    cases += [(name, make, size, 1) for name, make in LARGE.items()]
    print(f"{'ms of CPU':<12}{'chars':>8}" + f"{'Slack':>10}{'x10':>10}{'ratio':>6}", end="")
    print(f"{'Discord':>10}{'x10':>10}{'ratio':>6}")
    for name, make, chars, times in cases:
        print(f"{name:<12}{len(make(chars)):>8}", end="")
        for flavor in (SLACK, DISCORD):
            small, large = (milliseconds(make(n), flavor, times) for n in (chars, chars * 10))
            print(f"{small:>10.3f}{large:>10.3f}{large / small:>6.1f}", end="")
        print(flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 100_000)
