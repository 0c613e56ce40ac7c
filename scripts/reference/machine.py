"""Runs the tree of a random program as Rust would run its text: one side of each branch, one iteration at a time."""

import operator
from collections.abc import Callable
from dataclasses import dataclass, field
from decimal import ROUND_DOWN, Decimal
from functools import reduce
from typing import Any

from . import functions, iterators
from .jets import (
    FORMATS,
    MOST_VARIABLES,
    ZERO,
    Arithmetic,
    Jet,
    Term,
    Undecided,
    constant,
    monomial,
    nearest,
    slope_by,
    variable,
)

Tree = list[Any]
INTEGERS = {"i32": 32, "i64": 64, "u8": 8, "u32": 32, "u64": 64, "usize": 64, "bool": 1}
ON_INTEGERS: dict[str, Callable[..., int]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    "not": operator.invert,
    "neg": operator.neg,
    "wrapping_add": operator.add,
    "wrapping_sub": operator.sub,
    "wrapping_mul": operator.mul,
    "wrapping_neg": operator.neg,
    "abs": abs,
    "signum": lambda a: (a > 0) - (a < 0),
    "min": min,
    "max": max,
    "clamp": lambda a, low, high: min(max(a, low), high),
}


class Refused(Exception):
    """The row fails a check. The argument is part of its message."""


@dataclass
class Return(Exception):
    value: Any


@dataclass
class Jump(Exception):
    """A `break` or a `continue`, which leaves the block with this label."""

    label: str


