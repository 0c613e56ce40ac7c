"""Writes reference tables for the iterative special functions, which codegen/tests/solvers/special.rs reads.

A line is `point | units | size | value partials`. The partials are those of order 1 to 4, in lexical order within each.
"""

import argparse
import itertools
import math
from functools import cache
from pathlib import Path
from random import Random

from mathlib.iterative import DIGITS, FUNCTIONS, LARGE, Function, Point
from mpmath import mp

ORDER = 4
COMMITTED = Path(__file__).parent.parent / "codegen" / "tests" / "solvers" / "tables"


def line(function: Function, point: Point, order: int) -> str:
    centre = [mp.mpf(number) for number in point]
    near = function.near(*centre)
    units = function.units(*point)
    # With large shapes a function changes within a small part of a unit.
    is_narrow = min(point[:-1]) > LARGE
    steps = [mp.mpf(unit) * (1e-24 if is_narrow else 1e-17) for unit in units]

    @cache
    def difference(variables: tuple[int, ...], moves: tuple[int, ...] = ()) -> mp.mpf:
        """The forward difference by some variables, at the point that some steps lead to."""
        if not variables:
            return near(*(centre[k] + moves.count(k) * steps[k] for k in range(len(point))))
        moved = tuple(sorted((*moves, variables[0])))
        return (difference(variables[1:], moved) - difference(variables[1:], moves)) / steps[variables[0]]

    keys = [key for k in range(order + 1) for key in itertools.combinations_with_replacement(range(len(point)), k)]
    value, *partials = (float(difference(key, ())) for key in keys)
    assert math.isfinite(value), point
    size = max(abs(value), function.least_size(*point))
    numbers = " ".join([repr(value), *(f"{partial:.13e}" for partial in partials)])
    return f"{' '.join(map(repr, point))} | {' '.join(f'{unit:.2e}' for unit in units)} | {size:.2e} | {numbers}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--values", type=int, default=100, help="points with a value alone")
    parser.add_argument("--partials", type=int, default=16, help="points with partials too")
    parser.add_argument("--out", type=Path, default=COMMITTED)
    parser.add_argument("names", nargs="*", default=list(FUNCTIONS))
    arguments = parser.parse_args()
    mp.dps = DIGITS
    arguments.out.mkdir(parents=True, exist_ok=True)
    for name in arguments.names:
        rng = Random(name)
        orders = [ORDER] * arguments.partials + [0] * arguments.values
        lines = [line(FUNCTIONS[name], FUNCTIONS[name].sample(rng), order) for order in orders]
        (arguments.out / f"{name}.txt").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
