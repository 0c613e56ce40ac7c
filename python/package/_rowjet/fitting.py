"""Fits: their penalties, their progress and their solutions."""

import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import pickles
from ._native import Device as NativeDevice
from ._native import Model as NativeModel
from ._native import fit
from .bindings import csr_arrays
from .devices import Placement, real_number, whole_number
from .errors import FitError, describe, fault, split_variant
from .operands import Converter
from .sparse import symmetric

Vector = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Penalty:
    """A term `weight / 2 * b'Sb` that is added to the loss, for some consecutive coefficients `b`."""

    kind: str
    first: int
    weight: float
    matrix: tuple[Any, ...]


def penalty(matrix: Any, first: int = 0, weight: float = 1.0) -> Penalty:
    """A penalty on the coefficients from `first` on. `matrix` is S: dense, SciPy's, or a vector for a diagonal."""
    first = whole_number("penalty", "first", first)
    weight = real_number("penalty", "weight", weight)
    converter = Converter("penalty")
    if hasattr(type(matrix), "tocsr"):
        if len(set(matrix.shape)) > 1:
            raise fault("penalty", "matrix", "Penalty", f"has shape {list(matrix.shape)}, but must be square")
        return Penalty("sparse", first, weight, csr_arrays(converter, "matrix", matrix))
    array = converter.read_on_host("matrix", matrix)
    if array.ndim not in (1, 2):
        raise fault("penalty", "matrix", "Penalty", f"has shape {list(array.shape)}, but must have one or two axes")
    return Penalty("diagonal" if array.ndim == 1 else "dense", first, weight, (array,))


def ridge(coefficients: range, weight: float = 1.0) -> Penalty:
    """The penalty `weight / 2` times the sum of the squares of these coefficients."""
    if (
        not isinstance(coefficients, range)
        or coefficients.step != 1
        or not 0 <= coefficients.start <= coefficients.stop
    ):
        raise fault("ridge", "coefficients", "Penalty", "must be a range of consecutive coefficients")
    end = whole_number("ridge", "coefficients", coefficients.stop)
    return Penalty("ridge", coefficients.start, real_number("ridge", "weight", weight), (end,))


@dataclass(frozen=True, eq=False)
class Progress:
    """A point that a fit has reached."""

    iterations: int
    passes: int
    coefficients: Vector
    log_likelihood: float
    distance: float
    """The length of the next step in standard errors, which the tolerance bounds."""

    def __str__(self) -> str:
        return f"step {self.iterations:3}: log-likelihood {self.log_likelihood:.10g}, distance {self.distance:.2g}"


@dataclass
class Options:
    """What the Rust half takes."""

    guess: Vector | None
    tolerance: float | None
    max_iterations: int | None
    method: str
    penalties: list[tuple[Any, ...]]
    names: list[str]
    progress: Callable[..., bool] | None

    def __post_init__(self) -> None:
        self.method = str(self.method)
        if self.tolerance is not None:
            real_number("fit", "tolerance", self.tolerance)
        if self.max_iterations is not None:
            whole_number("fit", "max_iterations", self.max_iterations)


def described(penalties: Penalty | Sequence[Penalty]) -> list[tuple[Any, ...]]:
    listed = list(penalties) if isinstance(penalties, list | tuple) else [penalties]
    for item in listed:
        if not isinstance(item, Penalty):
            cause = f"is {describe(item)}, but must be what `penalty` or `ridge` gives, or a list of those"
            raise fault("fit", "penalty", "WrongElement", cause)
    return [(item.kind, item.first, item.weight, *item.matrix) for item in listed if isinstance(item, Penalty)]


def listed_names(names: Iterable[Any]) -> list[str]:
    if isinstance(names, str) or not isinstance(names, Iterable):
        raise fault("fit", "names", "WrongElement", f"is {describe(names)}, but must list a name for each coefficient")
    return list(map(str, names))


def reporter(progress: bool | Callable[[Progress], Any]) -> Callable[..., bool] | None:
    """What the Rust half calls with the fields of each point. It gives whether to stop."""
    if not progress:
        return None
    report = progress if callable(progress) else lambda point: print(point, file=sys.stderr)

    def should_stop(**fields: Any) -> bool:
        # Anything else that a callback happens to return, such as a count of characters written, means nothing.
        answer = report(Progress(**fields))
        return isinstance(answer, bool | np.bool_) and bool(answer)

    return should_stop


