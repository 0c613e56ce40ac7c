"""Each kind of program, against NumPy."""

import pickle
import tracemalloc

import kinds
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support import assert_same_bits

X = np.array([[0.5, 1.0], [-1.0, 2.0], [0.25, 3.0]])
TARGET = np.array([1.0, 2.0, 3.0])
BOWL = {"x": X, "log_scale": 0.0, "target": TARGET}
RESIDUALS = X - np.outer(TARGET, [1, -1])


def test_rows_have_their_derivatives() -> None:
    out = kinds.bowl.order2(**BOWL)
    squares = (RESIDUALS**2).sum(1)
    assert_array_equal(out.value, squares)
    assert_array_equal(out.gradient, np.column_stack([2 * RESIDUALS, 4 - 2 * squares]))
    assert_array_equal(out.gradient(1), 2 * RESIDUALS[:, 1])
    assert_array_equal(out.hessian(2, 0), -4 * RESIDUALS[:, 0])
    assert_array_equal(out.hessian(0, 1), np.zeros(3))
    assert (0, 1) not in out.hessian.entries
    for i, j in np.ndindex(3, 3):
        assert_array_equal(out.dense_hessian()[:, i, j], out.hessian(i, j))
    assert out.placement.startswith("CPU") and not out.placement.is_gpu
    assert type(out.gradient * 2) is type(out.gradient[0]) is np.ndarray
    with pytest.raises(IndexError, match="hessian"):
        out.hessian(0, 3)


def test_one_row_gives_numbers() -> None:
    out = kinds.bowl.order2(x=[0.5, 1.0], log_scale=0, target=1)
    assert isinstance(out.value, float) and isinstance(out.hessian(0, 0), float)
    assert (out.value, out.hessian(0, 0), out.hessian(0, 1)) == (4.25, 2.0, 0.0)


def test_no_rows() -> None:
    out = kinds.bowl.order2(x=np.zeros((0, 2)), log_scale=0.0, target=[])
    assert out.dense_hessian().shape == (0, 3, 3)


def test_contractions_and_chosen_partials() -> None:
    hessians = kinds.bowl.order2(**BOWL).dense_hessian()
    u = np.array([1.0, -2.0, 0.5])
    assert_allclose(kinds.bowl.hessian_vector(**BOWL, u=u).dense_product(), hessians @ u, rtol=1e-15)
    chosen = kinds.bowl.partials(**BOWL)
    assert_array_equal(chosen.partial(2, 1), hessians[:, 1, 2])
    assert chosen.partial(0, 0) is None
    assert_array_equal(kinds.bowl.dense(**BOWL).partials[:, 0], kinds.bowl.order1(**BOWL).gradient(2))


@pytest.mark.parametrize(
    "x", [X.T.copy().T, np.repeat(X, 2, 1)[:, ::2], X[::-1].copy()[::-1], X.astype(">f8"), X.tolist()]
)
def test_any_layout_gives_the_same_bits(x: object) -> None:
    assert_same_bits(kinds.bowl.order2(**BOWL | {"x": x}).hessian, kinds.bowl.order2(**BOWL).hessian)


def test_a_packed_record_array_can_be_read() -> None:
    records = np.zeros(3, dtype=[("flag", "u1"), ("target", "f8")])
    records["target"] = TARGET
    assert_same_bits(
        kinds.bowl.order0(data=records, **BOWL | {"target": "target"}).value, kinds.bowl.order0(**BOWL).value
    )


def test_arrays_are_not_copied() -> None:
    x = np.ones((100_000, 4))[::-1, ::2]
    target = pd.Series(np.ones(100_000))
    tracemalloc.start()
    out = kinds.bowl.order0(x=x, log_scale=0.0, target=target)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < out.value.nbytes / 2 and not out.value.flags.owndata


def test_results_go_to_the_callers_arrays() -> None:
    matrix = np.zeros((3, 4))
    out = kinds.bowl.order1(**BOWL, out={"value": matrix[:, 0], "gradient": matrix[:, 1:]})
    expected = kinds.bowl.order1(**BOWL)
    assert_array_equal(matrix, np.column_stack([expected.value, expected.gradient]))
    kinds.bowl.order1(**BOWL | {"x": 0 * X}, out=out)
    assert_array_equal(matrix[:, 0], 2 * TARGET**2)


@pytest.mark.parametrize("table", [pd.DataFrame, pa.table, dict])
def test_strings_name_columns(table: type) -> None:
    data = table({"a": X[:, 0], "b": [1, 2, 3], "y": TARGET})
    assert_same_bits(
        kinds.bowl.order0(data, x=["a", "b"], log_scale=0, target="y").value, kinds.bowl.order0(**BOWL).value
    )


def test_a_data_frame_is_a_matrix() -> None:
    for frame in (pd.DataFrame(X), pd.DataFrame({"a": X[:, 0], "b": pd.array([1, 2, 3], dtype="Int64")})):
        assert_same_bits(kinds.bowl.order0(**BOWL | {"x": frame}).value, kinds.bowl.order0(**BOWL).value)


def test_the_arrays_choose_a_generic_type() -> None:
    for dtype in (np.float32, np.float64):
        out = kinds.polar.order1(radius=2, angle=np.array([0.0, 0.5], dtype))
        assert out.jacobian.dtype == dtype
        assert_allclose(out.jacobian(1, 1), 2 * np.cos([0.0, 0.5]), rtol=1e-6)
    assert kinds.polar.order0(radius=1, angle=0.1).value.dtype == np.float64


