"""PyTorch, CuPy and JAX. Each test runs on the host, and again on a GPU."""

import json
from typing import Any

import kinds
import numpy as np
import pytest
from support import assert_same_bits

on_each_device = pytest.mark.parametrize(
    "device", [pytest.param("cpu", marks=pytest.mark.frameworks), pytest.param("cuda", marks=pytest.mark.gpu)]
)

RANDOM = np.random.default_rng(1)
X = RANDOM.normal(size=(1000, 2))
TARGET = RANDOM.normal(size=1000)


def assert_like_numpy(put: Any, get: Any, is_gpu: bool) -> None:
    """Calls of each kind give arrays of the library that `put` makes, with NumPy's bits."""
    host = {"x": X, "log_scale": 0.25, "target": TARGET}
    given = {"x": put(X), "log_scale": put(np.array(0.25)), "target": put(TARGET)}

    def check(found: Any, expected: Any) -> None:
        assert isinstance(found, type(given["x"])) and found.device == given["x"].device
        assert_same_bits(get(found), expected)

    for method in (kinds.bowl.order2, kinds.bowl.order2_reduced):
        out, expected = method(**given), method(**host, device="off")
        assert out.placement.is_gpu == is_gpu
        check(out.value, expected.value)
        check(out.gradient * 1, expected.gradient)
        check(out.hessian(2, 0), expected.hessian(0, 2))
        check(out.hessian(0, 1), expected.hessian(0, 1))
        check(out.dense_hessian(), expected.dense_hessian())
    check(kinds.multiples.order0(step=put(TARGET), count=2).found, np.outer(TARGET, [1, 2]).ravel())
    check(kinds.less.order0(a=put(X.astype(np.float16)), b=0).value, X.astype(np.float16) < 0)
    gradient = kinds.squared_error.order1(w=[1, 2], bias=0, x=X, y=TARGET).gradient_w
    check(kinds.squared_error.order1(w=[1, 2], bias=0, x=given["x"], y=given["target"]).gradient_w, gradient)
    diagonal = kinds.cubes.hessian_diagonal(x=TARGET[:5], scale=1).diagonal
    check(kinds.cubes.hessian_diagonal(x=put(TARGET[:5]), scale=1).diagonal, diagonal)

    fits = [
        kinds.bowl.model(x=[kinds.linear(it["x"]), 0], log_scale=0, target=it["target"]).fit() for it in (given, host)
    ]
    assert fits[0].placement.is_gpu == is_gpu
    assert_same_bits(fits[0].coefficients, fits[1].coefficients)
    with pytest.raises(kinds.DtypeError, match="`target` holds float32"):
        kinds.bowl.order0(**given | {"target": put(TARGET.astype(np.float32))})


@on_each_device
def test_torch(device: str) -> None:
    import torch

    assert_like_numpy(lambda array: torch.tensor(array, device=device), lambda it: it.cpu().numpy(), device == "cuda")
    matrix = torch.ones(4, 2, dtype=torch.float64, device=device)
    kinds.add_where.order0(total=matrix[:, 0], step=matrix[:, 1], active=True)
    assert matrix.tolist() == [[2, 1]] * 4
    assert (
        kinds.less.count(a=torch.tensor([1, 2, 3], dtype=torch.bfloat16, device=device), b=torch.tensor(3.0).bfloat16())
        == 2
    )
    negated = torch.tensor([2j], dtype=torch.complex128, device=device).conj().imag
    assert kinds.spin.order0(x=negated, steps=0).value.item() == -2
    for words, x in [("requires a gradient", matrix.clone().requires_grad_()), ("DLPack|neither", matrix.to("meta"))]:
        with pytest.raises(kinds.ArgumentError, match=f"`x` .*({words})"):
            kinds.spin.order0(x=x, steps=0)


@on_each_device
def test_jax(device: str) -> None:
    import jax

    jax.config.update("jax_enable_x64", True)
    with jax.default_device(jax.devices(device)[0]):
        assert_like_numpy(jax.numpy.asarray, np.asarray, device == "cuda")
        with pytest.raises(kinds.ArgumentError, match="`total`.*read-only"):
            kinds.add_where.order0(total=jax.numpy.zeros(2), step=1, active=True)
        jax.config.update("jax_enable_x64", False)
        with pytest.raises(kinds.DtypeError, match="jax_enable_x64"):
            kinds.multiples.order0(step=0.1, count=jax.numpy.ones(2, dtype="uint32"))


