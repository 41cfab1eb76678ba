"""Whatever we are asked to show fits Discord's limits and notifies nobody."""

from hypothesis import given, settings
from hypothesis import strategies as st

from bot.discord import drawing
from bot.ui import Button, Field, File, Form, Menu, Option, Post, Reply, Steps
from tests.fakes import discord_rules as rules

PIECES = ["@everyone", "<@&1>", "<@2>", "https://e.test/a_b", "😀", "*", "`", "\\", "\n", " ", "é"]
short = st.lists(st.sampled_from(PIECES), max_size=5).map("".join)
texts = st.builds(lambda text, times: text * times, short, st.sampled_from([1, 30, 400]))
commands = st.sampled_from(["agent stop", "x" * 90])
options = st.lists(st.builds(Option, st.sampled_from(["", "a", "b"]), texts, texts), max_size=4)
menus = st.builds(Menu, texts, commands, options.map(tuple))
controls = st.lists(st.builds(Button, texts, commands) | menus, max_size=4).flatmap(
    lambda some: st.sampled_from([tuple(some), tuple(some * 12)])
)
files = st.builds(File, texts, st.just(b"x"))
steps = st.builds(Steps, texts, st.just(()), commands)
kinds = st.sampled_from(["line", "text", "choice", "file", "people", "groups", "channels"])
fields = st.builds(
    Field, st.sampled_from("abcde"), texts, kinds, hint=texts, error=texts, options=options
)
quick = settings(max_examples=40)


def assert_harmless(body):
    assert list(rules.message_faults(body)) == []
    assert list(rules.pings(body)) == []


@quick
@given(st.builds(Post, st.none() | steps, texts, st.none() | files, texts, controls))
def test_any_post(post):
    for part in drawing.split(post.text)[:2] or [""]:
        body, _ = drawing.draw_post(
            Post(post.steps, part, post.file, post.footer, post.controls), "k"
        )
        assert_harmless(body)


@quick
@given(st.builds(Reply, texts, controls, st.lists(files, max_size=12).map(tuple)))
def test_any_reply(reply):
    messages = drawing.draw_reply(reply)
    for body, _ in messages:
        assert_harmless(body)
    assert sum(len(sent) for _, sent in messages) >= len(reply.files)


@quick
@given(texts, commands, st.lists(fields, min_size=1, max_size=5, unique_by=lambda f: f.name))
def test_any_form(title, command, inputs):
    assert list(rules.modal_faults(drawing.draw_form(Form(title, command, tuple(inputs))))) == []


@quick
@given(short)
def test_plain_text_reads_as_it_was_written(text):
    escaped = drawing.escape(text)
    assert "@everyone" not in escaped
    assert rules.shown(escaped) == text


def test_a_form_that_cannot_open_still_shows_its_errors():
    form = Form("New", "c", (Field("name", "Name", error="Line 2: no *name*."),))
    [(body, _)] = drawing.draw_reply(Reply("Not saved.", form=form))
    assert rules.shown(body["content"]) == "Not saved.\n\nName: Line 2: no *name*."
