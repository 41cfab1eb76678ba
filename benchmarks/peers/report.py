"""The figures as Markdown tables and as a plot. `figures` holds a dict for each bot's title."""

import os
import platform
import re
from math import inf
from pathlib import Path

import psutil

ROWS = {
    "slack cpu": ("CPU per turn, Slack", "{:,.0f} ms"),
    "discord cpu": ("CPU per turn, Discord", "{:,.0f} ms"),
    "slack streamed": ("Turns streamed, Slack", "{} of 60"),
    "discord streamed": ("Turns streamed, Discord", "{} of 60"),
    "slack memory": ("Peak memory, Slack", "{:,.0f} MB"),
    "discord memory": ("Peak memory, Discord", "{:,.0f} MB"),
    "router memory": ("Peak memory, Slack, with the router", "{:,.0f} MB"),
    "slack request": ("Event to model request, Slack", "{:,.0f} ms"),
    "discord request": ("Event to model request, Discord", "{:,.0f} ms"),
    "slack busy request": ("The same with 20 at once, Slack", "{:,.0f} ms"),
    "discord busy request": ("The same with 20 at once, Discord", "{:,.0f} ms"),
    "slack prompt": ("Prompt characters per turn", "{:,.0f}"),
    "crowd first": ("Crowd: first words, median", "{:.1f} s"),
    "crowd whole": ("Crowd: whole answer, 95th percentile", "{:.1f} s"),
    "crowd answered": ("Crowd: answers whole within 40 s", "{} of 30"),
    "crowd refused": ("Crowd: calls refused with 429", "{}"),
    "start": ("Start to connected", "{:.2f} s"),
    "start cpu": ("CPU from start to connected", "{:.2f} s"),
    "restart": ("Restart to the end of a 5 s answer", "{:.1f} s"),
}
OWN_ROWS = {
    "many answered": ("1,000 threads: questions answered", "{:,} of 1,200"),
    "many at once": ("1,000 threads: turns running at once", "{}"),
    "many share": ("1,000 threads: share of one core meanwhile", "{:.0f}%"),
    "many memory": ("1,000 threads: peak memory", "{:.0f} MB"),
    "many behind": ("1,000 threads: slowest answer, behind the model", "{:.1f} s"),
    "steady streamed": ("2 a second: turns streamed", "{} of 140"),
    "steady behind": ("2 a second: slowest answer, behind the model", "{:.1f} s"),
    "steady stuck": ("2 a second: threads left marked as busy", "{}"),
    "steady refused": ("2 a second: calls refused with 429", "{}"),
    "help": ("`threadshot --help`", "{:.2f} s"),
}
PLOTTED = (
    *("slack cpu", "discord cpu", "slack memory"),
    *("slack request", "slack prompt", "start"),
    *("crowd first", "crowd whole", "restart"),
)


def machine():
    processor = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return (
        f"{len(os.sched_getaffinity(0))} cores of {next(iter(processor), platform.machine())}, "
        f"{psutil.virtual_memory().total / 2**30:.0f} GiB, Linux, "
        f"Python {platform.python_version()}."
    )


def table(rows, figures):
    columns = {title: own for title, own in figures.items() if own.keys() & rows.keys()}
    lines = [["", *columns], ["---"] * (len(columns) + 1)]
    for name, (label, shape) in rows.items():
        cells = [shown(own[name], shape) if name in own else "" for own in columns.values()]
        if any(cells):
            lines.append([label, *cells])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines) if columns else ""


def brief(found):
    rows = ROWS | OWN_ROWS
    return ", ".join(
        f"{name} {shown(found[name], rows[name][1])}" for name in rows if name in found
    )


def shown(figure, shape):
    return "no answer" if figure == inf else shape.format(figure)


def plot(figures, file):
    from matplotlib.figure import Figure

    page = Figure(figsize=(11, 5.2), layout="constrained")
    page.suptitle("Shorter is better", x=0.01, ha="left", color="#555555", size=10)
    colours = ["#2563eb" if title.startswith("Threadshot") else "#b4bac4" for title in figures]
    for name, axes in zip(PLOTTED, page.subplots(3, 3, sharey=True).flat, strict=True):
        label, shape = ROWS[name]
        values = [own[name] if own.get(name, inf) < inf else 0 for own in figures.values()]
        texts = [shown(own[name], shape) if name in own else "" for own in figures.values()]
        axes.bar_label(axes.barh(list(figures), values, color=colours), texts, padding=4, size=9)
        axes.set_title(label, loc="left", size=10, weight="bold")
        axes.set(xticks=[], xlim=(0, max(values) * 1.3 or 1), ylim=(len(figures) - 0.4, -0.6))
        axes.tick_params(length=0, labelsize=9)
        axes.spines[["top", "right", "bottom"]].set_visible(False)
    page.savefig(file, dpi=110)