@dataclass
class Frame:
    """One call. Arrays, tuples, structs, tables and `Vec`s are tuples, floats are jets, and the rest are integers."""

    declared: dict[str, Any]
    order: int
    names: dict[str, Any] = field(default_factory=dict)

    def enter(self, code: Tree) -> Any:
        try:
            return self.run(code)
        except Return as leaving:
            return leaving.value

    def run(self, code: Tree) -> Any:
        return getattr(self, "on_" + code[0])(*code[1:])

    def on_exact(self, value: int) -> int:
        return value

    def on_integer(self, digits: str) -> int:
        return int(digits)

    def on_float(self, value: float) -> Jet:
        return constant(value)

    def on_local(self, name: str) -> Any:
        return self.names[name]

    def on_list(self, parts: list[Tree]) -> tuple[Any, ...]:
        return tuple(map(self.run, parts))

    def on_repeat(self, element: Tree, length: int) -> tuple[Any, ...]:
        return (self.run(element),) * length

    def on_filled(self, element: Tree, length: Tree) -> tuple[Any, ...]:
        value = self.run(element)
        count: int = self.run(length)
        return (value,) * count

    def on_push(self, records: Tree, record: Tree) -> None:
        value = self.run(record)
        path = self.path(records)
        self.write(path, (*self.read(path), value))

    def on_len(self, table: Tree) -> int:
        return len(self.run(table))

    def on_part(self, whole: Tree, index: Tree) -> Any:
        return part(self.run(whole), self.run(index))

    def on_cast(self, to: str, operand: Tree) -> Any:
        return cast(self.run(operand), to, self.order)

    def on_apply(self, ty: str, name: str, operands: list[Tree]) -> Any:
        if name in ("&&", "||"):
            left = self.run(operands[0])
            return self.run(operands[1]) if bool(left) == (name == "&&") else left
        return self.operate(ty, name, list(map(self.run, operands)))

    def operate(self, ty: str, name: str, values: list[Any]) -> Any:
        if ty in INTEGERS:
            return on_integers(ty, name, values)
        if name == "clamp" and functions.order(values[1], values[2]) > 0:
            raise Refused("clamp")
        return functions.apply(Arithmetic(FORMATS[ty], self.order), name, values)

    def on_if(self, condition: Tree, then: Tree, otherwise: Tree) -> Any:
        return self.run(then if self.run(condition) else otherwise)

    def on_match(self, subject: Tree, arms: list[Tree], rest: Tree) -> Any:
        value = self.run(subject)
        return self.run(next((arm for values, guard, arm in arms if value in values and self.run(guard)), rest))

    def on_block(self, statements: list[Tree]) -> Any:
        return (None, *self.on_list(statements))[-1]

    def on_let(self, name: str, value: Tree) -> None:
        self.names[name] = self.run(value)

    def on_assign(self, ty: str, name: str, place: Tree, operand: Tree) -> None:
        value = self.run(operand)
        path = self.path(place)
        self.write(path, self.operate(ty, name, [self.read(path), value]) if name else value)

    def on_unpack(self, places: list[Tree], values: list[Tree]) -> None:
        for place, value in zip(places, self.on_list(values), strict=True):
            self.write(self.path(place), value)

    def on_for(self, name: str, start: Tree, end: Tree, inclusive: bool, backwards: bool, body: Tree) -> None:
        for value in range(self.run(start), self.run(end) + inclusive)[:: -1 if backwards else 1]:
            self.names[name] = value
            self.run(body)

    def on_each(self, name: str, items: Tree, body: Tree) -> None:
        for item in self.run(items):
            self.names[name] = item
            self.run(body)

    def on_positions(self, sequence: Tree) -> range:
        return range(len(self.run(sequence)))

    def on_labelled(self, label: str, block: Tree) -> None:
        try:
            self.run(block)
        except Jump as jump:
            if jump.label != label:
                raise

    def on_leave(self, label: str) -> None:
        raise Jump(label)

    def on_closure(self, params: list[str], body: Tree) -> Callable[..., Any]:
        """No two locals of a function share a name, so a closure can run in its function's frame."""

        def call(*arguments: Any) -> Any:
            self.names.update(zip(params, arguments, strict=True))
            return self.enter(body)

        return call

    def on_invoke(self, closure: Tree, argument: Tree) -> Any:
        return self.run(closure)(self.run(argument))

    def on_grad(self, closure: Tree, at: Tree) -> Jet:
        """The argument moves along one more variable, and the series goes one order further."""
        x = self.run(at)
        if x.spoiled:
            raise Undecided(x.spoiled)
        # A `grad` inside this one has a higher order, and so another variable.
        number = MOST_VARIABLES - 1 - self.order
        moved = Jet(x.terms | {monomial(number): Term(Decimal(1), 1.0, 0.0)})
        return slope_by(Frame(self.declared, self.order + 1, self.names).run(closure)(moved), number)

    def on_solved(self, closed_form: Tree, tolerance: float) -> Jet:
        """A root or an integral, to a tolerance on the scale of its largest coefficient."""
        terms = self.run(closed_form).sound().terms
        error = tolerance * max(term.magnitude for term in terms.values())
        return Jet({key: term._replace(error=term.error + error) for key, term in terms.items()})

    def on_chain(self, sequence: Tree, methods: list[Tree]) -> Any:
        value = self.run(sequence)
        for name, arguments in methods:
            if name.startswith("sum"):
                add = Arithmetic(FORMATS[name.removeprefix("sum::<").removesuffix(">")], self.order).add
                value = reduce(add, value, constant(-0.0))
            else:
                value = iterators.METHODS[name](value, *self.on_list(arguments))
        return value

    def on_return(self, value: Tree) -> None:
        raise Return(self.run(value))

    def on_assert(self, condition: Tree, message: str) -> None:
        if not self.run(condition):
            raise Refused(message)

    def on_call(self, name: str, arguments: list[Tree]) -> Any:
        function = self.declared[name]
        updates = function["params"][-1] == "updated"
        values = self.on_list(arguments[: -1 if updates else None])
        if "rule" in function:
            return self.call_with_rule(function, *values)
        path = self.path(arguments[-1]) if updates else []
        values += (self.read(path),) if updates else ()
        frame = Frame(self.declared, self.order, dict(zip(function["params"], values, strict=True)))
        result = frame.enter(function["body"])
        if updates:
            self.write(path, frame.names["updated"])
        return result

    def call_with_rule(self, function: dict[str, Any], x: Jet, n: int) -> Jet:
        """The body gives the value, and the integral of the rule's series gives the rest."""

        def evaluate(code: Tree, order: int) -> Jet:
            seeded = x if x.spoiled else variable(x, 0) if order else Jet({0: x.terms[0]})
            result: Jet = Frame(self.declared, order, dict(zip(function["params"], (seeded, n), strict=True))).enter(
                code
            )
            return result

        value = evaluate(function["body"], 0)
        if value.spoiled or self.order == 0 or len(x.terms) == 1:
            return value
        try:
            x.sound()
            slope = evaluate(function["rule"], self.order - 1).sound()
        except Undecided as undecided:
            return Jet({}, str(undecided))
        except Refused:
            return Jet({}, "a check fails inside a rule")
        terms = [slope.terms.get(k * monomial(0)) for k in range(self.order)]
        series = [Term(t.value / k, t.magnitude / k, t.error / k) if t else ZERO for k, t in enumerate(terms, 1)]
        return Arithmetic(FORMATS[function["type"]], self.order).compose([value.terms[0], *series], x)

    def path(self, place: Tree) -> list[Any]:
        """A local's name, and the indices that lead to a part of it. Each is checked before the next is computed."""
        if place[0] == "local":
            return [place[1]]
        path = [*self.path(place[1]), self.run(place[2])]
        self.read(path)
        return path

    def read(self, path: list[Any]) -> Any:
        return self.names[path[0]] if len(path) == 1 else part(self.read(path[:-1]), path[-1])

    def write(self, path: list[Any], value: Any) -> None:
        if len(path) == 1:
            self.names[path[0]] = value
        else:
            whole = self.read(path[:-1])
            self.write(path[:-1], (*whole[: path[-1]], value, *whole[path[-1] + 1 :]))


