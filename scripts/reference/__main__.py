"""Judges what the generator computed for random programs.

Each line of standard input holds a program's tree, and rows with what each of its kernels gave. Standard output gets
one JSON object: the counts, and the disagreements. tests/conformance/random runs it as `python3 -m reference`.
"""

import json
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from decimal import Decimal
from itertools import combinations_with_replacement, product
from math import prod
from typing import Any

from . import boundary, runs
from .boundary import Fields, exactly
from .directions import direction
from .jets import FORMATS, Jet, Term, Undecided
from .machine import Refused
from .runs import Program, Results, Variables

# The bound charges one rounding to each operation. A derivative takes a few for each, such as 1/b and two products.
ROUNDINGS = 4

# What one kernel gave for a row.
Kernel = dict[str, Any]
# One field of that, or one block of derivatives.
Output = dict[str, Any]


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


def judge(program: Program, row: dict[str, Any], counts: Counter[str]) -> Iterator[str]:
    try:
        results, variables = runs.with_partials(program, row["arguments"])
    except Refused as refusal:
        counts["refusals"] += 1
        yield from (f"not refused for {refusal}" for k in row["kernels"] if str(refusal) not in k.get("refused", ""))
        return
    for kernel in row["kernels"]:
        if "refused" in kernel:
            yield f"refused for {kernel['refused']}"
        elif "direction" in kernel["added"]:
            yield from judge_taylor(program, row["arguments"], kernel, counts)
        else:
            yield from (f"in {kernel['name']}, {fault}" for fault in judge_kernel(results, variables, kernel, counts))


def judge_kernel(results: Results, variables: Variables, kernel: Kernel, counts: Counter[str]) -> Iterator[str]:
    """The result and the updates, and then each record. A contraction and `dense` give derivatives but no values."""
    has_values = kernel["name"].startswith(("order", "partials", "vector_jacobian"))
    directions = [list(map(exactly, numbers)) for numbers in kernel["added"].values()]
    outputs = [output for output in kernel["outputs"] if not output["by"]]
    yield from judge_by_argument(kernel, results.value, variables, counts)
    yield from judge_values(outputs, (results.value if has_values else []) + results.updates, counts)
    yield from judge_partials(outputs, results.value, variables.count, directions, counts)

    count = len(results.records)
    for output in kernel["records"]:
        if len(output["numbers"]) != count * output["width"]:
            yield f"`{output['name']}` has {len(output['numbers'])} numbers, for {count} records"
            return
    for number, record in enumerate(results.records):
        outputs = [it | {"numbers": it["numbers"][number * it["width"] :][: it["width"]]} for it in kernel["records"]]
        counts["records"] += 1
        yield from judge_values(outputs, record if has_values else [], counts)
        yield from judge_partials(outputs, record, variables.count, directions, counts)


def judge_values(outputs: list[Output], fields: Fields, counts: Counter[str]) -> Iterator[str]:
    for output, wanted in zip((output for output in outputs if output["entries"] is None), fields, strict=True):
        for text, want in zip(output["numbers"], wanted, strict=True):
            if isinstance(want, Jet):
                yield from compare(f"`{output['name']}`", text, want.partial([]), output["type"], counts)
            elif int(text) != want:
                yield f"`{output['name']}` is {text}, not {want}"


def judge_partials(
    outputs: list[Output], fields: Fields, variables: int, directions: list[list[Decimal]], counts: Counter[str]
) -> Iterator[str]:
    """An entry that is not stored must be zero."""
    floats = floats_of(fields)
    for output in outputs:
        if output["entries"] is None:
            continue
        stored = dict(zip(map(tuple, output["entries"]), output["numbers"], strict=True))
        for entry in stored if output["rank"] is None else every_entry(len(floats), variables, output["rank"]):
            want = contracted(floats[entry[0]], entry[1:], directions)
            yield from compare(f"`{output['name']}`{entry}", stored.get(entry, "0"), want, output["type"], counts)


