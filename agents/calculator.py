"""Arithmetic as people write it. Numbers are fractions, so it is exact until a root or the like."""

import math
import operator
import re
from collections import deque
from collections.abc import Callable, Iterator
from decimal import Context as Precision
from fractions import Fraction
from typing import Any, TypeAlias

from agents.errors import FuncError
from agents.text import did_you_mean

Number: TypeAlias = Fraction | float

MAX_CHARS = 2000
MAX_DIGITS = 3000
_MAX_BITS = MAX_DIGITS * math.log2(10)


class _Percent(Fraction):
    """Marks `15%`, so that `80 + 15%` is 92 as on a pocket calculator."""


def _power(base: Number, exponent: Number) -> Number:
    whole = exponent == int(exponent)
    if whole and isinstance(base, Fraction) and abs(int(exponent)) * (_bits(base) - 1) <= _MAX_BITS:
        return base ** int(exponent)
    result = math.pow(base, exponent)
    if base and not result:
        raise OverflowError
    return result


def _sqrt(number: Number) -> Number:
    exact = Fraction(number)
    root = Fraction(math.isqrt(exact.numerator), math.isqrt(exact.denominator))
    return root if isinstance(number, Fraction) and root * root == exact else math.sqrt(number)


def _round(number: Number, places: Number = Fraction(0)) -> Number:
    """Halves go away from zero, as taught in school."""
    scale = _power(Fraction(10), _whole(places))
    size = math.floor(max(number, -number) * scale + Fraction(1, 2)) / scale
    return -size if number < 0 else size


def _whole(number: Number, most: float = math.inf) -> Fraction:
    if number != int(number):
        raise ValueError
    if number > most:
        raise OverflowError
    return Fraction(number)


def _on_integers(function: Callable[..., int], most: float = math.inf) -> Callable[..., int]:
    return lambda *numbers: function(*(int(_whole(number, most)) for number in numbers))


def _on_angle(function: Callable[[float], float]) -> Callable[[float], float]:
    """Rounds away the error in pi, so that sin(pi) is 0."""
    return lambda angle: round(function(angle), 15) if abs(angle) > 1 else function(angle)


_OF_SEVERAL: dict[str, Callable[..., Any]] = {
    "min": lambda *numbers: min(numbers),
    "max": lambda *numbers: max(numbers),
    "sum": lambda *numbers: sum(numbers),
    "mean": lambda *numbers: sum(numbers) / len(numbers),
    "round": _round,
    "pow": _power,
    "log": lambda *numbers: math.log(*numbers),
    "gcd": _on_integers(math.gcd),
    "lcm": _on_integers(lambda a, b, c=1, d=1: math.lcm(a, b, c, d)),
    "comb": _on_integers(math.comb, 5000),
    "perm": _on_integers(math.perm, 5000),
}
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **_OF_SEVERAL,
    **{name: _on_angle(getattr(math, name)) for name in ("sin", "cos", "tan")},
    **{name: getattr(math, name) for name in ("asin", "acos", "atan", "degrees", "radians")},
    **{name: getattr(math, name) for name in ("exp", "log2", "log10", "cbrt", "floor", "ceil")},
    "abs": abs,
    "ln": math.log,
    "sqrt": _sqrt,
    "factorial": _on_integers(math.factorial, 5000),
}
_CONSTANTS = {"pi": math.pi, "e": math.e}
_SCALES = {"thousand": 10**3, "million": 10**6, "billion": 10**9}
_PRODUCTS = {"*": operator.mul, "/": operator.truediv, "//": operator.floordiv, "mod": operator.mod}
_SPELLINGS = {
    **dict.fromkeys(("×", "·", "⋅", "x", "times", "of"), "*"),
    **dict.fromkeys(("−", "–", "minus"), "-"),
    **dict(zip("÷π√[]", ("/", "pi", "sqrt", "(", ")"), strict=True)),
    "**": "^",
    "plus": "+",
    "percent": "%",
    "average": "mean",
}
_TOKEN = re.compile(
    r"(?P<grouped>[1-9]\d{0,2}(?:,\d{3})+(?!\d)(?:\.\d+)?)"
    r"|(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?|log(?:10|2)\b|[a-z]+|\*\*|//|\S"
)
_NOISE = re.compile(r"[$€£¥`]|\bmath\.|[=?\s]{1,9}$")
_MODULO = re.compile(r"%(?=\s*[\d(])|(?<=\s)%(?=\s+-[\d(])")


def evaluate(expression: str) -> str:
    if len(expression) > MAX_CHARS:
        raise FuncError(f"The expression is over {MAX_CHARS:,} characters. Work it out in parts.")
    try:
        return _written(_Parser(expression).whole())
    except ZeroDivisionError:
        raise FuncError("Division by zero.") from None
    except OverflowError:
        raise FuncError(f"A number is too long to work with ({MAX_DIGITS:,} digits).") from None
    except ValueError:
        raise FuncError("It has no real value: a function got a number out of range.") from None
    except RecursionError:
        raise FuncError("The expression is nested too deeply. Work it out in parts.") from None


