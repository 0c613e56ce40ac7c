"""Partial derivatives by central differences in high precision, so that no formula is shared with the library."""

import itertools
import math
from functools import cache

from mpmath import mp, mpf

from mathlib.fit import Real
from mathlib.functions import Function

STEP_BITS = 110
# Twice the weights of the differences of order 0 to 4, by offset.
STENCILS = [
    {0: 2},
    {-1: -1, 1: 1},
    {-1: 2, 0: -4, 1: 2},
    {-2: -1, -1: 2, 1: -2, 2: 1},
    {-2: 2, -1: -8, 0: 12, 1: -8, 2: 2},
]


def confirmed_partials(function: Function, point: list[Real], bottom: int) -> list[Real]:
    """The same as `partials`, but zero where all that is left is the truncation error, which moves with the step."""
    pairs = zip(partials(function, point, bottom), partials(function, point, bottom, STEP_BITS - 2), strict=True)
    # A huge result moves with the step too, where the function grows faster than any step resolves (erfcx at −1e200).
    return [mpf(0) if abs(fine) < min(1, abs(fine - coarse)) else fine for fine, coarse in pairs]


def partials(function: Function, point: list[Real], bottom: int, step_bits: int = STEP_BITS) -> list[Real]:
    """Those of order 1 to 4, in the order x, y, xx, xy, yy, ... Each is right to 70 bits or well below 2^bottom."""
    orders = [[n] if function.variables == 1 else [n - k, k] for n in range(1, 5) for k in range(n + 1)]
    orders = [order for order, _ in itertools.groupby(orders)]
    bits = 4 * STEP_BITS + 200
    while True:
        with mp.workprec(bits + max(0, *(int(mp.mag(x)) for x in point if x), 0)):
            results = attempt(function, point, orders, step_bits)
        wanted = [max(mp.ldexp(abs(d), -70), mp.ldexp(1, bottom - 10)) for d, _ in results]
        if all(mp.ldexp(size, 20 - bits) <= limit for (_, size), limit in zip(results, wanted, strict=True)):
            return [d if abs(d) > mp.ldexp(size, 20 - bits) else mpf(0) for d, size in results]
        if bits > 30000:
            raise ArithmeticError(f"the differences do not settle at {point}")
        bits *= 2


def attempt(function: Function, point: list[Real], orders: list[list[int]], step_bits: int) -> list[tuple[Real, Real]]:
    """Each difference quotient, and the size of the terms that cancelled in it."""
    smallest = min([1, *(abs(x) for x in point if x)])
    steps = [mp.ldexp(1, min(0, int(mp.mag(x or smallest))) - step_bits) for x in point[: function.variables]]

    @cache
    def value(offsets: tuple[int, ...]) -> Real:
        moved = [x + offset * step for x, offset, step in zip(point, offsets, steps, strict=False)]
        return function.value(*moved, *map(mpf, point[function.variables :]))

    results = []
    for order in orders:
        divisor = mp.fprod(2 * step**n for step, n in zip(steps, order, strict=True))
        terms = [
            math.prod(STENCILS[n][offset] for n, offset in zip(order, offsets, strict=True)) * value(offsets)
            for offsets in itertools.product(*(STENCILS[n] for n in order))
        ]
        results.append((mp.fsum(terms) / divisor, mp.fsum(terms, absolute=True) / divisor))
    return results
