"""The filter, the mixture and the Hessians of the benchmark `gradients`, in JAX: `gradients_jax.py [gpu cpu hessians]`.

`gradients_jax.py sums` prints `gradients_sums.txt`, which both check their results against.
"""

import math
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
from figures import median, report, seconds
from jax import Array
from numpy.typing import NDArray

jax.config.update("jax_enable_x64", True)

Numbers: TypeAlias = NDArray[np.float64]
# The sum over the rows, from the parameters and a matrix with each row's data.
Loss = Callable[[Array, Array], Array]

STATES = 5
# The rows that `sums` takes at a time, which bounds the memory of JAX's tape.
CHUNK_ROWS = 1 << 14


@dataclass
class Case:
    workload: str
    loss: Loss
    order: int
    parameters: Numbers
    data: Numbers

    @property
    def name(self) -> str:
        return f"{self.workload}, {self.data.shape[0]} x {self.data.shape[1]}"

    def derivatives(self) -> Callable[[Array, Array], tuple[Array, Array]]:
        """The value, and the distinct derivatives of the highest order."""

        def with_hessian(parameters: Array, data: Array) -> tuple[Array, Array]:
            return self.loss(parameters, data), jnp.triu(jax.hessian(self.loss)(parameters, data))

        compiled: Callable[[Array, Array], tuple[Array, Array]]
        compiled = jax.jit(jax.value_and_grad(self.loss) if self.order == 1 else with_hessian)
        return compiled


def uniform(rows: int, columns: int) -> Numbers:
    hashes = (np.arange(rows)[:, None] * 2654435761 + np.arange(columns) * 40503 + 12345) % 1000003
    return np.asarray(hashes / 1000003.0, dtype=np.float64)


def filter_loss(parameters: Array, series: Array) -> Array:
    a, b, c = parameters[:6], parameters[6], parameters[7]

    def step(state: Array, y: Array) -> tuple[Array, Array]:
        error = y - c @ state
        return jnp.tanh(b[:, None] * error + a @ state), error @ error

    return jax.lax.scan(step, jnp.zeros((6, len(series))), series.T)[1].sum()


def mixture_loss(parameters: Array, x: Array) -> Array:
    """The distances come from a matrix product, which is far faster than forming the differences."""
    means, log_weights = parameters[:16], parameters[16]
    distances = (x * x).sum(1)[:, None] - 2 * x @ means.T + (means * means).sum(1)
    return -jnp.log(jnp.exp(log_weights - 0.5 * distances).sum(1)).sum()


def hmm_loss(parameters: Array, series: Array) -> Array:
    logits, mu, log_sd = parameters[:20].reshape(STATES, STATES - 1), parameters[20:25], parameters[25:]
    odds = jnp.concatenate([jnp.ones((STATES, 1)), jnp.exp(logits)], 1)
    transitions = jnp.stack([jnp.roll(odds[i], i) / odds[i].sum() for i in range(STATES)])

    def step(alpha: Array, y: Array) -> tuple[Array, Array]:
        z = (y[:, None] - mu) * jnp.exp(-log_sd)
        joint = alpha @ transitions * jnp.exp(-0.5 * z * z - log_sd)
        total = joint.sum(1)
        return joint / total[:, None], jnp.log(total).sum()

    return -jax.lax.scan(step, jnp.full((len(series), STATES), 1 / STATES), series.T)[1].sum()


def kalman_loss(parameters: Array, series: Array) -> Array:
    """The covariances do not depend on the data, so `vmap` computes them once for all the series."""
    a, log_q, log_r = parameters[:25].reshape(STATES, STATES), parameters[25:30], parameters[30]

    def step(state: tuple[Array, Array], y: Array) -> tuple[tuple[Array, Array], Array]:
        mean, covariance = state
        gain = covariance.sum(1)
        variance = jnp.exp(log_r) + gain.sum()
        error = y - mean.sum()
        covariance = a @ (covariance - jnp.outer(gain, gain) / variance) @ a.T + jnp.diag(jnp.exp(log_q))
        return (a @ (mean + gain * error / variance), covariance), 0.5 * (jnp.log(variance) + error * error / variance)

    def one(y: Array) -> Array:
        return jax.lax.scan(step, (jnp.zeros(STATES), jnp.eye(STATES)), y)[1].sum()

    return jax.vmap(one)(series).sum()


def gradient_cases(series: int, points: int) -> list[Case]:
    return [
        Case("filter", filter_loss, 1, 0.4 * uniform(6, 8).T - 0.2, uniform(series, 100) - 0.5),
        Case("mixture", mixture_loss, 1, np.vstack([uniform(16, 16), np.zeros(16)]), uniform(points, 16)),
    ]


def hessian_cases() -> list[Case]:
    numbers = uniform(7, STATES) - 0.5
    series = uniform(1000, 100) - 0.5
    return [
        Case("hmm", hmm_loss, 2, np.append(numbers[:STATES, : STATES - 1], numbers[STATES:]), series),
        Case("kalman", kalman_loss, 2, 0.4 * numbers.ravel()[:31], series),
    ]


# Each part's kind of device, and its cases.
PARTS: dict[str, tuple[str, Callable[[], list[Case]]]] = {
    "gpu": ("gpu", partial(gradient_cases, 1 << 18, 1 << 22)),
    "cpu": ("cpu", partial(gradient_cases, 4096, 1 << 16)),
    "hessians": ("cpu", hessian_cases),
}


def sums(case: Case) -> list[float]:
    derivatives = case.derivatives()
    chunks = [case.data[first : first + CHUNK_ROWS] for first in range(0, len(case.data), CHUNK_ROWS)]
    values, blocks = zip(*(derivatives(jnp.asarray(case.parameters), jnp.asarray(it)) for it in chunks), strict=True)
    return [float(sum(values)), float(jnp.abs(sum(blocks)).sum())]


def measure(case: Case, platform: str) -> None:
    operands = jax.block_until_ready(jax.device_put((case.parameters, case.data), jax.devices(platform)[0]))
    value, derivatives = jax.jit(case.loss), case.derivatives()
    name, order = f"{case.name}, JAX on the {platform}", f"order{case.order}"
    report(f"{name}, first {order}", 1e3 * seconds(lambda: jax.block_until_ready(derivatives(*operands))), "ms")

    total, block = derivatives(*operands)
    lines = [line.split("\t") for line in Path(__file__).with_name("gradients_sums.txt").read_text().splitlines()]
    expected = next(line[1:] for line in lines if line[0] == case.name)
    for found, wanted in zip([float(total), float(jnp.abs(block).sum())], expected, strict=True):
        assert math.isclose(found, float(wanted), rel_tol=1e-10), f"{name}: {found} should be {wanted}"
    report(f"{name}, order0", 1e3 * median(lambda: jax.block_until_ready(value(*operands))), "ms")
    report(f"{name}, {order}", 1e3 * median(lambda: jax.block_until_ready(derivatives(*operands))), "ms")


def main() -> None:
    if sys.argv[1:] == ["sums"]:
        for case in (case for _, cases in PARTS.values() for case in cases()):
            print(case.name, *sums(case), sep="\t", flush=True)
        return
    for platform, cases in (PARTS[part] for part in sys.argv[1:] or PARTS):
        if platform == "gpu" and jax.default_backend() != "gpu":
            sys.exit("JAX has no GPU")
        for case in cases():
            measure(case, platform)


if __name__ == "__main__":
    main()
