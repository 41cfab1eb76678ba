from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agents.models.reply import ReplyText

STOP = ["\nFunc[", "\nQ:"]


def read(pieces, hold=False, truncated=False):
    heard = []
    reply = ReplyText(heard.append, STOP, hold=hold)
    for piece in pieces:
        reply.add(piece)
    return reply.finish(truncated), "".join(heard)


@pytest.mark.parametrize(
    ("written", "hold", "shown"),
    [
        ("<think>secret</think>\n\nYes", False, "Yes"),
        ("\n<think>secret", False, "\n"),
        ("<think>a\nQ: secret</think>Yes\nQ: more", False, "Yes"),
        ("<think>close with `</think>` secret</think>Yes", False, "Yes"),
        ("<think>in `code`</think>Yes", False, "Yes"),
        ("One <think>secret</think>two", False, "One two"),
        ("secret\nQ: secret</think>\nYes", True, "Yes"),
        ("No reasoning", True, "No reasoning"),
        ("Use `<think>` and `</think>`.", False, "Use `<think>` and `</think>`."),
        ("The <think> tag", False, "The <think> tag"),
        ("a < b\nFun", False, "a < b\nFun"),
        ("\ud83d\ude00 \ud83d \0!", False, "😀 � !"),
    ],
)
def test_the_same_text_shows_wherever_chunks_are_cut(written, hold, shown):
    for pieces in (list(written), *([written[:n], written[n:]] for n in range(len(written)))):
        assert read(pieces, hold) == (shown, shown)


def test_reasoning_that_was_cut_off_is_no_answer():
    assert read(["secret"], hold=True, truncated=True) == ("", "")


BITS = [
    "<think>",
    "</think>",
    "<thi",
    "nk>",
    "`",
    "\n",
    "Q:",
    "Func[",
    "a",
    " ",
    "\ud83d",
    "\ude00",
]


@settings(max_examples=300)
@given(st.lists(st.sampled_from(BITS)).map("".join), st.sets(st.integers(0, 60)), st.booleans())
def test_chunking_never_changes_the_reply(written, cuts, hold):
    pieces = [written[a:b] for a, b in pairwise([0, *sorted(cuts), None])]
    text, heard = read(pieces, hold)
    assert text == read([written], hold)[0]
    assert heard.endswith(text)
    assert not any(stop in text for stop in STOP)
    assert text.encode().decode() == text
