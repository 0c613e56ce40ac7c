"""Models and fits, against least squares and dense designs."""

import pickle
from typing import Any

import kinds
import mortality
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from kinds import free, indexed, linear
from numpy.testing import assert_allclose, assert_array_equal
from support import assert_same_bits

RANDOM = np.random.default_rng(1)
ROWS = 200
X = RANDOM.normal(size=(ROWS, 3))
LEVELS = RANDOM.integers(0, 4, ROWS)
Y = X @ [1.0, -2.0, 0.5] + LEVELS + RANDOM.normal(size=ROWS)
DESIGN = np.column_stack([X, np.eye(4)[LEVELS]])


def least_squares(eta: Any, data: Any = None) -> Any:
    """The sum of squares of `eta - Y`."""
    return kinds.bowl.model(data, x=[eta, -Y], log_scale=0, target=Y)


def fitted() -> Any:
    return least_squares(linear(X)).fit()


def test_passes() -> None:
    model = least_squares(linear(X).offset(LEVELS))
    at = np.array([0.1, 0.2, 0.3])
    residuals = X @ at + LEVELS - Y
    sums = model.order2(at)
    assert (model.rows, model.coefficients, model.order) == (ROWS, 3, 2)
    assert_allclose(sums.value, residuals @ residuals)
    assert_allclose(sums.gradient, 2 * X.T @ residuals)
    assert_allclose(sums.hessian, 2 * X.T @ X)
    assert_allclose(model.hessian_vector(at, [1, 0, 0]).product, sums.hessian[0])
    assert model.order0(at).value == model.order1(at).value == sums.value


@pytest.mark.parametrize(
    "eta",
    [
        linear(scipy.sparse.csr_array(DESIGN)),
        linear(scipy.sparse.coo_matrix(DESIGN)),
        linear(X) + indexed(LEVELS, 4, 3),
    ],
)
def test_sparse_and_indexed_terms(eta: Any) -> None:
    model = least_squares(eta)
    at = np.linspace(0, 1, 7)
    assert_allclose(model.order2(at).hessian, 2 * DESIGN.T @ DESIGN, atol=1e-12)
    assert_array_equal(model.order2_sparse(at).hessian.toarray(), model.order2(at).hessian)
    assert_allclose(model.scores(at).toarray(), 2 * DESIGN * (DESIGN @ at - Y)[:, None])


def test_groups_of_observations() -> None:
    offsets = np.arange(0, ROWS + 1, 10)
    model = kinds.pooled.model(eta=linear(X), eta_offsets=offsets, total=Y[:20])
    assert model.rows == 20
    assert_allclose(model.fit().coefficients, np.linalg.lstsq(X.reshape(20, 10, 3).sum(1), Y[:20])[0])


def test_the_hessians_derivative() -> None:
    model = kinds.counts.model(eta=linear(X), count=LEVELS)
    at, u = np.array([[0.1, 0.2, 0.3], [1, -1, 2]])
    expected = X.T * (np.exp(X @ at) * (X @ u)) @ X
    assert_allclose(model.hessian_derivative(at, u), expected)
    assert_allclose(model.hessian_derivative_sparse(at, u).toarray(), expected)


def test_data_may_be_ragged() -> None:
    model = kinds.visits.model(eta=free(0), targets=Y, targets_offsets=[0, 50, 50, ROWS])
    assert_allclose(model.fit().coefficients, [Y.mean()])


@pytest.mark.parametrize("method", ["dense", "sparse", "products", "gradients"])
def test_each_method_with_each_kind_of_penalty(method: Any) -> None:
    penalties = [
        kinds.ridge(range(3, 7), 2.0),
        kinds.penalty([1, 2]),
        kinds.penalty(np.ones((2, 2)), first=1),
        kinds.penalty(scipy.sparse.eye_array(7), weight=0.5),
    ]
    matrix = np.diag([1.5, 2.5, 0.5, 2.5, 2.5, 2.5, 2.5])
    matrix[1:3, 1:3] += 1
    hessian = 2 * DESIGN.T @ DESIGN + matrix
    solution = least_squares(linear(X) + indexed(LEVELS, 4, 3)).fit(penalty=penalties, method=method)
    assert solution.converged and solution.method == method
    assert_allclose(solution.coefficients, np.linalg.solve(hessian, 2 * DESIGN.T @ Y), atol=1e-5)
    if method in ("dense", "sparse"):
        assert_allclose(solution.standard_errors, np.sqrt(np.diag(np.linalg.inv(hessian))))
        assert_allclose(scipy.sparse.csr_array(solution.hessian).toarray(), hessian, atol=1e-12)
        assert_allclose(solution.covariance_times(hessian[0]), np.eye(7)[0], atol=1e-12)


