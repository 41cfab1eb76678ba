import json
import random
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.markdown import DISCORD, SLACK, code, escape, fence, split
from tests.markdown.properties import GITHUB, check, walk

DATA = Path(__file__).parents[3] / "shared" / "data"
PIECES = [
    *"\n\n\n   \t\r*_`~[]()<>!@#&|\\-+=:.a1é重。😀\u200d\0",
    *["\n\n", "**", "__", "~~", "```", "\n```\n", "\n```py\n", "\n~~~\n", "\n    ", "\n---\n"],
    *["\n> ", "\n- ", "\n  - ", "\n1. ", "\n- [x] ", "\n# ", "\n#### ", "word ", "long" * 12],
    *["\n\n|a|b|\n|-|-:|\n", "|c|d|\n", "](https://e.test)", "![", "[r]", "\n\n[r]: /u\n"],
    *[
        "<!channel>",
        "!here>",
        "<@U1>",
        "<@&1>",
        "@everyone",
        "<https://e.test|x>",
        "https://e.test",
    ],
    *["&lt;", "&#33;", "&#64;", "&#10;", "&amp;", "<b>", "👩‍👩‍👧‍👦"],
]
markdown = st.lists(st.sampled_from(PIECES), min_size=8, max_size=60).map("".join)
seeded = settings(max_examples=120)


@seeded
@given(markdown | st.text())
def test_any_markdown(text):
    check(text)


@pytest.mark.skipif(not DATA.exists(), reason="needs the specifications' examples")
@pytest.mark.parametrize("name", ["commonmark_examples", "gfm_extension_examples"])
def test_the_specifications_examples(name):
    lines = (DATA / f"{name}.jsonl").read_text(encoding="utf-8").splitlines()
    examples = [json.loads(line)["markdown"] for line in lines]
    for text in [*examples, "\n".join(examples)]:
        check(text)


@seeded
@given(markdown)
def test_untrusted_text_stays_literal(text):
    text = text.replace("\0", "").replace("\r", "")
    tokens = list(walk(GITHUB.parse(escape(text))))
    assert {token.tag for token in tokens} <= {"p", "br", ""}
    shown = "".join(token.content for token in tokens if token.type == "text")
    assert "".join(shown.split()) == "".join(text.split())

    [block] = GITHUB.parse(fence(text, "py\n`"))
    assert (block.info, block.content) == ("py", text.removesuffix("\n") + "\n")

    [span] = GITHUB.parseInline(code(text))[0].children
    assert (span.type, span.content) == ("code_inline", text.replace("\n", " "))


@pytest.mark.parametrize("flavor", [SLACK, DISCORD], ids=["slack", "discord"])
@pytest.mark.parametrize("seed", range(4))
def test_full_parts_stay_put_while_text_streams_in(flavor, seed):
    blocks = [
        ["Some ", "**bold words** ", "and ", "[a link](https://e.test) ", "or ", "[r] "] * 6,
        ["## ", "A ", "heading"],
        ["```py\n", *"total = 1 + 2\n" * 12, *"```"],
        ["- one\n", "  - two ", "words\n", "    - three\n"] * 4,
        ["| a | b |\n|---|---|", *(f"\n| {'x' * n} | 東 |" for n in range(14))],
        list("重点👩‍👩‍👧‍👦" * 20),
        ["> quoted ", *["words "] * 30],
    ]
    random.Random(seed).shuffle(blocks)
    flavor = replace(flavor, limit=150)
    text, full = "", []
    for block in [*blocks, ["[r]: https://late.test"]]:
        for chunk in [*block, "\n\n"]:
            text += chunk
            parts = split(text, flavor)
            assert parts[: len(full)] == full
            full = parts[:-1]
    assert len(full) > 6


def test_a_code_span_that_is_cut_after_a_space_still_fits():
    span = "`` \n| g1234567: What is 348 * 27?\nAsk Func[calculate]: 348 * 27\nef\n``"
    check("27\nFunc[c\nheref\n" + span)
