"""Each fault is an exception that names the argument, and nothing is narrowed."""

import pickle
from typing import Any

import kinds
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

BOWL = {"x": np.zeros((3, 2)), "log_scale": 0.0, "target": np.ones(3)}


@pytest.mark.parametrize(
    ("argument", "value", "words"),
    [
        ("target", np.ones(3, np.float32), "holds float32, but must hold float64"),
        ("target", np.ones(3, np.longdouble), "must hold float64"),
        ("target", np.ones(3, complex), "holds complex128"),
        ("target", np.arange(3).astype("datetime64[D]"), "holds datetime64"),
        ("target", np.array(["1", "2", "3"]), "must hold float64"),
        ("target", [object()] * 3, "has an item that is of type object"),
        ("target", {1.0}, "is of type set"),
        ("target", [[1.0], [1.0, 2.0]], "not an array of numbers"),
        ("target", 2**53 + 1, "cannot hold"),
        ("target", 10**400, "more than 64 bits"),
        ("target", np.array([2**63 - 1]), "cannot hold"),
        ("target", [0.5, 1, 2**53 + 1], "cannot hold"),
        ("target", None, "null value in row 0"),
        ("target", [1.0, None, 2.0], "null value in row 1"),
        ("target", pd.Series([1.0, 2.0, None]), "null value in row 2"),
        ("target", pd.Series([1, None, 2], dtype="Int64"), "null value in row 1"),
        ("target", pa.array([1.0, None, 2.0]), "null value in row 1"),
        ("target", pa.chunked_array([[1.0, 2.0], [None]]), "null value in row 2"),
        ("target", np.ma.masked_equal([1.0, 2.0, 3.0], 2), "null value in row 1"),
        ("target", [1.0, np.ma.masked, 2.0], "null value in row 1"),
        ("x", [[0.0, 0.0], np.ma.masked_equal([1.0, 2.0], 2), [0.0, 0.0]], "null value in row 1"),
        ("x", [[0.0, 0.0], [0.0, 0.0], pd.Series([1.0, None])], "null value in row 2"),
        ("x", pa.array([[0.0, 0.0], [1.0, None], [0.0, 0.0]], pa.list_(pa.float64(), 2)), "null value in row 1"),
        ("target", "y", "pass a data frame"),
        ("target", np.ones(4), "do not broadcast"),
        ("x", np.zeros((3, 3)), "must end in"),
        ("x", pd.DataFrame({"a": [1.0], "b": [None]}), "column 'b'.*null value"),
        ("log_scale", np.zeros(3), "uniform"),
        ("scale", 1.0, "is not an argument"),
    ],
)
def test_an_argument(argument: str, value: Any, words: str) -> None:
    with pytest.raises(kinds.ArgumentError, match=words) as caught:
        kinds.bowl.order0(**BOWL | {argument: value})
    assert caught.value.argument == argument and f"`{argument}`" in str(caught.value)


def read_only(array: Any) -> Any:
    array.flags.writeable = False
    return array


@pytest.mark.parametrize(
    ("value", "words"),
    [
        (read_only(np.zeros(3)), "read-only"),
        (np.zeros(3, np.float32), "holds float32"),
        (np.zeros(3, ">f8"), "cannot be converted"),
        (np.zeros(4), "has shape"),
        ([0.0] * 3, "must be an array"),
        (np.zeros(25, np.uint8)[1:].view(float), "not aligned"),
        (np.lib.stride_tricks.as_strided(np.zeros(1), [3], [0]), "share memory"),
        (BOWL["target"], "may share memory with `target`"),
    ],
)
def test_an_output(value: Any, words: str) -> None:
    with pytest.raises(kinds.ArgumentError, match=words) as caught:
        kinds.bowl.order0(**BOWL, out={"value": value})
    assert caught.value.argument == "value"


