import pytest

from bot.markdown import DISCORD, SLACK, escape, fence, split

both = pytest.mark.parametrize("flavor", [SLACK, DISCORD], ids=["slack", "discord"])


def drawn(text, flavor):
    """With each zero-width space made visible."""
    [part] = split(text, flavor)
    return part.replace("\u200b", "·")


@both
@pytest.mark.parametrize("text", ["", " \n\t\n", "```", "#"])
def test_nothing_to_show(text, flavor):
    assert split(text, flavor) == []


@both
@pytest.mark.parametrize(
    "text",
    [
        "Plain prose, #1 (or not).\nA line.\n\nA paragraph.",
        "**b** [t](https://e.test) ~~s~~ a<b",
        "Run ls | wc on snake_case, 2 * 3 & x > y, in about ~5 min [1].",
        "这是**重点**内容",
        "`**a** <b> &amp; \\n __c__` and `` `tick` ``",
        "- one\n  - two\n    - three\n- four",
        "9. nine\n10. ten\n    - under",
        "> quoted\n> twice\n\nafter",
        "https://e.test/__init__.py?a=1&copy=2",
        "```html\n<!DOCTYPE html>\n<!-- a -->\n\n  <p>&amp;</p>\n```",
        "\\*not bold\\*\n1\\. not a list\n\\# not a heading",
    ],
)
def test_what_both_platforms_read_is_unchanged(text, flavor):
    assert drawn(text, flavor) == text


@both
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("__bold__ _italic_", "**bold** *italic*"),
        ("**注意：**内容", "**注意：·**内容"),
        ("![a cat](https://e.test/c.png?secret)", "[a cat](https://e.test/c.png?secret)"),
        ("![](https://e.test/c.png)", "https://e.test/c.png"),
        ("\\![x](https://e.test)", "!·[x](https://e.test)"),
        ("<https://e.test>", "https://e.test"),
        ("[a][1]\n\n[1]: https://e.test/a_(b)", "[a](https://e.test/a_%28b%29)"),
        ("[1]: https://e.test\n\n[a][1]", "[a](https://e.test)"),
        ("[see <https://a.test> now](https://e.test)", "[see https://a.test now](https://e.test)"),
        ("https://e.test&lt;@U1>", "https://e.test<·@U1>"),
        ("[setup](docs/setup.md)", "setup (docs/setup.md)"),
        ("Title\n===\ntext", "# Title\ntext"),
        ("* a\n\n* b\r\n", "- a\n- b"),
        ("1. run\n   ```sh\n   ls\n   ```\n1. done", "1. run\n\n```sh\nls\n```\n2. done"),
        ("    indented", "```\nindented\n```"),
        ("```py\nx = 1", "```py\nx = 1\n```"),
        ("```py\nx = 1\n``", "```py\nx = 1\n```"),
        (">" * 50 + " deep", "> \\" + ">" * 34 + " deep"),
    ],
)
def test_drawn_alike(text, expected, flavor):
    assert drawn(text, flavor) == expected


@pytest.mark.parametrize(
    ("text", "slack", "discord"),
    [
        ("#### Four", "#### Four", "**Four**"),
        ("***", "---", "─" * 20),
        ("- [ ] a\n- [x] b", "- [ ] a\n- [x] b", "- ☐ a\n- ☑ b"),
        ("<b>x</b>", "&lt;b>x&lt;/b>", "<b>x</b>"),
        ("a || b || c", "a || b || c", "a \\|\\| b \\|\\| c"),
        ("a[^1]\n\n[^1]: note", "a[^1]\n\n[^1\\]: note", "a[^1]\n\n[^1]: note"),
        (fence("```\nx"), "````\n```\nx\n````", "```\n`·`·`\nx\n```"),
    ],
)
def test_drawn_for_each(text, slack, discord):
    assert (drawn(text, SLACK), drawn(text, DISCORD)) == (slack, discord)


def test_a_table_with_cjk_and_emoji():
    text = "| Name | n |\n| --- | --: |\n| 東京 | 1 |\n| 👩‍👩‍👧 **x** | 200 |"
    assert drawn(text, SLACK) == text
    assert drawn(text, DISCORD) == "```\nName    n\n----  ---\n東京    1\n👩‍👩‍👧 x  200\n```"


def test_a_pipe_in_a_cell_loses_nothing():
    text = "|a|b|\n|-|-|\n|`ls | wc`|count|\n|c|d|e|"
    assert drawn(text, SLACK).endswith("| `ls \\| wc` | count |\n| c | d\\|e |")
    assert drawn(text, DISCORD).endswith("ls | wc  count\nc        d|e\n```")


@pytest.mark.parametrize("cell", ["wide " * 20 + "cell", "[docs](https://e.test)"])
def test_a_table_that_suits_no_code_block_becomes_records(cell):
    text = f"|Name|Note|\n|-|-|\n|a|{cell}|\n|b|c|"
    assert drawn(text, DISCORD) == f"**Name**: a\n**Note**: {cell}\n\n**Name**: b\n**Note**: c"


@pytest.mark.parametrize(
    "token", ["<!channel>", "<!subteam^S1>", "<@U1>", "<#C1>", "<https://e.test|bank>"]
)
def test_slack_tokens_are_inert_everywhere_and_in_every_edit(token):
    inert = "<·" + token[1:]
    assert drawn(f"`{token}`", SLACK) == f"`{inert}`"
    assert drawn(fence(token), SLACK) == fence(inert)
    for text in (escape(token), "&lt;" + token[1:], f"&#60;&#{ord(token[1])};{token[2:]}"):
        assert drawn(text, SLACK) == inert
    for end in range(1, len(token) + 1):
        assert token not in drawn(f"Hi {token[:end]}", SLACK)


def test_discord_mentions_are_text_in_prose_and_untouched_in_code():
    text = "@everyone @here <@&1> <@2> <#3>"
    assert drawn(text, DISCORD) == "@·everyone @·here <·@&1> <·@2> <·#3>"
    assert drawn("&#64;every&#111;ne", DISCORD) == "@·everyone"
    assert drawn(f"`{text}`", DISCORD) == f"`{text}`"
    assert drawn(fence(text), DISCORD) == fence(text)
