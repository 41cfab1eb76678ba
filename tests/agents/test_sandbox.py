import asyncio
import subprocess
import sys

import pytest

from agents import sandbox
from agents.agent import Agent
from agents.context import Asker, Context, UserStore
from agents.errors import AgentError, FuncError
from agents.models.scripted import ScriptedModel
from agents.sandbox import run_python, runner, sandboxed_funcs, source, try_funcs
from agents.transcript import Transcript


def context(user="U1", agent="a", store=None, timezone=""):
    return Context(
        ScriptedModel(),
        asker=Asker(user, timezone=timezone),
        store=store or UserStore(),
        stack=((Agent(agent), Transcript("")),),
    )


async def call(code, using=None, **args):
    func = sandboxed_funcs(code, first_line=10)[0]
    return await func.call(func.check(args), using or context())


def test_a_signature_becomes_a_schema():
    [func] = sandboxed_funcs(
        "def _helper(*args): pass\n"
        "def book(port: Literal['Bute', 'Mull'], seats: Annotated[int, 'How many'] = 1, *,\n"
        "         names: 'list[str] | None' = None, fare: float = FARE, s: UserStorage):\n"
        "    'Book it.'"
    )
    assert (func.name, func.description, func.private) == ("book", "Book it.", True)
    assert func.schema["required"] == ["port"]
    assert func.parameters["port"]["enum"] == ["Bute", "Mull"]
    assert func.parameters["seats"] == {"type": "integer", "default": 1, "description": "How many"}
    assert func.parameters["fare"] == {"type": "number"}
    assert func.check({"port": "Bute", "seats": "2"}) == {"port": "Bute", "seats": 2}


@pytest.mark.parametrize(
    ("code", "line", "words"),
    [
        ("x = 1\ndef f(:", 11, "Invalid Python"),
        ("def f():\n    import requests", 11, "write a .py agent"),
        ("from agents import Message", 10, "need no import"),
        ("def f():\n    yield 1", 11, "Build a list"),
        ("def f(d: dict):\n    del d['a']", 11, ".pop"),
        ("class Oops(Exception): pass", 10, "ValueError"),
        ("class A:\n    @property\n    def x(self): pass", 10, "plain method"),
        ("\ndef f(day: date): pass", 11, "`date`"),
        ("def f(x: list[Message]): pass", 10, "cannot take"),
        ("def f(x: print('ran')): pass", 10, "cannot take"),
        ("def f(*args): pass", 10, "plain named"),
        ("def f(a, a): pass", 10, "each once"),
        ("def f(): pass\ndef f(): pass", 11, "twice"),
        ("x = " + "-" * 20_000 + "1", 0, "nested too deeply"),
        ("#" * 200_001, 0, "200,000"),
        ("".join(f"def f{n}(): pass\n" for n in range(999)), 110, "100 Funcs"),
        (f"def f({', '.join(f'a{n}' for n in range(31))}): pass", 10, "30 parameters"),
    ],
    ids=range(17),
)
def test_faults_are_named_by_line(code, line, words, capsys):
    with pytest.raises(AgentError) as caught:
        sandboxed_funcs(code, first_line=10)
    [problem] = caught.value.problems
    assert problem.line == line
    assert words in problem.message
    assert not capsys.readouterr().out


async def test_every_listed_module_imports():
    assert await run_python(f"import {', '.join(source.MODULES)}", "math.floor(2.5)") == 2


@pytest.mark.parametrize(
    ("code", "args", "result"),
    [
        ("def f(query): return query.text.split()", {"query": "8 3"}, ["8", "3"]),
        ("def f(m: Message): return Message(m.text * 2)", {"m": "'é\""}, "'é\"'é\""),
        ("N = 4\nasync def f(a: int, b: int = N): return {'sum': a + b}", {"a": 1}, {"sum": 5}),
        ("from datetime import date\ndef f(): return date(2020, 1, 2)", {}, "2020-01-02"),
        ("def f(): return 1\nif __name__ == '__main__': 1 / 0", {}, 1),
        ("def str(): return 1\ndef _x(): pass", {}, 1),
    ],
)
async def test_calls(code, args, result):
    assert await call(code, **args) == result