@pytest.mark.parametrize(
    ("argument", "call"),
    [
        ("target", lambda: kinds.bowl.order0(x=[0, 0], log_scale=0)),
        ("target", lambda: kinds.bowl.order0(pd.DataFrame({"a": [1]}), **BOWL | {"target": "b"})),
        ("total", lambda: kinds.add_where.order0(total=read_only(np.zeros(2)), step=1, active=True)),
        ("active", lambda: kinds.add_where.order0(total=np.zeros(2), step=1, active=[0, 2])),
        ("count", lambda: kinds.multiples.order0(step=1, count=[-1])),
        ("count", lambda: kinds.multiples.order0(step=1, count=np.array([2**32]))),
        ("count", lambda: kinds.multiples.order0(step=1, count=[1.5])),
        ("angle", lambda: kinds.polar.order0(radius=np.ones(2, np.float32), angle=0.1)),
        ("angle", lambda: kinds.polar.order0(radius=np.ones(2, np.float32), angle=np.ones(2))),
        ("link", lambda: kinds.linked.order0(link="Cube", lambda_=1, device_is_some=True, device=1, out=1)),
        ("reduce", lambda: kinds.bowl.order0_reduced(**BOWL, reduce="mean")),
        ("first_row", lambda: kinds.bowl.order0_part(**BOWL, first_row=-1)),
        ("values", lambda: kinds.bowl.order0(**BOWL, out={"values": np.zeros(3)})),
        ("first_row", lambda: kinds.bowl.order0_part(**BOWL, first_row=np.array(0.7))),
        ("target", lambda: kinds.bowl.order0({"a": "a"}, **BOWL | {"target": "a"})),
        ("x", lambda: kinds.bowl.order0(pd.DataFrame([[1.0, 2.0]], columns=["a", "a"]), **BOWL | {"x": "a"})),
        ("total", lambda: kinds.add_where.order0(total=np.ma.masked_equal([1.0, 2.0], 2), step=1, active=True)),
        ("gpu", lambda: kinds.Device(gpu=None)),
        ("cache_dir", lambda: kinds.Device(cache_dir=3)),
        ("device", lambda: kinds.bowl.order0(**BOWL, device=0)),
        ("policy", lambda: kinds.bowl.order0(**BOWL, device="cuda")),
        ("threads", lambda: kinds.Device(threads=0)),
    ],
)
def test_a_call(argument: str, call: Any) -> None:
    with pytest.raises(kinds.ArgumentError, match=argument) as caught:
        call()
    assert caught.value.argument == argument


def test_an_array_on_another_kind_of_device() -> None:
    class OnOpenCl:
        def __dlpack__(self, **_: Any) -> None:
            raise AssertionError("it is refused before it is taken")

        def __dlpack_device__(self) -> tuple[int, int]:
            return 4, 0

    with pytest.raises(kinds.ArgumentError, match="`target` is on a device that is neither"):
        kinds.bowl.order0(**BOWL | {"target": OnOpenCl()})


def test_exceptions_have_their_fields() -> None:
    with pytest.raises(kinds.RefusedError) as caught:
        kinds.bowl.order1(**BOWL | {"target": [0.0, np.inf, np.nan]})
    refusal = pickle.loads(pickle.dumps(caught.value))
    assert (refusal.kernel, refusal.row, refusal.message) == ("bowl::order1", 1, "the target must be finite")
    assert str(refusal) == "bowl::order1: row 1 was refused: the target must be finite"

    with pytest.raises(ValueError) as shapes:
        kinds.bowl.order0(**BOWL | {"target": [1.0, 2.0]})
    assert vars(shapes.value).items() >= {"kind": "Broadcast", "first": "x", "second_shape": [2]}.items()

    with pytest.raises(kinds.DeviceError) as device:
        kinds.Device("required", gpu=99)
    assert device.value.kind == "NoGpu"


def test_a_result_too_large_for_memory() -> None:
    with pytest.raises(MemoryError):
        kinds.spin.order0(x=np.broadcast_to(1.0, 2**46), steps=0)
