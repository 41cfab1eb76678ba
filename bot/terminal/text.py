"""Text that a terminal shows, and cannot take for an instruction."""

import re

# Control characters but tab and newline, direction overrides, and lone surrogates.
_ACTIVE = re.compile(r"[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def inert(text: str) -> str:
    return _ACTIVE.sub("\ufffd", text.replace("\r\n", "\n"))
