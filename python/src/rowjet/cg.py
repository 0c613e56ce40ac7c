"""Conjugate gradients for a symmetric positive definite operator and a block of independent right-hand sides."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _programs
from ._rowjet.bindings import csr_arrays
from ._rowjet.devices import DeviceLike, Placement, choose, real_number, whole_number
from ._rowjet.errors import fault
from ._rowjet.operands import Converter

__all__ = ["Column", "Matrix", "Solution", "solve"]

Floats = NDArray[np.float64]

_native: Any = _programs
_KERNEL = "cg"


class Matrix:
    """A symmetric matrix, copied once for any number of solves from a sparse one of SciPy's or a dense one."""

    def __init__(self, matrix: Any) -> None:
        converter = Converter(_KERNEL)
        is_sparse = hasattr(type(matrix), "tocsr")
        matrix = matrix if is_sparse else converter.read_on_host("matrix", matrix)
        if len(matrix.shape) != 2 or matrix.shape[0] != matrix.shape[1]:
            raise fault(_KERNEL, "matrix", "NotSquare", f"has shape {list(matrix.shape)}, but must be square")
        if is_sparse:
            parts = csr_arrays(converter, "matrix", matrix)
        else:
            rows, columns = np.nonzero(matrix)
            offsets = np.searchsorted(rows, np.arange(len(matrix) + 1))
            parts = (offsets.astype(np.uint64), columns.astype(np.uint32), matrix[rows, columns])
        self._matrix = _native._Matrix(*map(np.ascontiguousarray, parts))


@dataclass(frozen=True, eq=False)
class Column:
    """How one column of a solve fared."""

    stop: str
    """One of converged, iteration_limit and breakdown."""
    iterations: int
    rhs_norm: float
    residual_norm: float
    alpha: Floats | None
    """The length of each step, if traces were asked for."""
    beta: Floats | None


@dataclass(frozen=True, eq=False)
class Solution:
    """The result of a solve."""

    x: Floats
    """The last good iterate of each column, in the shape of `b`."""
    columns: list[Column]
    placement: Placement

    @property
    def converged(self) -> bool:
        """Whether every column did."""
        return all(column.stop == "converged" for column in self.columns)


def solve(
    operator: Any,
    b: ArrayLike,
    *,
    tolerance: float = 1e-8,
    max_iterations: int | None = None,
    guess: ArrayLike | None = None,
    jacobi: bool = False,
    diagonal: ArrayLike | None = None,
    traces: bool = False,
    device: DeviceLike = None,
) -> Solution:
    """Solves AX = B. A column that does not converge is not an error.

    Args:
        operator: A `Matrix`, anything that makes one, or a function that gives A times a block of shape [m, t].
        b: A vector or a block, in host memory.
        tolerance: A column stops when its residual is at most this times its right-hand side, in norm.
        max_iterations: The default is 20 m.
        guess: Where to start, in the shape of `b`.
        jacobi: Whether to precondition by the diagonal.
        diagonal: That of a function, for `jacobi`.
        traces: Whether to record each step's alpha and beta.
        device: A Device, or the policy "off", "auto" or "required".
    """
    read = Converter(_KERNEL).read_on_host
    options = {
        "tolerance": real_number(_KERNEL, "tolerance", tolerance),
        "max_iterations": None if max_iterations is None else whole_number(_KERNEL, "max_iterations", max_iterations),
        "guess": None if guess is None else read("guess", guess),
        "jacobi": bool(jacobi),
        "diagonal": None if diagonal is None else read("diagonal", diagonal).ravel(),
        "traces": bool(traces),
    }
    if callable(operator):
        source = _checked(operator)
    else:
        source = (operator if isinstance(operator, Matrix) else Matrix(operator))._matrix
    x, columns, placement = _native._solve(source, read("b", b), choose(device), options)
    return Solution(x, [Column(**fields) for fields in columns], Placement(placement))


def _checked(function: Callable[[Floats], ArrayLike]) -> Any:
    def apply(block: Floats) -> Floats:
        product = Converter(_KERNEL).read_on_host("operator", function(block))
        if product.shape != block.shape:
            raise fault(_KERNEL, "operator", "Shape", f"gave shape {list(product.shape)} for {list(block.shape)}")
        return product

    return apply
