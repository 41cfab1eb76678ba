"""Untrusted text, made safe to put inside Markdown."""

import re
from itertools import count

_TICKS = re.compile("`+")
_MARKUP = re.compile(r"[\\`*~\[\]<>&|#]|(?<![^\W_])_|_(?![^\W_])|!$|^[-+=:]", re.M)
_NUMBER = re.compile(r"^\d+(?=[.)](?:\s|$))", re.M)
_INDENT = re.compile(r"^[ \t]", re.M)


def escape(text: str) -> str:
    """Markdown that shows as this very text."""
    text = _MARKUP.sub(r"\\\g<0>", re.sub(r"\r\n?", "\n", text))
    text = _NUMBER.sub(r"\g<0>\\", text)
    return _INDENT.sub(lambda space: f"&#{ord(space[0])};", text)


def fence(text: str, language: str = "") -> str:
    """A code block that the text cannot end. It must start on a line of its own."""
    ticks = "`" * max(3, max(map(len, _TICKS.findall(text)), default=0) + 1)
    language = re.sub(r"[^\w+#.-]", "", language)
    body = text.removesuffix("\n")
    return f"{ticks}{language}\n{body}\n{ticks}"


def code(text: str) -> str:
    """An inline code span, on one line, that the text cannot end."""
    if not text:
        return ""
    text = re.sub(r"\r\n?|\n", " ", text)
    taken = set(map(len, _TICKS.findall(text)))
    ticks = "`" * next(length for length in count(1) if length not in taken)
    if "`" in (text[0], text[-1]) or (text[0] == text[-1] == " " and text.strip(" ")):
        text = f" {text} "
    return f"{ticks}{text}{ticks}"
