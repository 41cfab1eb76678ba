"""`threadshot agent test`."""

from xml.etree import ElementTree

CAPITALS = "I know capitals.\n\n## Tests\n\nQ: France?\nA: Paris\n\nQ: Peru <&>?\nA: Lima\n"


async def test_exit_status_and_junit(shell, model):
    shell.add_file("capitals.md", CAPITALS)
    model.brain = lambda body: "It is Paris."
    result = await shell.run("agent", "test", "capitals", "--junit", "out.xml")
    assert result.exit_code == 1
    assert result.stdout.splitlines() == [
        "ok    France?",
        "FAIL  Peru <&>?",
        '      expected an answer with "Lima"',
        "      got It is Paris.",
        "1 passed, 1 failed",
    ]
    [suite] = ElementTree.parse(shell.folder / "out.xml").getroot()
    assert [(case.get("name"), len(case)) for case in suite] == [("France?", 0), ("Peru <&>?", 1)]

    model.brain = lambda body: "Paris or Lima."
    assert (await shell.run("agent", "test", "my-agents/capitals.md")).exit_code == 0


async def test_two_models_side_by_side(shell, model):
    shell.add_file("capitals.md", CAPITALS)
    shell.settings["models"] = {"big": {"base_url": model.url, "name": "big"}}
    shell.write_config()
    model.brain = lambda body: "Paris, Lima" if body["model"] == "big" else "Paris"
    result = await shell.run("agent", "test", "capitals", "--model", "default", "--model", "big")
    assert "FAIL     ok    Peru" in result.stdout
    assert result.stdout.endswith("default: 1 passed, 1 failed\nbig: 2 passed, 0 failed\n")
