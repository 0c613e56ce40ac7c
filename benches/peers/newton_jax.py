"""The passes of `benches/newton_pass.rs` in JAX, on resident data: `newton_jax.py [WIDTH..]`.

`newton_jax.py sums` prints `newton_sums.txt`, which both check their results against.
"""

import math
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import jax
import jax.numpy as jnp
from figures import median, report, seconds
from jax import Array

jax.config.update("jax_enable_x64", True)

NUMBERS = 1 << 28
WIDTHS = [16, 32, 128, 512]
CPU_CASES = [(1_000_000, 16), (1_000_000, 17), (10_000_000, 16), (100_000, 128), (25_000, 512)]

# The design matrix, the log times and the events.
Data = tuple[Array, Array, Array]


@partial(jax.jit, static_argnames="shape")
def uniform(stream: int, shape: tuple[int, ...]) -> Array:
    bits = (jnp.uint64(stream) << 40) + jnp.arange(math.prod(shape), dtype=jnp.uint64) + 1
    for _ in range(3):
        bits = (bits ^ (bits >> 31)) * jnp.uint64(0x9E3779B97F4A7C15)
    return ((bits >> 11).astype(jnp.float64) / 2.0**52 - 1).reshape(shape)


def problem(rows: int, width: int) -> tuple[Data, Array, Array]:
    data = uniform(0, (rows, width)), uniform(1, (rows,)), (jnp.arange(rows) % 3 != 0).astype(jnp.float64)
    return data, uniform(2, (width + 1,)) / math.sqrt(width), uniform(3, (width + 1,))


def row(eta: Array, log_scale: Array, log_time: Array, event: Array) -> Array:
    z = (log_time - eta) * jnp.exp(-log_scale)
    return jnp.exp(z) - event * (z - log_scale - log_time)


@jax.jit
def order0(data: Data, at: Array) -> Array:
    return row(data[0] @ at[:-1], at[-1], data[1], data[2]).sum()


order1 = jax.jit(jax.value_and_grad(order0, 1))


@jax.jit
def order2(data: Data, at: Array) -> tuple[Array, Array, Array]:
    """Derivatives row by row and then matrix products, which is far faster than `jax.hessian` of the total."""
    x, log_time, event = data
    arguments, axes = (x @ at[:-1], at[-1], log_time, event), (0, None, 0, 0)
    value, (by_eta, by_scale) = jax.vmap(jax.value_and_grad(row, (0, 1)), axes)(*arguments)
    (weight, cross), (_, corner) = jax.vmap(jax.hessian(row, (0, 1)), axes)(*arguments)
    edge = cross @ x
    hessian = jnp.block([[x.T @ (weight[:, None] * x), edge[:, None]], [edge, corner.sum()]])
    return value.sum(), jnp.append(by_eta @ x, by_scale.sum()), hessian


@jax.jit
def hessian_vector(data: Data, at: Array, u: Array) -> Array:
    product: Array = jax.jvp(lambda at: order1(data, at)[1], (at,), (u,))[1]
    return product


def sums(data: Data, at: Array, u: Array) -> list[float]:
    value, gradient, hessian = order2(data, at)
    derivatives = [gradient, hessian, hessian_vector(data, at, u)]
    return [float(value), *(float(jnp.abs(block).sum()) for block in derivatives)]


def measure(rows: int, width: int) -> None:
    def call(function: Callable[..., object], *more: Array) -> Callable[[], object]:
        return lambda: jax.block_until_ready(function(data, at, *more))

    data, at, u = jax.block_until_ready(problem(rows, width))
    case = f"{rows} x {width}, resident row-major, JAX"
    report(f"{case}, first order2", 1e3 * seconds(call(order2)), "ms")
    lines = [line.split() for line in Path(__file__).with_name("newton_sums.txt").read_text().splitlines()]
    expected = next(line[2:] for line in lines if line[:2] == [str(rows), str(width)])
    for found, wanted in zip(sums(data, at, u), expected, strict=True):
        assert math.isclose(found, float(wanted), rel_tol=1e-10), f"{case}: {found} should be {wanted}"
    calls = {"order2": call(order2), "order1": call(order1), "order0": call(order0)}
    for name, timed in (calls | {"hessian_vector": call(hessian_vector, u)}).items():
        report(f"{case}, {name}", 1e3 * median(timed), "ms")


def main() -> None:
    if sys.argv[1:] == ["sums"]:
        for rows, width in [(NUMBERS // width, width) for width in WIDTHS] + CPU_CASES:
            print(rows, width, *sums(*problem(rows, width)), flush=True)
        return
    if jax.default_backend() != "gpu":
        sys.exit("JAX has no GPU")
    for width in [int(word) for word in sys.argv[1:]] or WIDTHS:
        measure(NUMBERS // width, width)


if __name__ == "__main__":
    main()
