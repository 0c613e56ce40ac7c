"""The ridge of examples/models/benches/models.rs, fitted by glum: `python3 benches/peers/ridge_glum.py`.

Its Newton solvers form a dense Hessian by default, which here would take 80 GB, so the peer is its L-BFGS. The last figure
says how near to the minimum that gets; rowjet stops within 1e-6 standard errors.
"""

import time

import numpy as np
import tabmat
from figures import report
from glum import GeneralizedLinearRegressor

ROWS = 1_000_000
COLUMNS = 16
LEVELS = 100_000
LEVEL_SPREAD = 0.5


def main() -> None:
    random = np.random.default_rng(1)
    x = random.uniform(-2, 2, (ROWS, COLUMNS))
    levels = random.integers(LEVELS, size=ROWS)
    truth = np.linspace(-0.3, 0.3, COLUMNS)
    y = random.poisson(np.exp(x @ truth + random.normal(0, LEVEL_SPREAD, LEVELS)[levels])).astype(float)
    factor = tabmat.CategoricalMatrix(levels, categories=np.arange(LEVELS))
    design = tabmat.SplitMatrix([tabmat.DenseMatrix(x), factor])
    ridge = np.concatenate([np.zeros(COLUMNS), np.full(LEVELS, LEVEL_SPREAD**-2)])
    model = GeneralizedLinearRegressor(
        family="poisson", alpha=1 / ROWS, l1_ratio=0, P2=ridge, solver="lbfgs", max_iter=5000, gradient_tol=1e-8
    )

    start = time.perf_counter()
    start_of_processor = time.process_time()
    model.fit(design, y)
    seconds = time.perf_counter() - start
    processor_seconds = time.process_time() - start_of_processor

    # A lower bound on the distance to the minimum in standard errors, from the levels alone.
    mean = model.predict(design)
    slopes = np.bincount(levels, mean - y, LEVELS) + ridge[COLUMNS:] * model.coef_[COLUMNS:]
    distance = np.sqrt(np.sum(slopes**2 / (np.bincount(levels, mean, LEVELS) + ridge[COLUMNS:])))
    assert np.allclose(model.coef_[:COLUMNS], truth, atol=0.005)
    name = "Poisson ridge, 1e6 rows, glum"
    report(name, seconds, "s")
    report(f"{name}, processor time", processor_seconds, "s")
    report(f"{name}, iterations", model.n_iter_, "iterations")
    report(f"{name}, distance from the minimum", 1e6 * distance, "millionths of a standard error")


if __name__ == "__main__":
    main()
