"""Runs a program on one row, with some of its arguments seeded as variables."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from itertools import count
from typing import Any

from . import boundary
from .boundary import Fields
from .jets import FORMATS, Jet, Term, constant, monomial, variable
from .machine import INTEGERS, Frame, Tree

Program = dict[str, Any]
# Makes a variable of a float, given the error that a derivative in it starts with.
Seeder = Callable[[Jet, float], Jet]
# Reverse mode adds up the uses of a variable in its own type, and rounds after each. These many allow for a long loop.
NARROW_ROUNDINGS = 4


@dataclass
class Results:
    """The numbers of each field. Each record has fields of its own."""

    value: Fields
    updates: Fields
    records: list[Fields]


@dataclass
class Variables:
    """The floats of `wrt`, numbered in its order."""

    count: int
    # For each field of the parameters, its variables in row-major order. It has none unless it is differentiated by.
    of_field: list[list[int]]


def with_partials(program: Program, arguments: list[list[str]]) -> tuple[Results, Variables]:
    """The results as series in the variables of `wrt`, and which those are."""
    errors: list[float] = []

    def seeder(value: Jet, error: float) -> Jet:
        errors.append(error)
        return variable(value, len(errors) - 1, error)

    results = run(program, arguments, program["wrt"], seeder)
    if any(errors):
        for fields in (results.value, *results.records):
            fields[:] = [[may_underflow(number) for number in numbers] for numbers in fields]
    return results, variables(program, arguments)


def may_underflow(number: Any) -> Any:
    """A derivative that is rounded to f32 may also be too small for it."""
    if not isinstance(number, Jet):
        return number
    tiny = FORMATS["f32"].tiny
    terms = {key: term._replace(error=term.error + tiny) if key else term for key, term in number.terms.items()}
    return Jet(terms, number.spoiled)


def variables(program: Program, arguments: list[list[str]]) -> Variables:
    params = program["functions"][program["name"]]["params"]
    types = dict(zip(params, program["types"], strict=True))
    names = boundary.arguments(params, program["types"], arguments)
    numbers = count()
    # Each variable is replaced by its number, as a float so that it differs from the integers beside it.
    numbered = {name: seed(types[name], names[name], lambda *_: constant(next(numbers))) for name in program["wrt"]}
    of_field: list[list[int]] = []
    for name in (name for name in params if types[name][0] != "records"):
        for field in boundary.fields_of(types[name], numbered.get(name, names[name])):
            of_field.append([int(it.value) for it in field if name in numbered and isinstance(it, Jet)])
    return Variables(next(numbers), of_field)


def along(program: Program, arguments: list[list[str]], direction: Iterator[Decimal | None]) -> Jet:
    """A Taylor program's value as a series in one variable. A number of the vector whose step is `None` stays put."""

    def moved(value: Jet, error: float) -> Jet:
        step = next(direction)
        if step is None:
            return value
        size = abs(float(step))
        return Jet({0: value.terms[0], monomial(0): Term(step, size, error * size)})

    value: Jet = run(program, arguments, [program["vector"]], moved).value[0][0]
    return value


def run(program: Program, arguments: list[list[str]], seeded: list[str], seeder: Seeder) -> Results:
    function = program["functions"][program["name"]]
    types = dict(zip(function["params"], program["types"], strict=True))
    names = boundary.arguments(function["params"], program["types"], arguments)
    for name in seeded:
        names[name] = seed(types[name], names[name], seeder)
    value = Frame(program["functions"], program["order"], names).enter(function["body"])
    results = Results(boundary.fields_of(program["result"], value), [], [])
    for name in program["borrowed"]:
        if types[name][0] == "records":
            results.records = [boundary.fields_of(types[name][1], record) for record in names[name]]
        else:
            results.updates += boundary.fields_of(types[name], names[name])
    return results


def seed(ty: Tree, value: Any, seeder: Seeder) -> Any:
    if ty[0] != "scalar":
        types = ty[1] if ty[0] == "parts" else [ty[1]] * len(value)
        return tuple(seed(*part, seeder) for part in zip(types, value, strict=True))
    if ty[1] in INTEGERS:
        return value
    # A derivative in a variable narrower than f64 may be rounded to f32, however wide the arithmetic after it.
    return seeder(value, 0.0 if ty[1] == "f64" else NARROW_ROUNDINGS * FORMATS["f32"].unit)
