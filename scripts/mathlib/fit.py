"""Polynomial and rational approximation by weighted least squares, at mpmath's working precision."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any, TypeAlias

from mpmath import mp, mpf

Real: TypeAlias = Any  # mpmath has no type stubs
Function: TypeAlias = Callable[[Real], Real]

NODES = 120  # even, so that no node falls on a removable singularity in the middle of an interval
MAX_TERMS = 34


@dataclass(frozen=True)
class Fit:
    """Coefficients from the constant term up, and the largest weighted error on the nodes."""

    coefficients: list[Real]
    error: Real | None


def polynomial(function: Function, low: Real, high: Real, tolerance: float, weight: Function | None = None) -> Fit:
    """The polynomial of least degree whose weighted error (by default, relative error) is within the tolerance."""
    xs = [mpf(low) + (mpf(high) - low) * (s + 1) / 2 for s in nodes()]
    ys = [function(x) for x in xs]
    weights = [weight(x) if weight else 1 / y for x, y in zip(xs, ys, strict=True)]
    columns = [[w * x**k for x, w in zip(xs, weights, strict=True)] for k in range(MAX_TERMS)]
    target = [w * y for y, w in zip(ys, weights, strict=True)]
    for coefficients, residuals in least_squares(columns, target):
        error = max(map(abs, residuals))
        if error <= tolerance:
            return Fit(coefficients, error)
    raise ValueError(f"no polynomial of {MAX_TERMS} terms comes within {tolerance}")


def rational(function: Function, place: Function, top: int, bottom: int, weight: Function | None = None) -> list[Fit]:
    """Numerator and denominator of the given degrees, on nodes that `place` maps from (−1, 1).

    Each round solves the linear problem P − f·Q ≈ 0 divided by the Q of the round before, so that it converges on the
    error of P/Q. Later rounds also move weight to the worst nodes (Lawson's iteration).
    """
    xs = [place(s) for s in nodes()]
    ys = [function(x) for x in xs]
    weights = [weight(x) if weight else 1 / y for x, y in zip(xs, ys, strict=True)]
    divisors = [(1 + x) ** bottom for x in xs]
    emphasis = [mpf(1)] * NODES
    for step in range(10):
        scales = [w * mp.sqrt(e) / q for w, e, q in zip(weights, emphasis, divisors, strict=True)]
        target = [s * y for s, y in zip(scales, ys, strict=True)]
        columns = [[s * x**k for s, x in zip(scales, xs, strict=True)] for k in range(top + 1)]
        columns += [[-t * x**k for t, x in zip(target, xs, strict=True)] for k in range(1, bottom + 1)]
        *_, (solution, _) = least_squares(columns, target)
        p, q = solution[: top + 1], [mpf(1), *solution[top + 1 :]]
        divisors = [mp.polyval(q[::-1], x) for x in xs]
        errors = [
            abs(w * (mp.polyval(p[::-1], x) / d - y)) for w, x, d, y in zip(weights, xs, divisors, ys, strict=True)
        ]
        if step >= 3:
            emphasis = [e * error / max(errors) for e, error in zip(emphasis, errors, strict=True)]
    if min(p + q) <= 0:
        raise ValueError("the library relies on positive coefficients: no poles and no cancellation")
    return [Fit(p, max(errors)), Fit(q, None)]


def nodes() -> list[Real]:
    return [mp.cospi(mpf(2 * k + 1) / (2 * NODES)) for k in range(NODES)]


def least_squares(columns: list[list[Real]], target: list[Real]) -> Iterator[tuple[list[Real], list[Real]]]:
    """The solution and residuals with the first column, the first two, and so on, by Gram-Schmidt."""
    basis: list[tuple[list[Real], Real, list[Real]]] = []
    solution: list[Real] = []
    for column in columns:
        recipe = [mpf(0)] * len(basis) + [mpf(1)]
        for earlier, norm, its_recipe in basis:
            share = mp.fdot(column, earlier) / norm
            column = add_multiple(column, -share, earlier)
            recipe = add_multiple(recipe, -share, its_recipe)
        norm = mp.fdot(column, column)
        basis.append((column, norm, recipe))
        share = mp.fdot(target, column) / norm
        target = add_multiple(target, -share, column)
        solution = add_multiple(solution, share, recipe)
        yield solution, target


def add_multiple(vector: list[Real], factor: Real, other: list[Real]) -> list[Real]:
    return [a + factor * b for a, b in zip_longest(vector, other, fillvalue=0)]
