"""What one line of an example is: a marker, a misspelt marker, a fence or text."""

import re
from collections.abc import Callable
from difflib import get_close_matches
from functools import lru_cache
from typing import NamedTuple

_NAME = r"\[\s*+(?P<name>[^\[\]]{1,100})\]"
_COLON = r"\s*+[*_]{0,2}[:：](?(bold)[*_]{0,2})"
_NUMBER = r"(?:\s*+\d{1,4})?"
_SPELLINGS = {
    "question": rf"(?:q|question){_COLON}",
    "answer": rf"(?:a|(?:final\s++)?answer){_COLON}",
    "thought": rf"thought{_NUMBER}{_COLON}",
    "call": rf"ask\s*+(?P<target>func|agent)\s*+{_NAME}{_COLON}",
    "result": rf"(?P<target>func|agent)\s*+{_NAME}\s*+says{_COLON}",
    "finish": rf"(?:action{_NUMBER}{_COLON}\s*+)?finish\s*+(?=\[)",
    "action": rf"action{_NUMBER}{_COLON}\s*+(?P<name>[\w./-]{{1,100}})\s*+(?=\[)",
    "observation": rf"observation{_NUMBER}{_COLON}",
}
_MARKERS = {
    kind: re.compile(rf"[\s\u200b\ufeff]*+(?P<bold>[*_]{{1,2}})?{spelling}", re.IGNORECASE)
    for kind, spelling in _SPELLINGS.items()
}
_FIXIE = re.compile(r"\s*+(?:Q|A|Thought|Ask (?:Func|Agent)\[.+\]|(?:Func|Agent)\[.+\] says):")

_BULLET = re.compile(r"(?:[\s>*_`•#-]|\d{1,4}[.)])*+")
_LABEL = re.compile(r"([a-z]{4,12}(?: input)?) ?\d{0,4} ?[:;]")
_BRACKETED = re.compile(r"([a-z ]{3,16}+)([\[({<]).{0,100}?[\])}>:] ?(says?\b)?")
_UNBRACKETED = re.compile(r"ask ?(?:func|agent)\b.{0,100}:|(?:func|agent) \S{1,100} says?\b")
_LABELS = {
    "question": "Q: …",
    "answer": "A: …",
    "thought": "Thought: …",
    "observation": "Observation: …",
    "action input": "Action: Name[…]",
}
_CALLS = {
    "askfunc": "Ask Func[name]: …",
    "askfunction": "Ask Func[name]: …",
    "askagent": "Ask Agent[name]: …",
    "ask": "Ask Func[name]: …",
    "func": "Func[name] says: …",
    "function": "Func[name] says: …",
    "agent": "Agent[name] says: …",
    "finish": "Finish[…]",
}

_FENCE = re.compile(r"\s*+(`{3,}+(?!.*`)|~{3,}+)\s*+(.*)")
HEADING = re.compile(r"\s*+(#{1,6}+)\s*+(.*)")
DIVIDER = re.compile(r"\s*+(?:#{1,6}\s.*|[-=*_]{3,}+\s*|<!--.*-->\s*)")


class Marker(NamedTuple):
    kind: str
    text: str
    """The rest of the line."""
    name: str = ""
    is_agent: bool = False


def split_lines(text: str) -> list[str]:
    """Lines as an editor counts them, which `str.splitlines` does not."""
    return re.split(r"\r\n|\r|\n", text.removeprefix("\ufeff"))


def trim(text: str) -> str:
    """Drop blank lines at both ends, and keep the first line's indentation."""
    return text[text.rfind("\n", 0, len(text) - len(text.lstrip())) + 1 :].rstrip()


def read_marker(line: str, exact: bool = False) -> Marker | None:
    """With `exact`, only Fixie's own spellings count."""
    if exact and not _FIXIE.match(line[:300]):
        return None
    for kind, pattern in _MARKERS.items():
        if found := pattern.match(line):
            parts = found.groupdict()
            is_agent = parts.get("target", "").lower() == "agent"
            return Marker(kind, line[found.end() :], parts.get("name", "").strip(), is_agent)
    return None


def is_question(line: str) -> bool:
    return bool(_MARKERS["question"].match(line))


def intended_marker(line: str) -> str | None:
    """The marker that a line which is none was probably meant to be."""
    bullet = _BULLET.match(line)
    start = bullet.end() if bullet else 0
    head = " ".join(line[start : start + 150].lower().split())
    if re.match(r"q(?:s?[:;]|[.)] | [-–—] )", head):
        return _LABELS["question"]
    if head.startswith("a;"):
        return _LABELS["answer"]
    if not line[:start].strip() and (label := _LABEL.match(head)):
        return _LABELS.get(_closest(label[1], tuple(_LABELS)))
    if call := _BRACKETED.match(head):
        word = _closest(call[1].replace(" ", ""), tuple(_CALLS))
        # `func(x)` is ordinary code, unless it asks or says something.
        if word and (call[2] == "[" or call[3] or word[:4] in ("askf", "aska")):
            return _CALLS[word]
    if _UNBRACKETED.match(head):
        return _CALLS["askfunc" if head.startswith("ask") else "func"]
    return None


@lru_cache(maxsize=1024)
def _closest(word: str, known: tuple[str, ...]) -> str:
    return "".join(get_close_matches(word, known, n=1, cutoff=0.75 if len(word) < 5 else 0.82))


def is_marker_like(line: str) -> bool:
    return bool(read_marker(line) or intended_marker(line))


def read_fence(line: str) -> tuple[str, str] | None:
    """A code fence's run of backticks or tildes, and the language after it.

    A question that follows the backticks, as chat users type it, is not a language.
    """
    found = _FENCE.fullmatch(line)
    return (found[1], found[2].strip()) if found and not is_question(found[2]) else None


def fence_after(line: str, fence: str) -> str:
    """The fence that is open after a line, given the one that was open before it."""
    run, language = read_fence(line) or ("", "")
    if not fence:
        return run
    return "" if run.startswith(fence) and not language else fence


def escape(line: str, is_special: Callable[[str], object]) -> str:
    """Add a backslash to a special line, or to one that `unescape` would take a backslash from."""
    body = line.lstrip()
    indent = line[: len(line) - len(body)]
    return f"{indent}\\{body}" if is_special(body.lstrip("\\")) else line


def unescape(line: str, is_special: Callable[[str], object]) -> str:
    body = line.lstrip()
    escaped = body.startswith("\\") and is_special(body.lstrip("\\"))
    return line.replace("\\", "", 1) if escaped else line


def escape_markers(text: str) -> str:
    """Put a backslash before each line that would read as a marker, of either form."""
    return "".join(escape(line, is_marker_like) for line in text.splitlines(keepends=True))
