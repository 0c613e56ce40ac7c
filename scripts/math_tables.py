"""Write the mpmath reference tables of the math library.

    python3 scripts/math_tables.py values|derivatives [--points N] [--out DIRECTORY] [FUNCTION ...]

Without options this reproduces the committed tables. For a sweep, ask for more points in another directory and give
that to the test as ROWJET_MATH_TABLES. The test prints each function's worst point; those kept in
scripts/mathlib/worst.txt are part of every table of values.
"""

import argparse
import itertools
import math
import random
from collections.abc import Iterator
from pathlib import Path

from mathlib.differences import confirmed_partials, partials
from mathlib.fit import Real
from mathlib.functions import F32, F64, FUNCTIONS, Format, Function
from mpmath import mp, mpf

ROOT = Path(__file__).resolve().parent.parent
VALUES_HEADER = "# type, arguments, the rounded result, and the exact result's offset from it in ulps"
DERIVATIVES_HEADER = "# type, arguments, partials by order. `d~s` is a partial d next to a zero, of size s nearby"


def main() -> None:
    parser = argparse.ArgumentParser(description="Write the math library's reference tables.")
    parser.add_argument("table", choices=["values", "derivatives"])
    parser.add_argument("function", nargs="*", help="default: all")
    parser.add_argument("--points", type=int, help="random points per function and type")
    parser.add_argument("--out", type=Path)
    arguments = parser.parse_intermixed_args()
    if unknown := [name for name in arguments.function if name not in FUNCTIONS]:
        parser.error(f"no such function: {', '.join(unknown)}")
    values = arguments.table == "values"
    directory = arguments.out or ROOT / ("math/tests/values" if values else "tests/data/functions")
    directory.mkdir(parents=True, exist_ok=True)
    mp.prec = 160
    for name in arguments.function or FUNCTIONS:
        lines = [VALUES_HEADER if values else DERIVATIVES_HEADER]
        for kind in (F64, F32):
            count = arguments.points or (160 if values else 60) // (1 if kind is F64 else 2)
            for point in itertools.chain(points(name, kind, count), worst_points(name, kind) if values else []):
                columns = (value_columns if values else derivative_columns)(FUNCTIONS[name], kind, point)
                spelled = [str(int(x)) if name == "powi" and i == 1 else kind.spell(x) for i, x in enumerate(point)]
                lines.append(" ".join([kind.name, *spelled, *columns]))
        (directory / f"{name}.txt").write_text("\n".join([*lines, ""]), encoding="utf-8")


def points(name: str, kind: Format, count: int) -> Iterator[list[float]]:
    """The function's edges that the type can hold, then `count` seeded draws from its samplers in turn."""
    function = FUNCTIONS[name]

    def rounded(point: Real) -> list[float]:
        return [float(x) if name == "powi" and i == 1 else kind.round(x) for i, x in enumerate(point)]

    def regular(point: list[float]) -> bool:
        on_pole = name in ("ln_gamma", "digamma") and point[0] <= 0 and point[0] % 1 == 0
        is_inside = all(map(math.isfinite, point)) and function.domain(*point)
        return is_inside and not on_pole and (name, point[0]) != ("ln_1p", -1.0)

    for edge in function.edges:
        point = rounded(edge)
        if regular(point) and all((x == 0) == (y == 0) for x, y in zip(edge, point, strict=True)):
            yield point
    rng = random.Random(f"{name} {kind.name}")
    draws = (rounded(sampler(rng, kind)) for sampler in itertools.cycle(function.samplers))
    yield from itertools.islice((point for point in draws if regular(point) and point[0] != 0), count)


def worst_points(name: str, kind: Format) -> Iterator[list[float]]:
    for line in (ROOT / "scripts/mathlib/worst.txt").read_text(encoding="utf-8").splitlines():
        if line.split()[:2] == [name, kind.name]:
            yield [float(x) if name == "powi" and i == 1 else kind.round(x) for i, x in enumerate(line.split()[2:])]


def value_columns(function: Function, kind: Format, point: list[float]) -> list[str]:
    exact = mpf(function.value(*map(mpf, point)))
    nearest = kind.round(exact)
    if not math.isfinite(nearest):
        return [kind.spell(nearest), "0"]
    ulp = max(int(mp.mag(nearest)) - kind.bits, kind.bottom) if nearest else kind.bottom
    return [kind.spell(nearest), f"{float(mp.ldexp(exact - nearest, -ulp)):.2f}"]


def derivative_columns(function: Function, kind: Format, point: list[float]) -> list[str]:
    """A partial that changes sign within 2% of an argument (at most 0.02) cannot hold its relative accuracy."""
    centre = confirmed_partials(function, point, kind.bottom)
    sizes = [mpf(0)] * len(centre)
    for axis in range(function.variables):
        reach = mpf(min(1, abs(point[axis]))) / 50
        sides = [
            [*point[:axis], mp.fadd(point[axis], step, exact=True), *point[axis + 1 :]] for step in (-reach, reach)
        ]
        if reach == 0 or not all(function.domain(*side) for side in sides):
            continue
        if any(mp.im(function.value(*map(mpf, side))) for side in sides):
            continue
        for index, (left, right) in enumerate(zip(*(partials(function, s, kind.bottom) for s in sides), strict=True)):
            if left * right < 0:
                sizes[index] = max(sizes[index], min(abs(left), abs(right)))
    return [
        kind.spell(kind.round(d)) + (f"~{float(size):.1e}" if abs(d) < size and 0 < kind.round(size) < math.inf else "")
        for d, size in zip(centre, sizes, strict=True)
    ]


if __name__ == "__main__":
    main()
