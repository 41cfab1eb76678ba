"""Markdown, drawn for a platform and split into parts that fit, stand alone and notify nobody."""

import re

from bot.markdown.flavors import DISCORD, SLACK, Flavor, size
from bot.markdown.literal import code, escape, fence

__all__ = ["DISCORD", "SLACK", "Flavor", "code", "escape", "fence", "size", "split"]

# Lines that start with a letter and hold no markup come out as they went in.
_PLAIN_LINE = r"[^\W\d_][^\0-\x1f\\`*_~\[\]<&|@]*+(?<!\s)"
_PLAIN = re.compile(rf"{_PLAIN_LINE}(?:\n\n?{_PLAIN_LINE})*+")


def split(markdown: str, flavor: Flavor) -> list[str]:
    """The parts to post, in order. Text that is appended later leaves the full ones as they are."""
    text = markdown.rstrip()
    if not text:
        return []
    if size(text) <= flavor.limit and _PLAIN.fullmatch(text):
        return [text]

    from bot.markdown.layout import lay_out
    from bot.markdown.parts import pack

    return pack(lay_out(text, flavor), flavor)
