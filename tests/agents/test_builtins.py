import re
from contextlib import suppress
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agents.agent import Agent
from agents.builtins import BUILTINS
from agents.calculator import evaluate
from agents.clock import find_zone
from agents.context import Asker, Context
from agents.errors import FuncError
from agents.models.scripted import ScriptedModel
from agents.transcript import Transcript

SUMS = {
    "0.1 + 0.2": "0.3",
    "1234 * 5678 = ?": "7006652",
    "2^100": "1267650600228229401496703205376",
    "2**3**2": "512",
    "-2^2": "-4",
    "2^-1": "0.5",
    "1/3": "0.33333333333333",
    "1/3*3": "1",
    "10^20/3": "33333333333333333333.3333",
    "15% of 80": "12",
    "80 + 15%": "92",
    "80 - 10% - 50%": "36",
    "10% + 5% + 5%": "0.2",
    "1000 * (1 + 5%)^2": "1102.5",
    "100 + -5%": "95",
    "3 / 1.5 million": "0.000002",
    "17 % 5": "2",
    "17 % -5": "-3",
    "$1,234.50 × 2": "2469",
    "3x4 ÷ 2 − 1": "5",
    "max(100,200)": "200",
    "sqrt(1,000,000)": "1000",
    "2(3 + 4)": "14",
    "√2": "1.4142135623731",
    "5! + 3²": "129",
    "round(2.5) + round(2.675, 2)": "5.68",
    "math.sin(pi)": "0",
    "cos(60°)": "0.5",
    "log(8, 2) + log10(1000)": "6",
    "8^(1/3)": "2",
    "1.0001^100000": "22015.456048528",
    "1e-30": "1e-30",
    "007 + 1.": "8",
}


@pytest.mark.parametrize(("expression", "result"), SUMS.items())
def test_calculations(expression, result):
    assert evaluate(expression) == result


@pytest.mark.parametrize(
    ("expression", "words"),
    [
        ("1/0", "zero"),
        ("9^9^9", "too long"),
        ("1e999999999", "too long"),
        ("99999999!", "too long"),
        ("round(1, 10^9)", "too long"),
        ("sqrt(-1)", "no real value"),
        ("1,5 + 1", "Unexpected `,`"),
        ("1 000", "Unexpected `000`"),
        ("max(1,000, 5)", "thousands commas"),
        ("sqr(4)", "Did you mean `sqrt`"),
        ("sqrt(1, 2)", "number of arguments"),
        ("(1 + 2", "incomplete"),
        ("", "incomplete"),
        ("(" * 1500, "nested"),
        ("1+" * 1001, "2,000 characters"),
    ],
    ids=range(15),
)
def test_refusals(expression, words):
    with pytest.raises(FuncError, match=words):
        evaluate(expression)


@settings(max_examples=300)
@given(st.lists(st.sampled_from([*"0179+-*/^()%!,.e ²°", "sqrt", "max", "round", "log", "gcd"])))
def test_any_text_gives_a_number_or_a_clear_error(pieces):
    with suppress(FuncError):
        assert isinstance(Fraction(evaluate("".join(pieces))), Fraction)


@pytest.mark.parametrize(
    ("place", "zone"),
    [
        ("", "Asia/Tokyo"),
        ("new york", "America/New_York"),
        ("São Paulo", "America/Sao_Paulo"),
        ("europe/london", "Europe/London"),
        ("Paris, France", "Europe/Paris"),
        ("Asia/Mumbai", "Asia/Kolkata"),
        ("Pacific Time", "America/Los_Angeles"),
        ("GMT+2", "UTC+02:00"),
        ("UTC-03:30", "UTC-03:30"),
        ("utc", "UTC"),
    ],
)
def test_zones(place, zone):
    assert str(find_zone(place, Asker(timezone="Asia/Tokyo"))) == zone


@pytest.mark.parametrize("place", ["Paris, Texas", "Atlantis", "東京", "UTC+99", "GMT 5"])
def test_an_unknown_place_is_never_guessed(place):
    with pytest.raises(FuncError, match="IANA"):
        find_zone(place, Asker())


@pytest.mark.parametrize(
    ("name", "args", "pattern"),
    [
        ("calculate", {"expression": 12}, "12"),
        ("clock", {}, r"\w+day \w+ \d\d \d{4} \d\d:\d\d [AP]M UTC\+05:30"),
        ("fixie_local_datetime", {"text": "-"}, r".* UTC\+05:30"),
        ("utc_datetime", {}, r".*M UTC"),
        ("fixie_base_prompt", {"text": "anything"}, "I roll dice"),
    ],
)
async def test_the_funcs(name, args, pattern):
    stack = ((Agent("dice", "I roll dice"), Transcript("")),)
    context = Context(ScriptedModel(), asker=Asker(timezone="Asia/Kolkata"), stack=stack)
    func = BUILTINS[name]
    assert re.fullmatch(pattern, await func.call(func.check(args), context))
