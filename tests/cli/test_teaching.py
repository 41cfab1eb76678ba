"""The teaching story in the terminal, through a pipe."""

import json

from tests.chat.test_teaching import pupil


async def piped(shell, *lines):
    typed = (json.dumps(line) if isinstance(line, dict) else line for line in lines)
    return await shell.run("chat", input="\n".join(typed))


async def test_the_whole_story(shell, model):
    model.brain = pupil
    first = await piped(
        shell, "/create explains leave", "/try", "Hello", "/publish leave", "How many days?", "/bad"
    )
    assert "The draft of **leave** now answers you here.\nAsk your manager." in first.stdout
    assert "is live as version 1" in first.stdout
    assert "You get 10 days.\nThanks." in first.stdout
    assert "leave  /1 Good  /2 Bad  /3 Teach" in first.stderr
    assert "Good" not in first.stdout

    taught = {"stanza": "Q: How many days?\nA: You get 28 days."}
    second = await piped(
        shell, "/review leave", "/teach", taught, "/publish", "/use leave", "How many days a year?"
    )
    assert "Q: How many days?\nA: You get 10 days." in second.stdout
    assert second.stdout.endswith("You get 28 days.\n")

    bad = {"instructions": "Refuse everything."}
    third = await piped(
        shell,
        "/use leave",
        "/edit leave",
        bad,
        "/publish anyway",
        "Who?",
        "/rollback leave",
        "Who?",
    )
    assert "**Not published:** version 3 fails 1 test" in third.stdout
    assert third.stdout.endswith("No.\nVersion 2 of **leave** is live again.\nAsk your manager.\n")


async def test_a_piped_form_takes_only_its_own_fields_and_only_at_once(shell, model):
    result = await piped(
        shell, "/register", {"nmae": "x"}, "/register", '{"name": 1', "/register", "hi", {"a": "b"}
    )
    assert "The form has no `nmae`, only name, description" in result.stderr
    assert "Write the fields as JSON strings" in result.stderr
    assert len(model.requests) == 2
    assert "one of: mentions," in (await piped(shell, "/channel", {"answers": "all"})).stderr
    assert shell.sql("SELECT * FROM agent") == []
