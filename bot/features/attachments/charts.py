"""Bar and line charts, posted with the answer."""

import asyncio
import gc
import math
import re
import threading
from functools import cache
from importlib import import_module
from io import BytesIO
from textwrap import fill
from typing import Literal

from agents.errors import FuncError
from agents.funcs import File
from agents.text import one_line

MOST_POINTS = 1_000
MOST_SERIES = 8
MOST_TICKS = 30

_drawing = threading.Lock()  # matplotlib's settings and fonts are shared.


async def chart(
    title: str,
    labels: list[str],
    values: list[float] | dict[str, list[float]],
    kind: Literal["bar", "line"] = "bar",
) -> File:
    """Post a chart with your answer. values: one per label, or such lists by series name."""
    series = values if isinstance(values, dict) else {"": values}
    if not (0 < len(labels) <= MOST_POINTS and 0 < len(series) <= MOST_SERIES):
        raise FuncError(f"give 1 to {MOST_POINTS:,} labels, and 1 to {MOST_SERIES} series.")
    for numbers in series.values():
        if len(numbers) != len(labels):
            raise FuncError(f"there are {len(labels)} labels, but {len(numbers)} values.")
        if not all(abs(number) < 1e100 for number in numbers):
            raise FuncError("every value must be a finite number.")
    name = "-".join(re.findall(r"\w+", title.lower()))[:60] or "chart"
    return File(f"{name}.png", await asyncio.to_thread(_draw, title, labels, series, kind))


@cache
def _load_matplotlib() -> None:
    import_module("matplotlib.figure")
    gc.freeze()  # It has so many objects that every later full collection would hold the loop.


def _draw(title: str, labels: list[str], series: dict[str, list[float]], kind: str) -> bytes:
    _load_matplotlib()
    from matplotlib import rc_context
    from matplotlib.figure import Figure
    from matplotlib.font_manager import findfont, get_font

    # Otherwise "$5 to $9" would be read as a formula.
    with _drawing, rc_context({"text.parse_math": False, "font.size": 11}):
        letters = get_font(findfont("DejaVu Sans")).get_charmap()
        written = "".join("".join((title, *labels, *series)).split())
        if lacking := next((letter for letter in written if ord(letter) not in letters), ""):
            raise FuncError(f"the chart's font has no {lacking}. Write it in Latin letters.")
        figure = Figure(figsize=(8, 4.5), dpi=150, layout="constrained")
        axes, width = figure.subplots(), 0.8 / len(series)
        few = len(labels) * len(series) <= 16
        for index, numbers in enumerate(series.values()):
            if kind == "line":
                axes.plot(numbers, marker="o" if len(labels) <= MOST_TICKS else "")
                continue
            shift = (index + 0.5) * width - 0.4
            bars = axes.bar([at + shift for at in range(len(labels))], numbers, width)
            if few:
                axes.bar_label(bars, fmt=_spelled, padding=2, fontsize=9)
        ticks = range(0, len(labels), math.ceil(len(labels) / MOST_TICKS))
        texts = [one_line(labels[at], 28) for at in ticks]
        if len(texts) > 6 and max(map(len, texts)) * len(texts) > 65:
            axes.set_xticks(ticks, texts, rotation=40, ha="right", rotation_mode="anchor")
        else:
            axes.set_xticks(ticks, [fill(text, max(5, 72 // len(texts))) for text in texts])
        axes.set_title(one_line(title, 70), loc="left", fontweight="bold", pad=12)
        axes.yaxis.set_major_formatter(lambda number, _: _spelled(number))
        axes.locator_params(axis="y", steps=[1, 2, 5, 10])
        axes.margins(y=0.1)
        axes.grid(axis="y", color="0.9")
        axes.set_axisbelow(True)
        axes.spines[["top", "right"]].set_visible(False)
        if any(series):
            names = [one_line(name, 24) for name in series]
            drawn = axes.lines or [bars[0] for bars in axes.containers]
            figure.legend(drawn, names, loc="outside lower center", ncols=4, frameon=False)
        figure.savefig(picture := BytesIO(), format="png")
        figure.clear()  # Or its parts are left to a full collection, which holds the loop.
    return picture.getvalue()


def _spelled(number: float) -> str:
    return f"{round(number, 2):,.12g}" if abs(number) >= 10 else f"{round(number, 12):.4g}"