@on_each_device
def test_autograd(device: str) -> None:
    import torch
    from torch.autograd import gradcheck, gradgradcheck

    def variables(*shapes: tuple[int, ...]) -> list[Any]:
        return [torch.tensor(RANDOM.normal(size=shape), device=device, requires_grad=True) for shape in shapes]

    bowl = kinds.bowl.autograd_function()
    assert issubclass(bowl, torch.autograd.Function)
    target = torch.tensor(TARGET[:4], device=device)
    for shape in [(4, 2), (2,), (3, 1, 2)]:
        assert gradcheck(bowl.apply, [*variables(shape, ()), target])
        assert gradgradcheck(bowl.apply, [*variables(shape, ()), target])
    assert gradcheck(lambda radius, angle: kinds.polar.autograd(radius=radius, angle=angle), variables((3,), (2, 1)))
    levels = np.array([2, 0, 2, 1])
    assert gradcheck(
        lambda effects, by: kinds.gather.autograd(effects=effects, level=levels, by=by), variables((3,), (4,))
    )

    x, log_scale, y = variables((2,), (), ())
    with pytest.raises(kinds.ArgumentError, match="`target` requires a gradient"):
        bowl.apply(x, log_scale, y).backward()
    with pytest.raises(kinds.ArgumentError, match=r"contract\(jacobian\)"):
        kinds.squared_error.autograd(w=x, bias=0, x=[1, 2], y=0).backward()
    [slope] = torch.autograd.grad(kinds.polar.autograd(radius=1, angle=y).sum(), y, create_graph=True)
    with pytest.raises(kinds.ArgumentError, match="order = 2"):
        slope.backward()


@pytest.mark.gpu
def test_cupy() -> None:
    import cupy

    assert_like_numpy(cupy.asarray, lambda array: array.get(), is_gpu=True)
    with pytest.raises(kinds.DeviceError, match="`x`.*policy"):
        kinds.spin.order0(x=cupy.zeros(2), steps=0, device="off")
    assert kinds.spin.order0(x=cupy.arange(6.0)[::-2], steps=0).value.tolist() == [5, 3, 1]


@pytest.mark.gpu
def test_a_call_waits_for_the_producers_stream() -> None:
    import cupy
    import torch

    x = torch.zeros(1 << 20, dtype=torch.float64, device="cuda")
    kinds.spin.order0(x=x, steps=0)
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(500_000_000)
        x.fill_(7)
        assert (kinds.spin.order0(x=x, steps=0).value == 7).all()

    slow = cupy.ElementwiseKernel("", "float64 y", "for (long long t = clock64(); clock64() - t < 200000000;); y = 7;")
    y = cupy.zeros(1024)
    with cupy.cuda.Stream(non_blocking=True):
        slow(y)
        assert (kinds.spin.order0(x=y, steps=0).value == 7).all()


@pytest.mark.gpu
def test_a_tensor_does_not_touch_the_host(tmp_path: Any) -> None:
    import torch

    x = torch.ones(1 << 22, 2, dtype=torch.float64, device="cuda")
    target = x[:, 0]
    kinds.bowl.order2(x=x, log_scale=0, target=target)
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        out = kinds.bowl.order2(x=x, log_scale=0, target=target)
    profile.export_chrome_trace(str(tmp_path / "trace.json"))
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    assert any("bowl_order2" in event.get("name", "") for event in events)
    # All that crosses the bus is the status, which says whether a row was refused.
    assert sum(event["args"]["bytes"] for event in events if event.get("cat") == "gpu_memcpy") <= 64
    assert out.value.is_cuda and out.value[-1] == 4


@pytest.mark.gpu
def test_dask_workers_use_their_gpu(tmp_path: Any) -> None:
    import dask.array as da
    from distributed import Client, LocalCluster

    x = RANDOM.normal(size=(50_000, 3))
    local, partitioned = (
        kinds.bowl.model(x=[kinds.linear(it), 0], log_scale=0, target=it[:, 0] + 1)
        for it in (x, da.from_array(x, (7001, 3)))
    )
    loopback = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
    }
    with LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as cluster, Client(cluster):
        solution = partitioned.fit()
    assert solution.placement.is_gpu
    assert_same_bits(solution.covariance, local.fit(device="off").covariance)
