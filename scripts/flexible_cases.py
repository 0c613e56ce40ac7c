"""Writes tests/data/flexible.json: the flexible survival row, and its derivatives along random directions.

The integral is by a fixed Gauss-Legendre rule in each cell, and the derivatives are central differences, by mpmath at 50
digits. The variables are q0, q1, qd, b, the coefficients of h and those of w. Entry k of `along` is the mixed derivative
along the first k directions, so entry 0 is the value.
"""

import json
import random
from bisect import bisect_right
from dataclasses import dataclass
from functools import cache
from itertools import pairwise, product
from pathlib import Path
from typing import Any

import mpmath as mp

Real = Any

SCALE = 0.75
H_KNOTS = [-1.5, -0.5, 0.5, 1.5]
W_KNOTS = [-2.0, -1.0, 0.0, 1.0, 2.0]
# Cuts that keep every panel short. Beyond the outer ones the normal density adds nothing.
GRID = [-13, -10, -7.5, -5, -2.5, 0.1, 2.5, 5, 7.5, 10, 13]
POINTS = 20
STEP = "1e-8"

# Six times the uniform cubic B-splines that are not zero on a span of length 1.
B_SPLINE = [[1, -3, 3, -1], [4, 0, -6, 3], [1, 3, 3, -3], [0, 0, 0, 1]]


@dataclass(frozen=True)
class Spline:
    """Cubic B-splines on knots that are 1 apart, constant beyond the outer ones."""

    knots: list[float]
    coefficients: list[Real]

    def cubic_at(self, x: Real) -> tuple[Real, list[Real]]:
        """An origin, and the cubic in the distance from it that holds around x."""
        span = min(max(bisect_right(self.knots, x) - 1, 0), len(self.knots) - 2)
        cubic = [mp.fdot(self.coefficients[span : span + 4], powers) / 6 for powers in zip(*B_SPLINE, strict=True)]
        if x < self.knots[0]:
            cubic = [cubic[0], 0, 0, 0]
        elif x > self.knots[-1]:
            cubic = [sum(cubic), 0, 0, 0]
        return self.knots[span], cubic


@dataclass(frozen=True)
class Index:
    b: Real
    h: Spline
    w: Spline

    def around(self, centre: Real, a: Real, points: list[Real]) -> list[tuple[Real, Real]]:
        """η and its derivative by a, at points in the cell of `centre`."""
        h_origin, h = self.h.cubic_at(centre)
        w_origin, w = self.w.cubic_at(a + self.b * centre)
        found = []
        for z in points:
            link = a + self.b * z
            s, t = z - h_origin, link - w_origin
            eta = (
                link + self.b * (h[0] + s * (h[1] + s * (h[2] + s * h[3]))) + w[0] + t * (w[1] + t * (w[2] + t * w[3]))
            )
            found.append((SCALE * eta, SCALE * (1 + w[1] + t * (2 * w[2] + 3 * t * w[3]))))
        return found

    def marginal(self, a: Real) -> tuple[Real, Real]:
        """The integral of Φ(-η)·φ(z), and its derivative by a. A kink of η moves, but adds nothing to the first order."""
        crossings = [(knot - a) / self.b for knot in W_KNOTS] if self.b else []
        cuts = sorted(mp.mpf(cut) for cut in [*GRID, *H_KNOTS, *crossings] if GRID[0] <= cut <= GRID[-1])
        total = slope = mp.mpf(0)
        for left, right in pairwise(cuts):
            centre, half = (left + right) / 2, (right - left) / 2
            points = [centre + half * node for node, _ in rule()]
            for z, (_, weight), (eta, eta_by_a) in zip(points, rule(), self.around(centre, a, points), strict=True):
                mass = half * weight * mp.exp(-z * z / 2)
                total += mass * mp.ncdf(-eta)
                slope -= mass * mp.exp(-eta * eta / 2) * eta_by_a
        return total / mp.sqrt(2 * mp.pi), slope / (2 * mp.pi)

    def intercept(self, q: Real, a: Real) -> tuple[Real, Real]:
        """a(q) by Newton's method from a guess, and its derivative."""
        for _ in range(50):
            total, slope = self.marginal(a)
            step = mp.log(total / mp.ncdf(-q)) * total / slope
            a -= step
            if abs(step) < 1e-45:
                return a, -mp.npdf(q) / slope
        raise ArithmeticError("no convergence")