def judge_by_argument(kernel: Kernel, fields: Fields, variables: Variables, counts: Counter[str]) -> Iterator[str]:
    """These are dense, with an axis over the result's floats and then the shape of each argument."""
    floats = floats_of(fields)
    outputs = [output for output in kernel["outputs"] if output["by"]]
    if not outputs:
        return
    differentiated = [field for field, numbers in enumerate(variables.of_field) if numbers]
    if kernel["name"].startswith("order"):
        ranks = list(range(1, int(kernel["name"].removeprefix("order")) + 1))
    else:
        ranks = [1 if kernel["name"] in ("vector_jacobian", "hessian_vector") else 2]
    wanted = [by for rank in ranks for by in combinations_with_replacement(differentiated, rank)]
    if sorted(wanted) != sorted(tuple(sorted(output["by"])) for output in outputs):
        yield f"the derivatives are {[output['name'] for output in outputs]}"

    for output in outputs:
        entries = list(product(*(variables.of_field[field] for field in output["by"])))
        if kernel["name"] == "vector_jacobian":
            cotangent = [exactly(text) for numbers in kernel["added"].values() for text in numbers]
            terms = [weighted(zip(cotangent, (jet.partial(by) for jet in floats), strict=True)) for by in entries]
        else:
            prefixes = dict.fromkeys(name[:2] for name in kernel["added"])
            directions = [direction_by_argument(kernel, prefix, variables) for prefix in prefixes]
            terms = [contracted(jet, by, directions) for jet in floats for by in entries]
        if len(terms) != len(output["numbers"]):
            yield f"`{output['name']}` has {len(output['numbers'])} numbers, not {len(terms)}"
            continue
        counts["by argument"] += len(terms)
        for position, (text, want) in enumerate(zip(output["numbers"], terms, strict=True)):
            yield from compare(f"`{output['name']}`[{position}]", text, want, output["type"], counts)


def direction_by_argument(kernel: Kernel, prefix: str, variables: Variables) -> list[Decimal]:
    """The step of each variable, from an argument such as `u_x` for each field `x`."""
    steps = [Decimal(0)] * variables.count
    for name, numbers in zip(kernel["fields"], variables.of_field, strict=True):
        for number, text in zip(numbers, kernel["added"][prefix + name] if numbers else [], strict=True):
            steps[number] = exactly(text)
    return steps


def floats_of(fields: Fields) -> list[Jet]:
    return [number for numbers in fields for number in numbers if isinstance(number, Jet)]


def judge_taylor(program: Program, arguments: list[list[str]], kernel: Kernel, counts: Counter[str]) -> Iterator[str]:
    """The coefficients along a direction, or the Hessian's diagonal. The estimates are made of the same coefficients."""
    if kernel["name"].startswith("laplacian"):
        return
    names = program["functions"][program["name"]]["params"]
    vector = boundary.arguments(names, program["types"], arguments)[program["vector"]]
    (numbers,) = boundary.fields_of(program["types"][names.index(program["vector"])], vector)
    series = runs.along(program, arguments, direction(kernel["added"], len(numbers)))
    curvature = series.partial([0, 0])
    wanted = {
        "c0": series.partial([]),
        "c1": series.partial([0]),
        "c2": Term(curvature.value / 2, curvature.magnitude / 2, curvature.error / 2),
        "diagonal": curvature,
    }
    for output in kernel["outputs"]:
        what = f"`{output['name']}` of {kernel['name']} with {kernel['added']}"
        yield from compare(what, output["numbers"][0], wanted[output["name"]], output["type"], counts)


def every_entry(outputs: int, variables: int, rank: int) -> list[tuple[int, ...]]:
    return [(at, *by) for at in range(outputs) for by in combinations_with_replacement(range(variables), rank)]


def contracted(jet: Jet, by: tuple[int, ...], directions: list[list[Decimal]]) -> Term:
    def term(picks: tuple[tuple[int, Decimal], ...]) -> tuple[Decimal, Term]:
        weight = prod((weight for _, weight in picks), start=Decimal(1))
        return weight, jet.partial([*by, *(index for index, _ in picks)])

    return weighted(map(term, product(*map(enumerate, directions))))


def weighted(terms: Iterable[tuple[Decimal, Term]]) -> Term:
    value = Decimal(0)
    magnitude = error = 0.0
    for weight, term in terms:
        value += weight * term.value
        magnitude += abs(float(weight)) * term.magnitude
        error += abs(float(weight)) * term.error
    return Term(value, magnitude, error)


def compare(what: str, text: str, want: Term, ty: str, counts: Counter[str]) -> Iterator[str]:
    got = exactly(text)
    form = FORMATS[ty]
    bound = ROUNDINGS * (want.error + (form.unit * want.magnitude + form.tiny if want.error else 0.0))
    counts["numbers"] += 1
    if want.value:
        counts["not zero"] += 1
        counts["held to three digits"] += bound < 1e-3 * abs(float(want.value))
    if not got.is_finite() or abs(got - want.value) > bound:
        yield f"{what} is {text}, not {want.value:.17g} within {bound:.3g}"


if __name__ == "__main__":
    main()