def part(whole: tuple[Any, ...], index: int) -> Any:
    if index >= len(whole):
        raise Refused("index out of range")
    return whole[index]


def bounds(ty: str) -> tuple[int, int]:
    least = -(1 << INTEGERS[ty] - 1) if ty.startswith("i") else 0
    return least, least + (1 << INTEGERS[ty]) - 1


def wrap(value: int, ty: str) -> int:
    least = bounds(ty)[0]
    return (value - least) % (1 << INTEGERS[ty]) + least


def on_integers(ty: str, name: str, values: list[int]) -> int:
    a = int(values[0])
    b = int(values[-1])
    if name in functions.COMPARISONS:
        return int(functions.COMPARISONS[name](a, b))
    if name in ("<<", ">>"):
        return wrap(a << b % INTEGERS[ty] if name == "<<" else a >> b % INTEGERS[ty], ty)
    if name in ("/", "%"):
        if b == 0 or (b == -1 and a == bounds(ty)[0]):
            raise Refused("with overflow" if b else "by zero")
        quotient = abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)
        return quotient if name == "/" else a - quotient * b
    return wrap(ON_INTEGERS[name](*map(int, values)), ty)


def cast(value: Any, to: str, order: int) -> Any:
    if not isinstance(value, Jet):
        if to in INTEGERS:
            return wrap(value, to)
        return Arithmetic(FORMATS[to], order).rounded(constant(nearest(Decimal(int(value)), FORMATS[to])))
    if to in INTEGERS:
        least, greatest = map(Decimal, bounds(to))
        return int(functions.settled(value, lambda x: min(max(x, least), greatest).to_integral_value(ROUND_DOWN)))
    if to in ("f64", "f32"):
        return Arithmetic(FORMATS[to], order).rounded(value)
    # A half is so coarse that its value can be known exactly. Derivatives pass through it unchanged.
    try:
        if abs(value.value) > FORMATS[to].huge:
            raise Undecided("near overflow")
        return value.with_value(functions.settled(value, lambda x: nearest(x, FORMATS[to])), 0.0)
    except Undecided as undecided:
        return Jet({}, str(undecided))