@cache
def rule() -> list[tuple[Real, Real]]:
    return list(zip(*mp.gauss_quadrature(POINTS, "legendre"), strict=True))


def index_of(variables: list[Real]) -> Index:
    w_start = 4 + len(H_KNOTS) + 2
    return Index(variables[3], Spline(H_KNOTS, variables[4:w_start]), Spline(W_KNOTS, variables[w_start:]))


def loss(variables: list[Real], row: dict[str, Any], guesses: list[Real]) -> Real:
    """It leaves its two intercepts in `guesses`."""
    q0, q1, qd = variables[:3]
    index, z, event = index_of(variables), mp.mpf(row["z"]), row["event"]
    guesses[0], _ = index.intercept(q0, guesses[0])
    guesses[1], a_by_q = index.intercept(q1, guesses[1])
    (e0, _), (e1, e1_by_a) = (index.around(z, a, [z])[0] for a in guesses)
    density = e1**2 / 2 + mp.log(2 * mp.pi) / 2 - mp.log(e1_by_a * a_by_q * qd)
    return row["weight"] * (mp.log(mp.ncdf(-e0)) - (1 - event) * mp.log(mp.ncdf(-e1)) + event * density)


def derivative(row: dict[str, Any], directions: list[list[float]], guesses: list[Real]) -> float:
    """The mixed derivative along each of the directions."""
    step, total = mp.mpf(STEP), mp.mpf(0)
    for signs in product((1, -1), repeat=len(directions)):
        variables = [mp.mpf(number) for number in row["variables"]]
        for sign, direction in zip(signs, directions, strict=True):
            variables = [number + sign * step * part for number, part in zip(variables, direction, strict=True)]
        total += mp.fprod(signs) * loss(variables, row, guesses)
    return float(total / (2 * step) ** len(directions))


def drawn(count: int, size: float) -> list[float]:
    return [round(random.uniform(-size, size), 3) + 0.0 for _ in range(count)]


def rows() -> list[dict[str, Any]]:
    def row(name: str, first: list[float], size: float, event: float, z: float, order: int = 4) -> dict[str, Any]:
        variables = first + drawn(len(H_KNOTS) + len(W_KNOTS) + 4, size)
        return {"name": name, "variables": variables, "weight": 1.25, "event": event, "z": z, "order": order}

    meeting = row("a cut of w on a knot of h", [-0.8, 0.0, 0.9, 0.7], 0.3, 1.0, -0.2, order=2)
    index = index_of([mp.mpf(number) for number in meeting["variables"]])
    survival, _ = index.marginal(W_KNOTS[3] - index.b * H_KNOTS[2])
    meeting["variables"][1] = float(mp.sqrt(2) * mp.erfinv(1 - 2 * survival))
    return [
        row("an event", [-0.6, 0.5, 1.1, 0.8], 0.3, 1.0, 0.3),
        row("censored, with a negative slope", [-1.1, 0.2, 0.7, -1.3], 0.3, 0.0, -0.9),
        row("zero coefficients", [-0.4, 0.7, 1.3, 0.6], 0.0, 1.0, 0.8),
        row("a slope of zero", [-0.9, 0.4, 0.8, 0.0], 0.3, 1.0, 1.2),
        row("both tails, and half an event", [-3.5, 4.0, 0.6, 1.1], 0.2, 0.5, -2.1),
        meeting,
    ]


def main() -> None:
    mp.mp.dps = 50
    random.seed(1)
    lines = []
    for row in rows():
        directions = [drawn(len(row["variables"]), 1.0) for _ in range(row.pop("order"))]
        guesses = [mp.mpf(q) / SCALE for q in row["variables"][:2]]
        along = [derivative(row, directions[:order], guesses) for order in range(len(directions) + 1)]
        lines.append(json.dumps(row | {"directions": directions, "along": along}))
    model = json.dumps({"scale": SCALE, "h_knots": H_KNOTS, "w_knots": W_KNOTS})
    path = Path(__file__).resolve().parent.parent / "tests" / "data" / "flexible.json"
    path.write_text(f'{{"model": {model},\n"rows": [\n' + ",\n".join(lines) + "\n]}\n")


if __name__ == "__main__":
    main()
