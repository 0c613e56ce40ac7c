"""The row of the benchmark `flexible`, in JAX: `flexible_jax.py [gpu cpu]`. The part `cpu` runs on one core.

Each result is checked against `flexible_means.txt`, which has rowjet's.
"""

import math
import os
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
from figures import median, report, seconds
from jax import Array
from jax.scipy.special import log_ndtr, ndtr
from numpy.typing import NDArray

jax.config.update("jax_enable_x64", True)

Numbers: TypeAlias = NDArray[np.float64]

SCALE = 0.7
KNOTS = 8
FUNCTIONS = KNOTS + 2
H_KNOTS = -2.0 + 0.6 * np.arange(KNOTS)
W_KNOTS = -2.5 + 0.7 * np.arange(KNOTS)
# The distinct subjects, which a larger batch repeats.
SUBJECTS = 256
ROWS = {"cpu": SUBJECTS, "gpu": 1 << 15}
# The rows taken at a time for each order, so that what is live stays in a core's cache or in a GPU's memory.
BATCH = {"cpu": [32, 32, 4], "gpu": [1 << 15, 1 << 15, 1 << 13]}

# Cutting the long outer cells lets every cell have a short rule: the shortest that gives rowjet's value to 1e-11.
REACH = 8.5
FIXED_CUTS = np.array([-REACH, -5.5, -3.5, 3.5, 5.5, REACH])
NODES, WEIGHTS = np.polynomial.legendre.leggauss(8)
# Newton's method converges quadratically, so the error after a step this short is a rounding error.
LAST_STEP = 1e-8


def b_splines(knots: Numbers) -> Numbers:
    """Uniform cubic B-splines, as [function, piece, power]. The first and the last piece are constants."""
    own = np.array([[1, -3, 3, -1], [4, 0, -6, 3], [1, 3, 3, -3], [0, 0, 0, 1]]) / 6
    basis = np.zeros((FUNCTIONS, KNOTS + 1, 4))
    for span in range(KNOTS - 1):
        basis[span : span + 4, span + 1] = own / (knots[1] - knots[0]) ** np.arange(4)
    basis[:4, 0, 0] = own[:, 0]
    basis[-4:, -1, 0] = own.sum(axis=1)
    return basis


def spline(knots: Numbers, cubics: Array, inside: Array, x: Array) -> Array:
    """The piece that holds `inside`, at x."""
    piece = jnp.searchsorted(knots, inside, side="right", method="compare_all")
    t = x - jnp.asarray(knots)[jnp.maximum(piece - 1, 0)]
    cubic = cubics[piece]
    return cubic[..., 0] + t * (cubic[..., 1] + t * (cubic[..., 2] + t * cubic[..., 3]))


def newton(f: Callable[[Array], Array], guess: Array) -> Any:
    def advance(state: tuple[Array, Array]) -> tuple[Array, Array]:
        value, slope = jax.jvp(f, (state[0],), (1.0,))
        return state[0] - value / slope, jnp.abs(value / slope)

    return jax.lax.while_loop(lambda state: state[1] > LAST_STEP, advance, (guess, jnp.asarray(1.0)))[0]


