"""Judges what the generator computed for random programs.

Each line of standard input holds a program's tree, and rows with what each of its kernels gave. Standard output gets
one JSON object: the counts, and the disagreements. tests/conformance/random runs it as `python3 -m reference`.
"""

import json
import sys
from collections import Counter
from collections.abc import Iterator
from decimal import Decimal
from itertools import combinations_with_replacement, product
from math import prod
from typing import Any

from .jets import FORMATS, Jet, Term, Undecided, constant, variable
from .machine import INTEGERS, Frame, Refused, Tree

# The bound charges one rounding to each operation. A derivative takes a few for each, such as 1/b and two products.
ROUNDINGS = 4


def main() -> None:
    counts: Counter[str] = Counter()
    excluded: Counter[str] = Counter()
    wrong = []
    for line in sys.stdin:
        case = json.loads(line)
        for row in case["rows"]:
            counts["rows"] += 1
            try:
                faults = list(judge(case["program"], row, counts))
            except Undecided as undecided:
                excluded[str(undecided)] += 1
                continue
            wrong += [f"{case['program']['name']} at {row['arguments']}: {fault}" for fault in faults[:1]]
    json.dump({"counts": counts, "excluded": excluded, "wrong": wrong}, sys.stdout)


def judge(program: dict[str, Any], row: dict[str, Any], counts: Counter[str]) -> Iterator[str]:
    try:
        fields, variables = evaluate(program, row["arguments"])
    except Refused as refusal:
        counts["refusals"] += 1
        yield from (f"not refused for {refusal}" for k in row["kernels"] if str(refusal) not in k.get("refused", ""))
        return
    floats = [number.sound() for numbers in fields for number in numbers if isinstance(number, Jet)]
    for kernel in row["kernels"]:
        if "refused" in kernel:
            yield f"refused for {kernel['refused']}"
            continue
        directions = [list(map(exactly, direction)) for direction in kernel["directions"]]
        for position, output in enumerate(kernel["outputs"]):
            if output["entries"] is None:
                for text, want in zip(output["numbers"], fields[position], strict=True):
                    if isinstance(want, Jet):
                        yield from compare("the value", text, want.partial([]), output["type"], counts)
                    elif int(text) != want:
                        yield f"the value is {text}, not {want}"
                continue
            stored = dict(zip(map(tuple, output["entries"]), output["numbers"], strict=True))
            for entry in stored if output["rank"] is None else every_entry(len(floats), variables, output["rank"]):
                want = contracted(floats[entry[0]], entry[1:], directions)
                yield from compare(f"{kernel['name']}{entry}", stored.get(entry, "0"), want, output["type"], counts)


def every_entry(outputs: int, variables: int, rank: int) -> list[tuple[int, ...]]:
    return [(at, *by) for at in range(outputs) for by in combinations_with_replacement(range(variables), rank)]


def contracted(jet: Jet, by: tuple[int, ...], directions: list[list[Decimal]]) -> Term:
    value, magnitude, error = Decimal(0), 0.0, 0.0
    for picks in product(*map(enumerate, directions)):
        weight = prod((weight for _, weight in picks), start=Decimal(1))
        term = jet.partial([*by, *(index for index, _ in picks)])
        value += weight * term.value
        magnitude += abs(float(weight)) * term.magnitude
        error += abs(float(weight)) * term.error
    return Term(value, magnitude, error)


def compare(what: str, text: str, want: Term, ty: str, counts: Counter[str]) -> Iterator[str]:
    got, form = exactly(text), FORMATS[ty]
    bound = ROUNDINGS * (want.error + (form.unit * want.magnitude + form.tiny if want.error else 0.0))
    counts["numbers"] += 1
    if want.value:
        counts["not zero"] += 1
        counts["held to three digits"] += bound < 1e-3 * abs(float(want.value))
    if not got.is_finite() or abs(got - want.value) > bound:
        yield f"{what} is {text}, not {want.value:.17g} within {bound:.3g}"


def exactly(text: str) -> Decimal:
    return Decimal(float(text))


def evaluate(program: dict[str, Any], arguments: list[list[str]]) -> tuple[list[list[Any]], int]:
    """The numbers of each field of the result, and how many variables there are."""
    function = program["functions"][program["name"]]
    unread, names = [list(numbers) for numbers in arguments], {}
    for name, ty in zip(function["params"], program["types"], strict=True):
        names[name], unread = read(ty, unread), unread[width(ty) :]
    variables: list[Jet] = []
    for name in program["wrt"]:
        names[name] = seed(program["types"][function["params"].index(name)], names[name], variables, program["order"])
    result = Frame(program["functions"], program["order"], names).enter(function["body"])
    fields: list[list[Any]] = [[] for _ in range(width(program["result"]))]
    write(program["result"], result, fields)
    return fields, len(variables)


def width(ty: Tree) -> int:
    """How many fields a type has once its tuples and structs are split."""
    return 1 if ty[0] == "scalar" else sum(map(width, ty[1])) if ty[0] == "parts" else width(ty[1])


def read(ty: Tree, fields: list[list[str]]) -> Any:
    if ty[0] == "scalar":
        text = fields[0].pop(0)
        return int(text) if ty[1] in INTEGERS else constant(exactly(text))
    if ty[0] == "parts":
        return tuple(read(part, fields[sum(map(width, ty[1][:at])) :]) for at, part in enumerate(ty[1]))
    entries: list[Any] = []
    while len(entries) < ty[2] if ty[0] == "array" else fields[0]:
        entries.append(read(ty[1], fields))
    return tuple(entries)


def write(ty: Tree, value: Any, fields: list[list[Any]]) -> None:
    if ty[0] == "scalar":
        fields[0].append(value)
    elif ty[0] == "parts":
        for at, part in enumerate(ty[1]):
            write(part, value[at], fields[sum(map(width, ty[1][:at])) :])
    else:
        for element in value:
            write(ty[1], element, fields)


def seed(ty: Tree, value: Any, variables: list[Jet], order: int) -> Any:
    if ty[0] != "scalar":
        types = ty[1] if ty[0] == "parts" else [ty[1]] * ty[2]
        return tuple(seed(*part, variables, order) for part in zip(types, value, strict=True))
    if ty[1] in INTEGERS:
        return value
    # A derivative in a variable narrower than f64 may be rounded to f32, however wide the arithmetic after it.
    error = 0.0 if ty[1] == "f64" else FORMATS["f32"].unit
    variables.append(variable(value, len(variables), error) if order else value)
    return variables[-1]


if __name__ == "__main__":
    main()
