"""One iteration of block conjugate gradients with SciPy's CSR product and NumPy updates in place."""

import statistics
import time
from typing import TypeAlias

import numpy as np
from cg_problem import cases, matrix, right_hand_side
from figures import report
from numpy.typing import NDArray
from scipy import sparse

Block: TypeAlias = NDArray[np.float64]


def dot(a: Block, b: Block) -> Block:
    """One inner product for each column, without a temporary block."""
    result: Block = np.dot(a, b) if a.ndim == 1 else np.einsum("ij,ij->j", a, b)
    return result


def milliseconds(a: sparse.csr_array, b: Block, iterations: int) -> float:
    """The median iteration, after one to warm up."""
    x, r, p, scratch = np.zeros_like(b), b.copy(), b.copy(), np.empty_like(b)
    rho, times = dot(r, r), []
    for _ in range(1 + iterations):
        start = time.perf_counter()
        ap = a @ p
        alpha = rho / dot(p, ap)
        x += np.multiply(p, alpha, out=scratch)
        r -= np.multiply(ap, alpha, out=ap)
        rho, previous = dot(r, r), rho
        p *= rho / previous
        p += r
        times.append(time.perf_counter() - start)
    assert np.allclose(b - a @ x, r), "the recurrence follows the residual"
    return statistics.median(times[1:]) * 1e3


def main() -> None:
    for name, columns in cases():
        b = right_hand_side(columns)
        each = milliseconds(matrix(name), b.ravel() if columns == 1 else b, max(3, min(99, 288 // columns)))
        report(f"{name}, t = {columns}, SciPy, one iteration", each, "ms")


if __name__ == "__main__":
    main()
