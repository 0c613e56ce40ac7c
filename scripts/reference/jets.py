"""Truncated Taylor series in several variables, with a bound on what floating point may do to each coefficient.

A coefficient has a value, to 60 digits; a magnitude, which is the sum of the absolute values of the chain rule's
products; and a first-order bound on the rounding error of any order of evaluating them, forward or reverse.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal, getcontext
from math import factorial, prod
from typing import NamedTuple

getcontext().prec = 60

# A monomial is a number: three bits for each variable's power, and its degree above them.
MOST_VARIABLES = 160
DEGREE = 3 * MOST_VARIABLES


class Term(NamedTuple):
    value: Decimal
    magnitude: float
    error: float


class Format(NamedTuple):
    digits: int
    least_exponent: int
    # Products of a few numbers below `huge` do not overflow, and what underflows among them stays below `tiny`.
    huge: float
    tiny: float

    @property
    def unit(self) -> float:
        return 2.0**-self.digits


FORMATS = {
    "f64": Format(53, -1022, 1e50, 1e-60),
    "f32": Format(24, -126, 1e12, 1e-26),
    "f16": Format(11, -14, 65504.0, 0.0),
    "bf16": Format(8, -126, 1e12, 0.0),
}
ZERO = Term(Decimal(0), 0.0, 0.0)


class Undecided(Exception):
    """The row has no one right answer in floating point. The argument says why."""


@dataclass
class Jet:
    """A monomial that is absent is zero whatever multiplies it, as a derivative is on a side not taken."""

    terms: dict[int, Term]
    # Why it has no ordinary value. That matters only if it is used.
    spoiled: str = ""

    @property
    def value(self) -> Decimal:
        return self.sound().terms[0].value

    @property
    def error(self) -> float:
        return self.sound().terms[0].error

    def sound(self) -> "Jet":
        if self.spoiled:
            raise Undecided(self.spoiled)
        return self

    def partial(self, variables: Sequence[int]) -> Term:
        scale = prod(factorial(variables.count(variable)) for variable in set(variables))
        term = self.sound().terms.get(sum(map(monomial, variables)), ZERO)
        return Term(term.value * scale, term.magnitude * scale, term.error * scale)

    def with_value(self, value: Decimal, error: float) -> "Jet":
        return Jet(self.terms | {0: Term(value, abs(float(value)), error)})


def monomial(variable: int) -> int:
    assert variable < MOST_VARIABLES
    return (1 << DEGREE) + (1 << 3 * variable)


def constant(value: Decimal | float, error: float = 0.0) -> Jet:
    return Jet({}).with_value(Decimal(value), error)


def variable(value: Jet, number: int, error: float = 0.0) -> Jet:
    return Jet({0: value.terms[0], monomial(number): Term(Decimal(1), 1.0, error)})


def slope_by(a: Jet, number: int) -> Jet:
    """The derivative by one variable where that variable is 0, as a series in the others."""
    if a.spoiled:
        return a
    terms = {key - monomial(number): term for key, term in a.terms.items() if key >> 3 * number & 7 == 1}
    return Jet({0: ZERO} | terms)


def negate(a: Jet) -> Jet:
    return Jet({key: term._replace(value=term.value.copy_negate()) for key, term in a.terms.items()}, a.spoiled)


def nearest(value: Decimal, form: Format) -> Decimal:
    """The nearest number of a format, with ties going to the even one."""
    top, bottom = value.as_integer_ratio()
    exponent = abs(top).bit_length() - bottom.bit_length()
    exponent -= abs(top) << max(-exponent, 0) < bottom << max(exponent, 0)
    step = max(exponent, form.least_exponent) + 1 - form.digits
    divisor = bottom << max(step, 0)
    whole, rest = divmod(top << max(-step, 0), divisor)
    whole += (2 * rest, whole & 1) > (divisor, 0)
    return Decimal(whole * 2.0**step).copy_sign(value)


@dataclass
class Arithmetic:
    """Operations in one format, on series that end at one order."""

    form: Format
    order: int

    def add(self, a: Jet, b: Jet) -> Jet:
        if a.spoiled or b.spoiled:
            return a if a.spoiled else b
        terms = dict(a.terms)
        for key, y in b.terms.items():
            x = terms.get(key, ZERO)
            terms[key] = Term(x.value + y.value, x.magnitude + y.magnitude, x.error + y.error)
        return self.rounded(Jet(terms))

    def multiply(self, a: Jet, b: Jet) -> Jet:
        if a.spoiled or b.spoiled:
            return a if a.spoiled else b
        terms: dict[int, Term] = {}
        limit = (self.order + 1) << DEGREE
        by_degree = sorted(b.terms.items())
        for i, x in a.terms.items():
            for j, y in by_degree:
                if i + j >= limit:
                    break
                total = terms.get(i + j, ZERO)
                value = x.value * y.value
                terms[i + j] = Term(
                    total.value + value if i + j else value,
                    total.magnitude + x.magnitude * y.magnitude,
                    total.error + x.magnitude * y.error + x.error * (y.magnitude + y.error),
                )
        return self.rounded(Jet(terms))

    def compose(self, series: Sequence[Term], a: Jet) -> Jet:
        """A function of `a`, from its Taylor coefficients at `a`'s value."""
        step = Jet({key: term for key, term in a.terms.items() if key})
        total = Jet({0: series[0]})
        power = Jet({0: Term(Decimal(1), 1.0, 0.0)})
        for coefficient in series[1:]:
            power = self.multiply(power, step)
            if coefficient is not ZERO:
                total = self.add(total, self.multiply(Jet({0: coefficient}), power))
        return self.rounded(total)

    def rounded(self, a: Jet) -> Jet:
        """Charges each coefficient one rounding. A value stays exact while it can, so that ties are ties."""
        terms = {}
        for key, (value, magnitude, error) in a.terms.items():
            magnitude = magnitude if key else abs(float(value))
            if magnitude + error > self.form.huge:
                return Jet({}, "near overflow")
            if key or error or (value and magnitude < self.form.tiny) or nearest(value, self.form) != value:
                error += self.form.unit * magnitude + self.form.tiny
            terms[key] = Term(value, magnitude, error)
        return Jet(terms, a.spoiled)