def loss(variables: Array, event: Array, score: Array) -> Any:
    q0, q1, qd, b = variables[:4]
    h = jnp.tensordot(variables[4 : 4 + FUNCTIONS], b_splines(H_KNOTS), 1)
    w = jnp.tensordot(variables[4 + FUNCTIONS :], b_splines(W_KNOTS), 1)

    def index(a: Array, inside: Array, z: Array) -> Array:
        link = a + b * z
        return SCALE * (link + b * spline(H_KNOTS, h, inside, z) + spline(W_KNOTS, w, a + b * inside, link))

    def calibrated(q: Array) -> Array:
        side = jnp.where(q < 0, 1.0, -1.0)

        def equation(a: Array) -> Any:
            crossings = jnp.clip((W_KNOTS - a) / b, -REACH, REACH)
            cuts = jnp.sort(jnp.concatenate([FIXED_CUTS, H_KNOTS, crossings]))[:, None]
            centre, half = (cuts[1:] + cuts[:-1]) / 2, (cuts[1:] - cuts[:-1]) / 2
            z = centre + half * NODES
            terms = half * WEIGHTS * ndtr(side * index(a, centre, z)) * jnp.exp(-z * z / 2)
            return jnp.log(terms.sum() / math.sqrt(2 * math.pi)) - log_ndtr(side * q)

        guess = q * jnp.sqrt(1 + (SCALE * b) ** 2) / SCALE
        return index(jax.lax.custom_root(equation, guess, newton, lambda linear, y: y / linear(1.0)), score, score)

    e0 = calibrated(q0)
    e1, e1_slope = jax.jvp(calibrated, (q1,), (1.0,))
    density = e1 * e1 / 2 + math.log(2 * math.pi) / 2 - jnp.log(e1_slope * qd)
    return log_ndtr(-e0) - (1 - event) * log_ndtr(-e1) + event * density


def subjects(rows: int) -> tuple[Numbers, Numbers, Numbers]:
    """The variables, the events and the scores, as `benches/flexible.rs` has them."""
    subject = np.arange(rows) % SUBJECTS

    def column(prime: int, low: float, high: float) -> Numbers:
        return np.asarray(low + (high - low) * ((subject + 1) * math.sqrt(prime) % 1))

    q0 = column(2, -2.0, 0.0)
    b = column(7, 0.3, 1.5) * np.where(subject % 4 == 0, -1, 1)
    coefficients = np.tile(0.2 * np.sin(1.0 + np.arange(2 * FUNCTIONS)), (rows, 1))
    variables = np.column_stack([q0, q0 + column(3, 0.2, 2.0), column(5, 0.5, 1.5), b, coefficients])
    return variables, (subject % 3 == 0).astype(np.float64), column(11, -2.0, 2.0)


def measure(platform: str) -> None:
    rows = ROWS[platform]
    operands = jax.block_until_ready(jax.device_put(subjects(rows), jax.devices(platform)[0]))
    means = Path(__file__).with_name("flexible_means.txt").read_text().split()
    # Each with the relative error that it may have.
    kernels = [("value", loss, 1e-11), ("gradient", jax.grad(loss), 1e-9), ("Hessian", jax.hessian(loss), 1e-8)]
    for (name, kernel, tolerance), batch, mean in zip(kernels, BATCH[platform], means, strict=True):
        mapped = jax.jit(partial(over_rows, kernel, batch))
        call = partial(finished, mapped, operands)
        figure = f"{name}, JAX on {'one core' if platform == 'cpu' else 'the GPU'}"
        report(f"{figure}, first call", seconds(call), "s")
        found = float(jnp.abs(call()).sum()) / rows
        assert math.isclose(found, float(mean), rel_tol=tolerance), f"{figure}: {found} should be {mean}"
        report(figure, rows / median(call), "rows/s")


def over_rows(kernel: Callable[..., Any], batch: int, *operands: Array) -> Any:
    return jax.lax.map(lambda row: kernel(*row), operands, batch_size=batch)


def finished(function: Callable[..., Any], operands: tuple[Array, ...]) -> Any:
    return jax.block_until_ready(function(*operands))


def main() -> None:
    parts = sys.argv[1:] or ["gpu", "cpu"]
    if parts == ["cpu"]:
        # JAX sizes its pool of threads when it first uses the CPU.
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
        jax.config.update("jax_platforms", "cpu")
        measure("cpu")
        return
    if "gpu" in parts:
        if jax.default_backend() != "gpu":
            sys.exit("JAX has no GPU")
        measure("gpu")
    if "cpu" in parts:
        subprocess.run([sys.executable, __file__, "cpu"], check=True)


if __name__ == "__main__":
    main()