class Solution:
    """The result of a fit. It is an estimate only if it `converged`."""

    stop: str
    """Why it stopped: converged, collinear, separation, ill_conditioned, iteration_limit, breakdown or cancelled."""
    stop_fields: dict[str, Any]
    """What more is known of that, such as the `coefficients` that are collinear."""
    explanation: str
    """The same as a sentence, with the names of the coefficients."""
    coefficients: Vector
    covariance: Vector | None
    """The inverse of the Hessian, if the fit converged by the dense method."""
    log_likelihood: float
    """Minus the loss, without any penalty."""
    penalty: float
    log_determinant: float | None
    """That of the Hessian."""
    names: list[str]
    method: str
    iterations: int
    passes: int
    placement: Placement | None

    def __init__(self, native: Any, model: NativeModel | None, device: NativeDevice) -> None:
        fields = native.fields()
        fields["stop_fields"] = split_variant(fields["stop_fields"])[1]
        self._fill(fields, native, model, device)

    @property
    def converged(self) -> bool:
        """Whether it reached a minimum that determines every coefficient."""
        return self.stop == "converged"

    @cached_property
    def standard_errors(self) -> Vector | None:
        """The square roots of the covariance's diagonal, if the fit converged by the dense or the sparse method."""
        errors: Vector | None = self._native.standard_errors()
        return errors

    @cached_property
    def degrees_of_freedom(self) -> float | None:
        """The effective number of coefficients, under the same conditions."""
        degrees: float | None = self._native.degrees_of_freedom()
        return degrees

    @cached_property
    def hessian(self) -> Any:
        """That of the penalised loss: an array, a `scipy.sparse.csc_array`, or None if the method forms none."""
        hessian = self._native.hessian()
        return symmetric(hessian) if isinstance(hessian, dict) else hessian

    def covariance_times(self, vector: ArrayLike) -> Vector:
        """The covariance times a vector, even where the covariance is not formed."""
        product: Vector = self._live("covariance_times").covariance_times(_vector("vector", vector))
        return product

    def robust_covariance(self, clusters: ArrayLike | None = None) -> Vector:
        """The sandwich estimate. `clusters` has a label for each row: a number, a string or a category."""
        covariance: Vector = self._live("robust_covariance").robust_covariance(*self._scores(clusters))
        return covariance

    def robust_standard_errors(self, coefficients: Iterable[int] | None = None, clusters: Any = None) -> Vector:
        """The square roots of its diagonal for some coefficients, or all, even after a sparse fit."""
        chosen = range(len(self.coefficients)) if coefficients is None else coefficients
        positions = [whole_number("fit", "coefficients", position) for position in chosen]
        errors: Vector = self._live("robust_standard_errors").robust_standard_errors(*self._scores(clusters), positions)
        return errors

    def __repr__(self) -> str:
        return f"<solution: {self.stop} after {self.iterations} steps, log-likelihood {self.log_likelihood!r}>"

    def __str__(self) -> str:
        errors = self.standard_errors
        width = max(map(len, self.names), default=0)
        lines = [f"{self.explanation}; log-likelihood {self.log_likelihood:.10g}"]
        for position, name in enumerate(self.names):
            error = "" if errors is None else f" ± {errors[position]:.4g}"
            lines.append(f"{name:{width}}  {self.coefficients[position]: .8g}{error}")
        return "\n".join(lines)

    def __getstate__(self) -> pickles.State:
        """A pickled solution has the numbers, and neither the factor nor the data."""
        lazy = {name: getattr(self, name) for name in ("standard_errors", "degrees_of_freedom", "hessian")}
        public = {name: value for name, value in vars(self).items() if not name.startswith("_")}
        return pickles.with_version(**public | lazy | {"placement": self.placement and str(self.placement)})

    def __setstate__(self, state: pickles.State) -> None:
        self._fill(pickles.fields_of(state), None, None, None)

    def _fill(self, fields: dict[str, Any], native: Any, model: NativeModel | None, device: Any) -> None:
        vars(self).update(fields, placement=fields["placement"] and Placement(fields["placement"]))
        self._native = native
        self._model = model
        self._device = device

    def _live(self, method: str) -> Any:
        if self._native is None:
            raise FitError(f"a solution that was pickled or copied has no `{method}`", "NoCovariance")
        return self._native

    def _scores(self, clusters: ArrayLike | None) -> tuple[Any, ...]:
        if self._model is None:
            raise FitError("a fit over partitions has no scores, so it has no robust covariance", "Method")
        numbers = None if clusters is None else Converter("fit").read_groups("clusters", clusters)
        return self._model, self._device, numbers


def solve(source: Any, device: NativeDevice, options: Options) -> Solution:
    """Fits a native model, or a tuple of the number of coefficients and the functions that make passes."""
    return Solution(fit(source, device, options), source if isinstance(source, NativeModel) else None, device)


def _vector(name: str, value: ArrayLike) -> Vector:
    array = Converter("fit").read_on_host(name, value)
    if array.ndim != 1:
        raise fault("fit", name, "Shape", f"has shape {list(array.shape)}, but must have one axis")
    return array
