"""Fits three survival models to the lung data with scipy.stats, and prints what tests/features/special/lung.rs expects.

It needs SciPy, and the folder that ROWJET_REFERENCE_DATA names. The derivatives are differences.
"""

import os
from collections.abc import Callable
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, stats

Vector: TypeAlias = NDArray[np.float64]

# A death is taken to be found at the next of visits this many days apart.
VISIT_DAYS = 90
STEP = 2e-3


def differences(function: Callable[[Vector], Vector], point: Vector) -> Vector:
    """Central differences of fourth order, by each coordinate."""
    moves = STEP * np.eye(len(point))
    near = np.array([function(point + move) - function(point - move) for move in moves])
    far = np.array([function(point + 2 * move) - function(point - 2 * move) for move in moves])
    slopes: Vector = (8 * near - far) / (12 * STEP)
    return slopes


def fit(name: str, loss: Callable[[Vector], Vector], guess: list[float]) -> None:
    def gradient(point: Vector) -> Vector:
        return differences(loss, point)

    point = optimize.minimize(loss, guess, jac=gradient, method="BFGS").x
    for _ in range(3):
        covariance = np.linalg.inv(differences(gradient, point))
        point -= covariance @ gradient(point)
    print(name, f"{-loss(point):.10f}", point.round(8).tolist(), np.sqrt(covariance.diagonal()).round(8).tolist())


def main() -> None:
    table = np.genfromtxt(Path(os.environ["ROWJET_REFERENCE_DATA"]) / "lung.csv", delimiter=",", skip_header=1)
    time, status, age, sex = table[:, 1:5].T
    event = status == 2
    design = np.column_stack([np.ones_like(age), (age - 60) / 10, sex - 1])

    def censored(distribution: stats.rv_continuous) -> Vector:
        loss: Vector = -np.where(event, distribution.logpdf(time), distribution.logsf(time)).sum()
        return loss

    def gamma(point: Vector) -> stats.rv_continuous:
        return stats.gamma(np.exp(point[3]), scale=np.exp(design @ point[:3]))

    def generalised(point: Vector) -> stats.rv_continuous:
        return stats.gengamma(np.exp(point[3]), np.exp(point[4]), scale=np.exp(design @ point[:3]))

    after = np.where(event, np.floor(time / VISIT_DAYS) * VISIT_DAYS, time)
    before = np.where(event, after + VISIT_DAYS, np.inf)
    fit("gamma", lambda point: censored(gamma(point)), [6, 0, 0, 0])
    fit("generalised_gamma", lambda point: censored(generalised(point)), [6, 0, 0, 0, 0])
    fit(
        "interval_censored", lambda point: -np.log(gamma(point).sf(after) - gamma(point).sf(before)).sum(), [6, 0, 0, 0]
    )


if __name__ == "__main__":
    main()