@pytest.mark.parametrize("dtype", ["int32", "uint8", "float16", "bfloat16"])
def test_masks_are_counted(dtype: str) -> None:
    import ml_dtypes  # noqa: F401

    a = np.array([1, 5, 2]).astype(dtype)
    assert_same_bits(kinds.less.order0(a=a, b=3).value, [True, False, True])
    assert (kinds.less.count(a=a, b=3), kinds.less.any(a=a, b=1), kinds.less.all(a=a, b=6)) == (2, False, True)


def test_blocks() -> None:
    block = {"left": [1, 2, 3], "right": [10, 20], "columns": [[0.5, 0.25]], "mix": [[1, 2], [3, 4]]}
    expected = np.outer([1, 2, 3], [10, 20]) + [2.5, 2.25]
    assert_array_equal(kinds.outer.order0(**block).value, expected)
    assert_array_equal(kinds.outer.order0_reduced(**block, reduce="max", per_column=True).value, expected.max(0))


def test_tables_and_slices() -> None:
    w = np.array([0.5, -1.0])
    out = kinds.squared_error.order1(w=w, bias=0.25, x=X, y=TARGET)
    assert_array_equal(out.gradient_w, 2 * X.T @ (X @ w + 0.25 - TARGET))


def test_records_come_out_and_go_in_as_ragged_slices() -> None:
    out = kinds.multiples.order1(step=[1, 2, 3], count=[2, 0, 1])
    assert (out.offsets.tolist(), out.found.tolist(), out.found_gradient(0).tolist()) == (
        [0, 2, 2, 3],
        [1, 2, 3],
        [1, 2, 1],
    )
    for offsets in (out.offsets, out.offsets.astype(np.int32)):
        assert kinds.visits.order0(eta=0, targets=out.found, targets_offsets=offsets).value.tolist() == [5, 0, 9]


def test_earlier_results_serve_as_outputs_whatever_their_size() -> None:
    earlier = kinds.multiples.order0(step=1, count=[3])
    assert kinds.multiples.order0(step=5, count=[1], out=earlier).found.tolist() == [5]
    totals = kinds.counts.order1_reduced(eta=[0, 0], count=0)
    again = kinds.counts.order1_reduced(eta=[0, 0, 0], count=0, out=totals)
    assert (again.value, totals.gradient.tolist()) == (3, [3])


def test_columns_choose_the_type_of_a_generic_program() -> None:
    frame = pd.DataFrame({"r": [1, 2]}, dtype=np.float32)
    for radius in ("r", ["r"], frame, pa.array(frame["r"]), pa.table(frame)):
        assert kinds.polar.order0(frame, radius=radius, angle=0).value.dtype == np.float32


def test_updates_in_place() -> None:
    matrix = np.array([[1.0, 0.5], [2.0, 0.5]])
    kinds.add_where.order0(total=matrix[:, 0], step=matrix[:, 1], active=[False, True])
    assert matrix[:, 0].tolist() == [1.0, 2.5]


def test_taylor_directions() -> None:
    cubes = {"x": [1, 2], "scale": [1, 10]}
    diagonal = kinds.cubes.hessian_diagonal(**cubes).diagonal
    assert diagonal.tolist() == [[6, 12], [60, 120]]
    assert_array_equal(kinds.cubes.taylor(**cubes, directions=X).c2, diagonal @ (X**2).T / 2)
    estimate = kinds.cubes.laplacian(**cubes, directions=kinds.rademacher(7, 16), diagonal=diagonal)
    assert (estimate.estimate.tolist(), estimate.samples.tolist()) == ([18, 180], [16, 16])


@pytest.mark.parametrize("link", ["Square", 4])
def test_enums_options_and_names_that_python_has_taken(link: object) -> None:
    given = {"link": link, "device_is_some": [True, False], "device": [10, np.nan], "out": 2**62, "device_": "off"}
    for name in ("lambda", "lambda_"):
        out = kinds.linked.order0(**given, **{name: 3})
        assert (out.value_0.tolist(), out.value_1.tolist()) == ([90, 9], [2**62 + 1] * 2)


def test_parts_join_to_the_bits_of_the_whole() -> None:
    x = np.random.default_rng(1).normal(size=(1000, 2))
    whole = kinds.bowl.order2_reduced(x=x, log_scale=0.1, target=1)
    assert_allclose(whole.value, kinds.bowl.order0(x=x, log_scale=0.1, target=1).value.sum(), rtol=1e-13)
    first, second, third = (
        pickle.loads(pickle.dumps(kinds.bowl.order2_part(x=x[start:end], log_scale=0.1, target=1, first_row=start)))
        for start, end in [(0, 7), (7, 600), (600, 1000)]
    )
    assert_same_bits(sum([third, first, second]).finish(1000).dense_hessian(), whole.dense_hessian())
    with pytest.raises(kinds.ArgumentError, match="7..600 are missing"):
        (first + third).finish(1000)


def test_everything_can_be_pickled() -> None:
    program, function, device = pickle.loads(
        pickle.dumps((kinds.bowl, kinds.bowl.order2, kinds.Device("off", threads=1)))
    )
    assert program is kinds.programs["bowl"] and device.threads == 1
    out = function(**BOWL, device=device)
    assert_same_bits(pickle.loads(pickle.dumps(out)).hessian(2, 2), out.hessian(2, 2))