def _tokens(expression: str) -> Iterator[str]:
    text = _MODULO.sub(" mod ", _NOISE.sub("", expression.lower()))
    text = re.sub("[²³](?![⁰¹²³⁴-⁹])", lambda sign: "^2 " if sign[0] == "²" else "^3 ", text)
    in_list = [False]  # For each open bracket, whether commas part arguments there.
    token = ""
    for match in _TOKEN.finditer(text):
        previous, token = token, _SPELLINGS.get(match[0], match[0])
        if token == "(":
            in_list.append(previous in _OF_SEVERAL)
        elif token == ")" and len(in_list) > 1:
            in_list.pop()
        if not (match["grouped"] and in_list[-1]):
            yield token.replace(",", "") if match["grouped"] else token
        elif ",0" in token or ", " in text:
            raise FuncError(f"`{token}` could be one number or several. Use no thousands commas.")
        else:
            yield from re.split("(,)", token)


class _Parser:
    """Works out the value as it reads. Each method binds tighter than the one before."""

    def __init__(self, expression: str) -> None:
        self.tokens = deque([*_tokens(expression), ""])

    def whole(self) -> Number:
        value = self.sum()
        self.expect("")
        return value

    def sum(self) -> Number:
        value = self.product()
        while sign := self.take("+", "-"):
            term = self.product()
            if isinstance(term, _Percent) and not isinstance(value, _Percent):
                term = value * term
            total = _bounded(value + term if sign == "+" else value - term)
            value = _Percent(total) if isinstance(term, _Percent) else total
        return value

    def product(self) -> Number:
        value = self.signed()
        while True:
            implied = self.tokens[0] in ("(", *_CONSTANTS, *_FUNCTIONS)  # As in 2(3 + 4) or 2pi.
            sign = "*" if implied else self.take(*_PRODUCTS)
            if not sign:
                return value
            value = _bounded(_PRODUCTS[sign](value, self.signed()))

    def signed(self) -> Number:
        if sign := self.take("+", "-"):
            value = self.signed()
            return type(value)(-value) if sign == "-" else value
        value = self.atom()
        match self.take("!", "%", "°", *_SCALES):
            case "!":
                value = _bounded(_FUNCTIONS["factorial"](value))
            case "%":
                value = _Percent(value / 100)
            case "°":
                value = math.radians(value)
            case scale if scale:
                value *= _SCALES[scale]
        return _bounded(_power(value, self.signed())) if self.take("^") else value

    def atom(self) -> Number:
        if self.take("("):
            value = self.sum()
            self.expect(")")
            return _bounded(value)
        if name := self.take(*_FUNCTIONS):
            try:
                return _bounded(_FUNCTIONS[name](*self.arguments()))
            except TypeError:
                raise FuncError(f"`{name}` got the wrong number of arguments.") from None
        if name := self.take(*_CONSTANTS):
            return _CONSTANTS[name]
        if not re.match(r"\.?\d", self.tokens[0]):
            raise self.unexpected()
        number = self.tokens.popleft()
        if abs(int(number.partition("e")[2] or 0)) > MAX_DIGITS:
            raise OverflowError
        return _bounded(Fraction(number))

    def arguments(self) -> list[Number]:
        if not self.take("("):
            return [self.atom()]
        values = [self.sum()]
        while self.take(","):
            values.append(self.sum())
        self.expect(")")
        return values

    def take(self, *wanted: str) -> str:
        return self.tokens.popleft() if self.tokens[0] in wanted else ""

    def expect(self, token: str) -> None:
        if self.tokens[0] != token:
            raise self.unexpected()
        self.tokens.popleft()

    def unexpected(self) -> FuncError:
        token = self.tokens[0]
        what = f"Unexpected `{token}`." if token else "The expression is incomplete."
        hint = did_you_mean(token, _FUNCTIONS)
        return FuncError(f"{what}{hint} Write only arithmetic, such as (1.5 + 2) * sqrt(16).")


def _bits(number: Fraction) -> int:
    return max(number.numerator.bit_length(), number.denominator.bit_length())


def _bounded(number: Number) -> Number:
    if isinstance(number, float):
        if not math.isfinite(number):
            raise OverflowError
        return number
    exact = Fraction(number)
    if _bits(exact) > _MAX_BITS:
        raise OverflowError
    return exact


def _written(number: Number) -> str:
    if isinstance(number, float):
        return f"{number + 0.0:.14g}"
    whole_digits = len(str(abs(int(number))))
    value = Precision(whole_digits + 30).divide(number.numerator, number.denominator)
    if value != number:
        value = Precision(max(whole_digits + 4, 14)).normalize(value)
    return f"{value:f}" if value.adjusted() > -10 else f"{value:e}"
