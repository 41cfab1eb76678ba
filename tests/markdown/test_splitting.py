from dataclasses import replace

import pytest

from bot.markdown import DISCORD, SLACK, fence, split
from tests.markdown.properties import check

both = pytest.mark.parametrize("flavor", [SLACK, DISCORD], ids=["slack", "discord"])
SMALL = replace(DISCORD, limit=60)


@both
@pytest.mark.parametrize(
    ("body", "glue"),
    [
        ("\n".join(f"    total_{n} = compute({n}, 'x')" for n in range(300)), "\n"),
        ("x" * 15000, ""),
    ],
    ids=["300 lines", "one line"],
)
def test_code_keeps_its_fence_and_language(body, glue, flavor):
    parts = split(fence(body, "python"), flavor)
    assert len(parts) > 1
    assert all(len(part) <= flavor.limit for part in parts)
    assert all(part.startswith("```python\n") and part.endswith("\n```") for part in parts)
    assert glue.join(part[10:-4] for part in parts) == body


@pytest.mark.parametrize("emoji", ["😀", "👩‍👩‍👧‍👦", "🇬🇧", "👍🏽", "1️⃣", "e\u0301"])
def test_no_cut_inside_a_grapheme(emoji):
    for lead in range(1, 12):
        text = "x" * lead + emoji * 40
        parts = split(text, SMALL)
        assert "".join(parts) == text
        assert all(len(part.encode("utf-16-le")) <= 120 for part in parts)
        assert not any(part.replace(emoji, "") for part in parts[1:])


def test_paragraphs_come_before_lines_and_lines_before_words():
    a, b, c = "a" * 25, "b" * 25, "cc " * 8 + "c"
    assert split(f"{a}\n\n{b}\n{c}", SMALL) == [a, f"{b}\n{c}"]
    assert split(f"{a}\n{b}\n{c}", SMALL) == [f"{a}\n{b}", c]
    assert split(f"{a} {b} {a}", SMALL) == [f"{a} {b}", a]


def test_a_heading_stays_with_its_text():
    a = "a" * 40
    assert split(f"{a}\n\n# Next\n\n{a}", SMALL) == [a, f"# Next\n{a}"]


def test_styles_and_quotes_carry_over_a_cut():
    a = "a" * 40
    assert split(f"> **{a} `{a}`**", SMALL) == [f"> **{a}**", f"> **`{a}`**"]


def test_a_list_resumes_at_the_margin():
    a = "a" * 40
    assert split(f"- {a}\n  - b\n    - {a}\n- c", SMALL) == [f"- {a}\n  - b", f"- {a}\n- c"]


@pytest.mark.parametrize(
    ("flavor", "header"), [(SLACK, "| n | square |\n"), (DISCORD, "```\nn    square\n")]
)
def test_a_long_table_repeats_its_header(flavor, header):
    text = "|n|square|\n|-|-|\n" + "".join(f"|{n}|{n * n}|\n" for n in range(100, 400))
    parts = split(text, flavor)
    assert len(parts) > 2
    assert all(part.startswith(header) and part.count(header) == 1 for part in parts)
    assert not flavor.standard or all(part.count("\n") <= 100 for part in parts)
    check(text)


def test_a_table_that_turns_out_too_wide_does_not_move_back():
    text = "word " * 330 + "\n\n|a|b|\n|-|-|\n" + "|one|two|\n" * 4
    first, _ = split(text, DISCORD)
    assert split(f"{text}|{'wide' * 20}|x|", DISCORD)[0] == first


def test_more_columns_than_slack_takes_become_records():
    [part] = split("|h" * 21 + "\n" + "|-" * 21 + "\n" + "|c" * 21, SLACK)
    assert part == "\n".join(["**h**: c"] * 21)


def test_slack_gets_no_more_blocks_than_it_takes():
    parts = split("# Heading\ntext\n\n" * 30, SLACK)
    assert [part.count("#") for part in parts] == [17, 13]


def test_a_definition_after_the_first_part_stays_visible():
    parts = split("[a] " + "word " * 20 + "\n\n[a]: https://e.test", SMALL)
    assert parts[0].startswith("[a] word")
    assert parts[-1].endswith("[a]: https://e.test")


@both
def test_one_long_definition_cannot_flood(flavor):
    text = f"[a]: https://e.test/{'x' * 3000}\n\n" + "[a] ![][a] " * 300
    assert sum(map(len, split(text, flavor))) < 25 * len(text)