def test_robust_errors() -> None:
    solution = least_squares(linear(X)).fit()
    scores = X * (X @ solution.coefficients - Y)[:, None]
    bread = np.linalg.inv(X.T @ X)
    assert_allclose(solution.robust_covariance(), bread @ scores.T @ scores @ bread)
    clustered = np.eye(4)[LEVELS].T @ scores @ bread
    assert_allclose(solution.robust_standard_errors(clusters=LEVELS), np.linalg.norm(clustered, axis=0))
    for labels in (
        LEVELS * 10**12 - 1,
        np.array(list("abcd"))[LEVELS],
        pd.Series(LEVELS).astype(str).astype("category"),
    ):
        assert_same_bits(solution.robust_covariance(labels), solution.robust_covariance(LEVELS))


def test_columns_name_the_coefficients() -> None:
    frame = pd.DataFrame({"dose": X[:, 0], "site": pd.Categorical.from_codes(LEVELS, list("abcd"))})
    solution = least_squares(linear([1, "dose"]) + indexed("site", first=2), frame).fit()
    assert solution.names == ["intercept", "dose", "a", "b", "c", "d"]
    assert (solution.stop, solution.stop_fields["coefficients"]) == ("collinear", [0, 2, 3, 4, 5])
    assert "intercept" in solution.explanation and solution.standard_errors is None


def test_progress(capsys: pytest.CaptureFixture[str]) -> None:
    model = least_squares(linear(X))
    points: list[Any] = []
    solution = model.fit(progress=points.append)
    assert [point.iterations for point in points] == list(range(solution.iterations + 1))
    assert model.fit(progress=lambda point: True).stop == "cancelled"
    model.fit(progress=True)
    assert capsys.readouterr().err.startswith("step   0: log-likelihood -")
    with pytest.raises(ZeroDivisionError):
        model.fit(progress=lambda point: 1 / 0)


def test_a_model_keeps_its_arrays_alive() -> None:
    model = least_squares(linear(X.copy()))
    before = model.order1([1, 2, 3]).gradient
    _overwritten = [np.full_like(X, np.nan) for _ in range(10)]
    assert_same_bits(model.order1([1, 2, 3]).gradient, before)


def test_the_example_crate_recovers_its_parameters() -> None:
    time = np.log1p(0.3 * RANDOM.exponential(size=5000) / np.exp(-2)) / 0.3
    model = mortality.gompertz.model(
        eta=mortality.free(0), growth=mortality.free(1), time=time.clip(0, 6), died=time < 6
    )
    solution = pickle.loads(pickle.dumps(model.fit()))
    assert solution.names == ["eta", "growth"] and "growth" in str(solution)
    assert (abs(solution.coefficients - [-2, 0.3]) < 4 * solution.standard_errors).all()


@pytest.mark.parametrize(
    ("words", "call"),
    [
        (r"`x\[0\]`.*column 'age'", lambda: least_squares(linear([1, "age"]), pd.DataFrame({"dose": Y}))),
        (r"`x\[0\]`.*null", lambda: least_squares(indexed(pd.Categorical(["a", None])))),
        (r"`x\[0\]`.*`count`", lambda: least_squares(indexed(LEVELS))),
        (r"`x\[0\]`", lambda: least_squares(indexed(LEVELS, 3))),
        (r"`x\[0\]`", lambda: least_squares(linear(Y))),
        (r"`x\[0\]`", lambda: least_squares(linear(X[1:]))),
        ("`x`.*list of 2", lambda: kinds.bowl.model(x=free(0), log_scale=0, target=1)),
        ("`target`", lambda: kinds.bowl.model(x=[0, 0], log_scale=0, target=free(0))),
        ("`index`", lambda: free(-1)),
        ("`coefficients`", lambda: least_squares(linear(X)).order0([1, 2])),
        ("`guess`", lambda: least_squares(linear(X)).fit(guess=[1])),
        ("`method`", lambda: least_squares(linear(X)).fit(method="newton")),
        ("`penalty`", lambda: least_squares(linear(X)).fit(penalty=1.0)),
        ("`names`", lambda: least_squares(linear(X)).fit(names="abc")),
        ("`tolerance`", lambda: least_squares(linear(X)).fit(tolerance="small")),
        ("`weight`", lambda: kinds.ridge(range(2), "1")),
        (
            "`clusters`.*null value in row 3",
            lambda: fitted().robust_covariance(np.where(np.arange(ROWS) == 3, np.nan, 1)),
        ),
        ("Binding of the package `mortality`", lambda: least_squares(mortality.linear(X))),
        ("Device of the package `mortality`", lambda: least_squares(linear(X)).fit(device=mortality.Device())),
        ("cannot be a model", lambda: kinds.spin.model(x=1, steps=1)),
    ],
)
def test_bad_input(words: str, call: Any) -> None:
    with pytest.raises(kinds.ArgumentError, match=words):
        call()


def test_a_row_that_is_not_finite_is_named() -> None:
    with pytest.raises(kinds.FitError) as caught:
        least_squares(linear(np.where(np.arange(ROWS)[:, None] == 17, np.inf, X))).fit()
    assert caught.value.row == 17
