"""The package `rowjet`, against Rust's bits and against R and SciPy."""

import json
import os
import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pytest
import rowjet
import scipy.sparse
import support
from numpy.testing import assert_allclose
from support import assert_same_bits, from_rust

COLUMNS = ["q0", "q1", "qd", "slope", "weight", "event", "z", "cov"]
REFERENCE_DATA = Path(os.environ.get("ROWJET_REFERENCE_DATA", "no such folder"))
needs_data = pytest.mark.skipif(not REFERENCE_DATA.is_dir(), reason="needs the data in ROWJET_REFERENCE_DATA")


def assert_rows_have_rusts_bits(rows: Any) -> None:
    out = rowjet.marginal_slope.order2(**{name: rows[name] for name in COLUMNS}, scale=0.7)
    numbers = np.concatenate([out.value, out.gradient.ravel(), out.hessian.ravel()])
    assert_same_bits(numbers, from_rust("rows", [rows[name] for name in COLUMNS]))


def fit_with_rusts_bits(data: Any, covariates: list[str]) -> Any:
    eta = rowjet.linear([1, *covariates])
    log_scale = rowjet.free(1 + len(covariates))
    solution = rowjet.weibull.model(data, eta=eta, log_scale=log_scale, log_time="log_time", event="event").fit()
    columns = [data["log_time"], data["event"], np.ones(len(data["event"])), *(data[name] for name in covariates)]
    assert_same_bits(
        [*solution.coefficients, *solution.covariance.flat, solution.log_likelihood], from_rust("fit", columns)
    )
    return solution


def test_simulated_rows_and_fit() -> None:
    rows = dict(zip(COLUMNS, np.random.default_rng(1).uniform(0.1, 1, (8, 100)), strict=True))
    assert_rows_have_rusts_bits(rows | {"q0": -rows["q0"], "event": rows["event"] < 0.5})
    solution = fit_with_rusts_bits(support.lifetimes(3000), ["age", "treated"])
    assert (abs(solution.coefficients - [1, 0.5, -0.25, -0.5]) < 4 * solution.standard_errors).all()


@needs_data
def test_rotterdam_rows() -> None:
    assert_rows_have_rusts_bits(pd.read_csv(REFERENCE_DATA / "rotterdam_rows.csv"))


@needs_data
def test_lung_fit() -> None:
    fits = json.loads((REFERENCE_DATA / "fits.json").read_text())["fits"]
    survreg = next(fit for fit in fits if (fit["data"], fit["dist"]) == ("lung.csv", "weibull"))
    lung = pd.read_csv(REFERENCE_DATA / "lung.csv").dropna(subset=survreg["covariates"])
    solution = fit_with_rusts_bits(
        lung.assign(log_time=np.log(lung.time), event=lung.status == 2), survreg["covariates"]
    )
    assert_allclose(solution.coefficients, [*survreg["coefficients"], survreg["log_scale"]], rtol=1e-6)
    assert_allclose(solution.standard_errors, [*survreg["se_coefficients"], survreg["se_log_scale"]], rtol=1e-6)


def test_programs_with_the_names_of_keywords() -> None:
    assert rowjet.not_ is getattr(rowjet, "not") is rowjet.programs["not"]
    assert rowjet.and_.count(a=[True, True], b=[True, False]) == 1
    assert rowjet.lt.order0(a=[2**53], b=2**53 + 1).value.all()


def test_the_readmes_call_runs() -> None:
    readme = (Path(__file__).parents[2] / "README.md").read_text()
    names: dict[str, Any] = {}
    exec(re.findall(r"```python\n(.*?)```", readme, re.DOTALL)[0], names)  # noqa: S102
    assert_allclose(names["out"].value[1], np.exp((0.9 - 0.5) * np.exp(-0.1)))


MATRIX = scipy.sparse.diags_array([-1.0, 3.0, -1.0], offsets=[-1, 0, 1], shape=(50, 50))
B = np.sin(np.outer(np.arange(1, 51), [1, 2]))


@pytest.mark.parametrize("operator", [MATRIX, MATRIX.toarray(), rowjet.cg.Matrix(MATRIX), lambda block: MATRIX @ block])
def test_conjugate_gradients(operator: Any) -> None:
    solution = rowjet.cg.solve(operator, B, tolerance=1e-13, jacobi=True, diagonal=MATRIX.diagonal(), traces=True)
    assert solution.converged and len(solution.columns[0].alpha) == solution.columns[0].iterations
    assert_allclose(solution.x, np.linalg.solve(MATRIX.toarray(), B), atol=1e-12)
    assert rowjet.cg.solve(operator, B[:, 0], max_iterations=1).columns[0].stop == "iteration_limit"


def test_bad_input_to_conjugate_gradients() -> None:
    for words, operator, b in [("square", B, B), ("shape", MATRIX, B[1:]), ("`operator`", lambda block: block[1:], B)]:
        with pytest.raises(rowjet.ArgumentError, match=words):
            rowjet.cg.solve(operator, b)
    with pytest.raises(ZeroDivisionError):
        rowjet.cg.solve(lambda block: 1 / 0, B)
