from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agents.arguments import read_arguments, step_arguments, write_arguments
from agents.errors import FuncError
from agents.transcript import Step
from tests.authoring.properties import FUNCS, check_arguments

PIECES = [*"\"'“”[]{},= \n\\-:", "sides", "port=", "query=", "tags=", "null", "007", "1.5", "a"]
TEXT = st.lists(st.sampled_from(PIECES) | st.text(max_size=2), max_size=12).map("".join)


@pytest.mark.parametrize(
    ("func", "text", "args"),
    [
        ("roll", "sides=6 count=2", {"sides": 6, "count": 2}),
        ("roll", "Sides = 6,\xa0count=“2”,", {"sides": 6, "count": 2}),
        ("roll", "sides: 6, count: 2", {"sides": 6, "count": 2}),
        ("roll", "(sides=6, count=2)", {"sides": 6, "count": 2}),
        ("roll", "8 3", {"sides": 8, "count": 3}),
        ("roll", "8, count=3", {"sides": 8, "count": 3}),
        ("roll", '{"sides": 6}', {"sides": 6}),
        ("roll", "{“sides”: 6}", {"sides": 6}),
        ("roll", "{'sides': 6}", {"sides": 6}),
        ("roll", "-", {}),
        ("sailings", "port=Port Ellen after=13:00", {"port": "Port Ellen", "after": "13:00"}),
        ("sailings", "Port Ellen, 13:00", {"port": "Port Ellen", "after": "13:00"}),
        ("sailings", "'Port Ellen' 13:00", {"port": "Port Ellen", "after": "13:00"}),
        ("sailings", 'port="a after=b"', {"port": "a after=b"}),
        ("sailings", "port=St John's after=noon", {"port": "St John's", "after": "noon"}),
        ("sailings", "port=‘St John’s’", {"port": "St John’s"}),
        ("sailings", "port=http://x/?a=1&b=2", {"port": "http://x/?a=1&b=2"}),
        ("mixed", "id=007 exact=Yes size=null", {"id": "007", "exact": True, "size": None}),
        ("mixed", 'tags=["a b=c"] extra={"k": [1]}', {"tags": ["a b=c"], "extra": {"k": [1]}}),
        ("mixed", "tags=[red, 007] size=2", {"tags": ["red", "007"], "size": 2}),
        ("search", 'a=b "c"', {"query": 'a=b "c"'}),
        ("search", "query=a b=c", {"query": "a b=c"}),
        ("search", '{"query": "1+1"}', {"query": "1+1"}),
        ("search", '{"other": 1}', {"query": '{"other": 1}'}),
        ("coin", "flip it", {}),
    ],
)
def test_reading(func, text, args):
    assert read_arguments(text, FUNCS[func]) == args


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("port=Bute afer=13:00", "Did you mean `after`"),
        ("port=a port=b", "given twice"),
        ("Port Ellen 13:00", "3 values"),
        ('{"port": ', "not a valid JSON object"),
        ('{"port":' * 50_000, "not a valid JSON object"),
    ],
    ids=range(5),
)
def test_faults_say_what_to_do(text, message):
    with pytest.raises(FuncError, match=message):
        read_arguments(text, FUNCS["sailings"])


def test_a_message_func_gets_json_untouched():
    func = replace(FUNCS["search"], takes_message=True)
    assert read_arguments('{"query": "x"}', func) == {"query": '{"query": "x"}'}


def test_writing_is_plain():
    assert write_arguments({"port": "Port Ellen"}, FUNCS["sailings"]) == "port=Port Ellen"
    assert write_arguments({"query": "1 + 1"}, FUNCS["search"]) == "1 + 1"
    assert write_arguments({"a": "6", "b": 6}, None) == 'a="6" b=6'


def test_a_step_is_read_once():
    step = Step("roll", text="6")
    assert step_arguments(step, FUNCS) is step.args
    assert step.args == {"sides": 6}
    with pytest.raises(FuncError, match="Did you mean `roll`"):
        step_arguments(Step("rol"), FUNCS)


VALUES = {
    "id": TEXT,
    "tags": st.lists(TEXT, max_size=2),
    "exact": st.booleans(),
    "size": st.none() | st.floats(allow_nan=False, allow_infinity=False),
    "extra": st.dictionaries(TEXT, TEXT | st.integers(), max_size=2),
}


@given(st.fixed_dictionaries({}, optional=VALUES), TEXT)
def test_what_is_written_reads_back(args, text):
    message = replace(FUNCS["search"], takes_message=True)
    query = {"query": text}
    for func, values in (FUNCS["mixed"], args), (FUNCS["search"], query), (message, query):
        assert read_arguments(write_arguments(values, func), func) == values
    check_arguments(text)
