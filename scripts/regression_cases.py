"""Writes tests/data/{regression,large_counts}.json: the regression likelihoods with their gradients and Hessians.

The values are the textbook densities, by mpmath at 150 to 700 digits, and the derivatives are central differences of those.
"""

import json
import math
from collections.abc import Callable, Iterator
from itertools import combinations_with_replacement, product
from pathlib import Path
from typing import Any

import mpmath as mp

CASES = Path(__file__).resolve().parent.parent / "tests" / "data"
Function = Callable[..., Any]


def failure_time(density: Function, survival: Function) -> Function:
    def likelihood(eta: Any, log_scale: Any, log_time: Any, event: Any) -> Any:
        z = (log_time - eta) / mp.exp(log_scale)
        return density(z) / (mp.exp(log_scale) * mp.exp(log_time)) if event else survival(z)

    return likelihood


def binomial(probability: Function) -> Function:
    return lambda eta, k, n: mp.binomial(n, k) * probability(eta) ** k * probability(-eta) ** (n - k)


def logistic(x: Any) -> Any:
    return 1 / (1 + mp.exp(-x))


def negative_binomial(eta: Any, log_theta: Any, count: Any) -> Any:
    mean, theta = mp.exp(eta), mp.exp(log_theta)
    ways = mp.rf(theta, count) / mp.factorial(count)
    return ways * (theta / (theta + mean)) ** theta * (mean / (theta + mean)) ** count


# Each likelihood, and how many of its first arguments it is differentiated by.
LIKELIHOODS: dict[str, tuple[Function, int]] = {
    "weibull": (failure_time(lambda z: mp.exp(z - mp.exp(z)), lambda z: mp.exp(-mp.exp(z))), 2),
    "lognormal": (failure_time(mp.npdf, lambda z: mp.ncdf(-z)), 2),
    "loglogistic": (failure_time(lambda z: logistic(z) * logistic(-z), lambda z: logistic(-z)), 2),
    "logit": (binomial(logistic), 1),
    "probit": (binomial(mp.ncdf), 1),
    "poisson": (lambda eta, count: mp.exp(eta * count - mp.exp(eta)) / mp.factorial(count), 1),
    "negative_binomial": (negative_binomial, 2),
}


def rows() -> Iterator[tuple[str, tuple[float, ...]]]:
    times = [(0.3, 0.1, 1.2), (6.5, -0.4, 5.0), (2.0, 3.0, -4.0), (21.0, -0.25, 1.0), (-30.0, 0.0, 9.0)]
    for name, time, event in product(["weibull", "lognormal", "loglogistic"], times, [0, 1]):
        yield name, (*time, event)
    for name, event in product(["lognormal", "loglogistic"], [0, 1]):
        yield name, (-3.0, -8.0, 2.0, event)
    for name, eta, outcome in product(["logit", "probit"], [-300, -30, 0.4, 8], [(0, 1), (1, 1), (7, 20)]):
        yield name, (eta, *outcome)
    for eta, count in product([-300, -2, 1.1, 7, 300], [0, 3, 1000]):
        yield "poisson", (eta, count)
    # Both sides of each change of formula: at θ = 16 and at θ = μ.
    log_thetas = [-400, -5, 0.25, 2.77, 2.78, 3.5, 5, 6.9, 7.1, 12, math.log(1e15), 100, 400]
    for (eta, count), log_theta in product([(math.log(3), 2), (1.5, 0), (-4, 1), (0.5, 40), (7, 1000)], log_thetas):
        yield "negative_binomial", (eta, log_theta, count)
    for row in product([-300, 300], [0.25, 5], [0, 3]):
        yield "negative_binomial", row


def large_rows() -> Iterator[tuple[str, tuple[float, ...]]]:
    """Counts up to 1e15, a standard deviation or so from their mean, and far from it."""
    for count, sigmas in product([1024, 10**6, 10**15], [-1.5, None]):
        shift = 1.0 if sigmas is None else sigmas / math.sqrt(count)
        eta = math.log(count) + shift
        yield "poisson", (eta, count)
        yield "logit", (shift - math.log(3), count, 4 * count)
        yield "logit", (shift - math.log(count), 3, 3 * count)
        yield "probit", (shift, count, 2 * count)
        for log_theta in [0.5, 6.5, 7.5, eta - 1, eta + 1, 60]:
            yield "negative_binomial", (eta, log_theta, count)


def derivative(likelihood: Function, row: tuple[float, ...], variables: tuple[int, ...]) -> float:
    step, total = mp.mpf(10) ** -30, mp.mpf(0)
    for signs in product((1, -1), repeat=len(variables)):
        moved = [mp.mpf(value) for value in row]
        for sign, variable in zip(signs, variables, strict=True):
            moved[variable] += sign * step
        total -= mp.fprod(signs) * mp.log(likelihood(*moved))
    return float(total / (2 * step) ** len(variables))


def main() -> None:
    write("regression.json", rows(), 700)
    write("large_counts.json", large_rows(), 150)


def write(file: str, cases: Iterator[tuple[str, tuple[float, ...]]], digits: int) -> None:
    mp.mp.dps = digits
    lines = []
    for name, row in cases:
        likelihood, count = LIKELIHOODS[name]
        partials = [by for order in range(3) for by in combinations_with_replacement(range(count), order)]
        results = [derivative(likelihood, row, by) for by in partials]
        lines.append(json.dumps({"program": name, "inputs": row, "results": results}))
    (CASES / file).write_text("[\n" + ",\n".join(lines) + "\n]\n")


if __name__ == "__main__":
    main()
