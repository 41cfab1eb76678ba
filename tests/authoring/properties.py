"""What must hold for any text at all. The property tests and the fuzzer both call these."""

from contextlib import suppress

from agents.arguments import read_arguments, write_arguments
from agents.authoring.markdown import read_agent
from agents.authoring.parts import join_source, locate, split_source
from agents.authoring.stanzas import parse_examples, write_example
from agents.builtins import BUILTINS
from agents.errors import AgentError, FuncError
from agents.funcs import Func


def roll(sides: int, count: int = 1): ...
def sailings(port: str, after: str = "00:00"): ...
def search(query: str): ...
def mixed(id: str, tags: list[str], exact: bool, size: float | None, extra: dict): ...
def coin(): ...


FUNCS = {f.__name__: Func.of(f) for f in (roll, sailings, search, mixed, coin)}


def shape(examples):
    """What examples say, without their line numbers."""
    return [
        [
            (
                round.question,
                [(s.thought, s.func, s.args or s.text, s.result, s.group) for s in round.steps],
                round.thought,
                round.answer,
            )
            for round in example
        ]
        for example in examples
    ]


def check_arguments(text):
    for func in FUNCS.values():
        with suppress(FuncError):
            args = read_arguments(text, func)
            written = write_arguments(args, func)
            assert len(written.splitlines()) <= 1
            assert read_arguments(written, func) == args
            func.check(args)


def check_examples(text):
    parse_examples(text, lenient=True)
    examples, problems = parse_examples(text)
    assert all(problem.line > 0 for problem in problems)
    if not problems:
        again, problems = parse_examples("\n\n".join(write_example(e, {}) for e in examples))
        assert not problems
        assert [len(example) for example in again] == [len(example) for example in examples]


def check_agent_file(text):
    with suppress(AgentError):
        parts = split_source(text)
        assert locate(parts, join_source(parts).count("\n"))
    with suppress(AgentError):
        assert read_agent(text, name="fuzz", funcs=BUILTINS | FUNCS).name
