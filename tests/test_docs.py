"""The examples and the links in the README and the docs work."""

import ast
import re
import runpy
from pathlib import Path

import pytest

from agents import BUILTINS, Agent
from agents.authoring.markdown import read_agent
from agents.embeddings import embedder
from agents.sandbox.funcs import try_funcs
from tests.fakes.embeddings import FakeEmbeddings

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("README.md"), *sorted(ROOT.glob("docs/*.md"))]
AGENT = re.compile(r"^````markdown\n(.*?)^````$", re.DOTALL | re.MULTILINE)
PYTHON = re.compile(r"^```python\n(.*?)^```$", re.DOTALL | re.MULTILINE)
TEXTS = {page.name: page.read_text(encoding="utf-8") for page in PAGES}
PROGRAMS = {
    name: found[1]
    for name, text in TEXTS.items()
    if name != "README.md" and (found := PYTHON.search(AGENT.sub("", text)))
}


@pytest.mark.parametrize("page", sorted(PROGRAMS.keys() - {"routing.md"}))
def test_the_first_program_of_a_page_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path = tmp_path / "example.py"
    path.write_text(PROGRAMS[page], encoding="utf-8")
    runpy.run_path(str(path), run_name="__main__")


async def test_the_routing_example_runs_on_given_agents(monkeypatch):
    names = {
        "dice": Agent("dice", description="Roll 2d6"),
        "ferry": Agent("ferry", description="Sailing times"),
    }
    code = compile(PROGRAMS["routing.md"], "routing.md", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
    async with FakeEmbeddings() as server:
        embeddings = embedder(server.settings)
        monkeypatch.setattr("agents.embeddings.embedder", lambda: embeddings)
        await eval(code, names)
        await embeddings.close()
    assert names["match"].name == "dice"


@pytest.mark.parametrize("page", [name for name, text in TEXTS.items() if AGENT.search(text)])
async def test_markdown_agents_pass_the_check(page):
    for source in AGENT.findall(TEXTS[page]):
        agent = read_agent(source, name="example", file=page, funcs=BUILTINS)
        assert agent.warnings + await try_funcs(agent.funcs.values()) == []


@pytest.mark.parametrize("page", [*PAGES, ROOT / "SECURITY.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for link in re.findall(r'(?:\]\(|src=")(?!http)([^\s")]+)', page.read_text(encoding="utf-8")):
        file, _, anchor = link.partition("#")
        target = page.parent / (file or page.name)
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text(encoding="utf-8").lower())
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings], link
