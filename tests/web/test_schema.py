import asyncio
import sys

import pytest
import tomlkit

from agents.models.scripted import call

pytestmark = pytest.mark.further


async def test_schemathesis_finds_no_server_error(site, model):
    api = await site.client(kind="browser")
    model.script(call("calculate", expression="1+1"), "Two.")
    session = await api.session("assistant")
    turn = await api(f"{session}/messages", {"text": "1+1?"})
    # Real names, so that most requests get past the look-up.
    real = {"path.name": session.rpartition("/")[2], "path.turn": turn["id"]}
    (site.folder / "schemathesis.toml").write_text(tomlkit.dumps({"parameters": real}))
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-c", "from schemathesis.cli import schemathesis; schemathesis()"),
        *("run", f"{site.url}/openapi.json", "-H", f"Authorization: Bearer {api.token}"),
        *("--checks", "not_a_server_error,response_schema_conformance"),
        *("--phases", "examples,fuzzing", "--max-examples", "15", "--generation-deterministic"),
        *("--exclude-method", "DELETE"),  # It would erase the turn that the others need.
        stdout=asyncio.subprocess.PIPE,
    )
    said, _ = await process.communicate()
    assert process.returncode == 0, said.decode()
    assert len(model.requests) > 10
