"""Runs a program on one row, with some of its arguments seeded as variables."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from itertools import count
from typing import Any

from . import boundary
from .boundary import Fields
from .jets import FORMATS, Jet, Term, monomial, variable
from .machine import INTEGERS, Frame, Tree

Program = dict[str, Any]
# Makes a variable of a float, given the error that a derivative in it starts with.
Seeder = Callable[[Jet, float], Jet]


@dataclass
class Results:
    """The numbers of each field. Each record has fields of its own."""

    value: Fields
    updates: Fields
    records: list[Fields]


def with_partials(program: Program, arguments: list[list[str]]) -> tuple[Results, int]:
    """The results as series in the variables of `wrt`, and how many variables there are."""
    numbers = count()
    results = run(program, arguments, program["wrt"], lambda value, error: variable(value, next(numbers), error))
    return results, next(numbers)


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
    return seeder(value, 0.0 if ty[1] == "f64" else FORMATS["f32"].unit)
