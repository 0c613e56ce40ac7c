"""Writes tests/data/cells.json: the cells of a few rows, and the partials of their cubics.

A cubic is fitted through four values of the index itself, and its partials are central differences, by mpmath at 150
digits.
"""

import json
import random
from dataclasses import dataclass
from itertools import pairwise, product
from math import prod
from pathlib import Path
from typing import Any

import mpmath as mp

SCALE = 0.7
ROWS = [(0.3, 0.8), (-0.45, -1.3), (0.2, 0.0)]
SLOTS, B_SLOT = 7, 4
BLOCKS = ["", "a", "b", "aa", "ab", "bb", "aaa", "aab", "abb", "bbb"]


@dataclass
class Spline:
    knots: list[float]
    basis: list[list[list[float]]]
    coefficients: list[float]
    first_slot: int

    def value(self, x: Any, near: Any, moved: dict[str | int, Any]) -> Any:
        """The polynomial that the spline is at `near`, evaluated at x."""
        if not self.knots[0] <= near < self.knots[-1]:
            x = mp.mpf(self.knots[0] if near < self.knots[0] else self.knots[-1])
        span = sum(knot <= near for knot in self.knots[1:-1])
        return sum(
            (coefficient + moved.get(self.first_slot + number, 0))
            * mp.polyval(cubics[span][::-1], x - self.knots[span])
            for number, (coefficient, cubics) in enumerate(zip(self.coefficients, self.basis, strict=True))
        )


def spline(rng: random.Random, knots: list[float], functions: int, first_slot: int) -> Spline:
    def numbers(count: int) -> list[float]:
        return [round(rng.uniform(-1, 1), 3) for _ in range(count)]

    basis = [[numbers(4) for _ in knots[1:]] for _ in range(functions)]
    basis[0][-1] = basis[-1][0] = [0.0] * 4
    return Spline(knots, basis, numbers(functions), first_slot)


def partial(h: Spline, w: Spline, row: tuple[float, float], inside: Any, variables: list[str | int]) -> list[float]:
    """A derivative of the four coefficients on the cell that holds `inside`. A variable is "a", "b" or a slot."""
    step, values = mp.mpf(10) ** -25, mp.zeros(4, 1)
    for signs, z in product(product((1, -1), repeat=len(variables)), range(4)):
        moved: dict[str | int, Any] = dict.fromkeys(["a", "b", *range(SLOTS)], mp.mpf(0))
        for sign, variable in zip(signs, variables, strict=True):
            moved[variable] += sign * step
        a, b = row[0] + moved["a"], row[1] + moved["b"] + moved[B_SLOT]
        index = a + b * z + b * h.value(mp.mpf(z), inside, moved) + w.value(a + b * z, row[0] + row[1] * inside, moved)
        values[z] += prod(signs) * SCALE * index / (2 * step) ** len(variables)
    powers = mp.matrix([[z**power for power in range(4)] for z in range(4)])
    return [float(mp.chop(number, 1e-30)) for number in mp.lu_solve(powers, values)]


def cells(h: Spline, w: Spline, row: tuple[float, float]) -> list[dict[str, Any]]:
    a, b = row
    cuts = sorted([mp.mpf(knot) for knot in h.knots] + [(mp.mpf(knot) - a) / b for knot in w.knots if b])
    wanted: list[list[str | int]] = [["a"] * order for order in (1, 2, 3)]
    wanted += [[*block, slot] for block in BLOCKS for slot in range(SLOTS)]
    return [
        {
            "eta": partial(h, w, row, (left + right) / 2, []),
            "partials": [x or 0 for variables in wanted for x in partial(h, w, row, (left + right) / 2, variables)],
        }
        for left, right in pairwise([cuts[0] - 1, *cuts, cuts[-1] + 1])
    ]


def main() -> None:
    mp.mp.dps = 150
    rng = random.Random(6)
    h, w = spline(rng, [-1.0, 0.25, 1.5], 3, 1), spline(rng, [-1.2, 0.1, 0.9], 2, 5)
    head = {"scale": SCALE, "rows": ROWS, "slots": SLOTS, "b_slot": B_SLOT, "h": vars(h), "w": vars(w)}
    lines = ",\n".join(json.dumps(cell) for row in ROWS for cell in cells(h, w, row))
    path = Path(__file__).resolve().parent.parent / "tests" / "data" / "cells.json"
    path.write_text(f'{{"model": {json.dumps(head)},\n"cells": [\n{lines}\n]}}\n')


if __name__ == "__main__":
    main()