async def test_each_call_starts_afresh_and_prints_nothing(capfd):
    code = "seen = []\ndef f():\n    print('hello')\n    seen.append(1)\n    return len(seen)"
    assert [await call(code), await call(code)] == [1, 1]
    assert capfd.readouterr() == ("", "")


async def test_local_time_is_the_askers():
    code = "from datetime import datetime\ndef f(): return f'{datetime.now().astimezone():%z}'"
    assert await call(code, context(timezone="Asia/Kolkata")) == "+0530"
    assert await call(code, context(timezone="Nowhere/Else")) == "+0000"


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("return {}['Skye']", r"KeyError: Skye \(line 11\)"),
        ("return {(1, 2): 3}", "keys must be"),
        ("while True: pass", "ran for over"),
        ("return 'x' * 10**9", "memory"),
        ("return 'x' * 2_000_000", "Return less"),
        ("return 10**5000", "digits|too long"),
        ("import time; time.sleep(9)", "sleep"),
        ("a = [1]\n    for _ in range(60): a = [a, a]\n    return a", "Stopped"),
    ],
)
async def test_failures_and_limits(body, words, monkeypatch):
    await run_python("")
    monkeypatch.setattr(runner, "SECONDS", 0.2)
    with pytest.raises(FuncError, match=words):
        await call(f"def f():\n    {body}")


async def test_files_are_out_of_reach(tmp_path):
    (tmp_path / "note").write_text("hello")
    with pytest.raises(FuncError, match="PermissionError"):
        await call("def f(path: str): return open(path).read()", path=str(tmp_path / "note"))


async def test_endless_loops_hold_up_no_one_else_and_can_be_stopped():
    runs = [context(user) for user in "abc"]
    stuck = [asyncio.create_task(call("def f():\n while True: pass", run)) for run in runs * 10]
    await asyncio.sleep(0.05)
    assert await call("def f(): return 1") == 1
    assert not any(task.done() for task in stuck)
    for task in stuck:
        task.cancel()
    await asyncio.wait(stuck)
    assert await call("def f(): return 2") == 2


async def test_storage_is_private_and_loses_no_write():
    store = UserStore()
    add = "def f(user_storage):\n s = user_storage\n s['n'] = s.get('n', 0) + 1\n return s"
    await asyncio.gather(*(call(add, context(store=store)) for _ in range(10)))
    for spoil in ("s.clear(); 1 / 0", "s['n'] = {1}"):
        with pytest.raises(FuncError):
            await call(f"def f(s: UserStorage): {spoil}", context(store=store))
    assert await call(add, context(store=store)) == {"n": 11}
    assert await call(add, context(user="U2", store=store)) == {"n": 1}
    assert await call(add, context(agent="b", store=store)) == {"n": 1}


async def test_trying_finds_what_reading_cannot():
    assert await try_funcs(sandboxed_funcs("def f(): 1 / 0")) == []
    [problem] = await try_funcs(sandboxed_funcs("def f(): pass\ndef g(): pass\nx = y", 5))
    assert problem.line == 7
    assert "NameError" in problem.message


async def test_it_starts_again_after_closing():
    await sandbox.close()
    assert await run_python("y = x + 1", "y", {"x": 1}) == 2


def test_the_exit_waits_for_a_result_that_is_still_being_handed_over():
    script = """
import asyncio, time
from agents.sandbox import run_python

class Lingering(asyncio.SelectorEventLoop):
    inside = []

    def call_soon_threadsafe(self, *args, **kwargs):
        self.inside.append(1)
        handle = super().call_soon_threadsafe(*args, **kwargs)
        time.sleep(0.1)
        self.inside.pop()
        return handle

Lingering().run_until_complete(run_python("", "1"))
"""
    last = "import atexit; atexit.register(lambda: print(Lingering.inside))"
    done = subprocess.run([sys.executable, "-c", last + script], capture_output=True, timeout=60)
    assert (done.stdout.strip(), done.returncode) == (b"[]", 0)


def test_it_loads_late_serves_several_loops_and_lets_the_process_exit():
    script = (
        "import asyncio, sys; from agents.sandbox import *; sandboxed_funcs('def f(): pass')\n"
        "assert 'pydantic_monty' not in sys.modules\n"
        "print([asyncio.run(run_python('', '6 * 7')) for _ in range(2)])"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=60)
    assert (done.stdout.strip(), done.stderr, done.returncode) == (b"[42, 42]", b"", 0)
