"""Whatever we are asked to show fits Slack's limits and notifies nobody."""

from hypothesis import given, settings
from hypothesis import strategies as st

from bot import markdown
from bot.slack import blocks, views
from bot.ui import Button, Detail, Field, Form, Menu, Option, Post, Reply, Steps
from tests.fakes import slack_rules as rules

PIECES = ["<!channel>", "<@U1>", "&lt;!here&gt;", "@everyone", "<", "&", "`", "```\n", "\n", " "]
PIECES += ["word ", "😀", "[a](<!here>)", "[<!here>](https://e.test)", "- ", "> ", "# ", "\n\n"]
words = st.lists(st.sampled_from(PIECES), max_size=6).map("".join)
texts = st.builds(lambda text, times: (text * times)[:9000], words, st.sampled_from([1, 30, 900]))
commands = words.map(lambda text: "agent " + text[:80])


def many(items, *counts):
    return st.builds(lambda item, count: (item,) * count, items, st.sampled_from(counts))


options = many(st.builds(Option, texts, texts, texts), 0, 1, 25)
buttons, menus = st.builds(Button, texts, commands), st.builds(Menu, texts, commands, options)
controls = st.builds(tuple.__add__, many(buttons, 0, 1, 30), many(menus, 0, 1, 2))
some_details = many(st.builds(Detail, texts, texts), 0, 1, 10, 200)
details = st.builds(tuple.__add__, some_details, some_details)
steps = st.builds(Steps, texts, details, commands, st.booleans())
kinds = st.sampled_from(["line", "text", "choice", "file", "people", "groups", "channels"])
quick = settings(max_examples=50)


@quick
@given(st.none() | steps, texts, texts, controls)
def test_posts(steps, text, footer, controls):
    part = max(markdown.split(f"a {text}", markdown.SLACK), key=len)
    for look in blocks.Look:
        message = blocks.message(Post(steps, part, None, footer, controls), look)
        assert list(rules.message_problems(message)) == rules.pings(message) == []


@quick
@given(texts, controls, st.builds(Field, st.just("f"), texts, kinds, words, texts, error=texts))
def test_views(text, controls, field):
    reply, form = Reply(text, controls), Form(text, "agent", (field,), text)
    for view in (views.result(reply), views.home(reply), views.form(form, {}, {})):
        assert rules.view_problems(view) == rules.pings(view) == []


def test_only_a_post_s_ping_notifies():
    assert rules.pings(blocks.message(Post(text="Help", ping="S1"))) == ["<!subteam^S1>"]


def test_steps_that_were_cut_offer_the_rest():
    def labels(count):
        steps = Steps("Steps", (Detail("call", "x" * 200),) * count, "agent steps 1")
        return [label for label, *_ in rules.controls(blocks.message(Post(steps))["blocks"])]

    assert (labels(30), labels(60)) == ([], ["Details"])
