"""Models: a program's total over all rows, as a function of coefficients."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, NoReturn

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import fitting
from ._native import Model as NativeModel
from .bindings import TermConverter, coefficient_names, each_binding, map_data
from .devices import DeviceLike, Placement, choose
from .errors import fault
from .fitting import Penalty, Progress, Solution
from .operands import Converter
from .sparse import csr, symmetric

if TYPE_CHECKING:
    from .programs import Program

Vector = NDArray[np.float64]

NO_DIRECTION: Vector = np.zeros(0)


@dataclass(frozen=True, eq=False)
class Order0:
    """The total."""

    placement: Placement
    value: float


@dataclass(frozen=True, eq=False)
class Order1(Order0):
    """The total, and its gradient in the coefficients."""

    gradient: Vector


@dataclass(frozen=True, eq=False)
class Order2(Order1):
    """The total, and its gradient and Hessian. That of `order2_sparse` is a SciPy matrix."""

    hessian: Any


@dataclass(frozen=True, eq=False)
class HessianVector:
    """The Hessian times a direction."""

    placement: Placement
    product: Vector


class Model(ABC):
    """A program's total over all rows, as a function of coefficients. A program's method `model` makes one.

    Each method is one pass over the data, whose bits are the same on every device, thread count and partitioning.
    """

    program: "Program"
    rows: int
    coefficients: int
    """How many coefficients it takes: one more than the highest that a binding names."""
    order: int
    """The highest derivative that it has."""
    _labels: list[tuple[str, int, list[Any]]]

    @cached_property
    def names(self) -> list[str]:
        """A name for each coefficient, from the columns, categories and variables that were bound."""
        return coefficient_names(self._labels, self.coefficients)

    def order0(self, coefficients: ArrayLike, *, device: DeviceLike = None) -> Order0:
        """Computes the total."""
        return Order0(**self._pass("order0", coefficients, None, device))

    def order1(self, coefficients: ArrayLike, *, device: DeviceLike = None) -> Order1:
        """Computes the total and its gradient."""
        return Order1(**self._pass("order1", coefficients, None, device))

    def order2(self, coefficients: ArrayLike, *, device: DeviceLike = None) -> Order2:
        """Computes the total, its gradient and its Hessian."""
        return Order2(**self._pass("order2", coefficients, None, device))

    def hessian_vector(self, coefficients: ArrayLike, u: ArrayLike, *, device: DeviceLike = None) -> HessianVector:
        """Computes the Hessian times `u`, without forming the Hessian."""
        return HessianVector(**self._pass("hessian_vector", coefficients, u, device))

    def order2_sparse(self, coefficients: ArrayLike, *, device: DeviceLike = None) -> Order2:
        """Like `order2`, with the Hessian as a symmetric `scipy.sparse.csc_array`."""
        fields = self._pass("order2_sparse", coefficients, None, device)
        return Order2(**fields | {"hessian": symmetric(fields["hessian"])})

    def scores(self, coefficients: ArrayLike, *, device: DeviceLike = None) -> Any:
        """Each row's own gradient, as a `scipy.sparse.csr_array` of shape [rows, coefficients]."""
        return csr(self._pass("scores", coefficients, None, device), self.coefficients)

    def hessian_derivative(self, coefficients: ArrayLike, u: ArrayLike, *, device: DeviceLike = None) -> Vector:
        """The derivative of the Hessian along `u`."""
        derivative: Vector = self._pass("hessian_derivative", coefficients, u, device)["derivative"]
        return derivative

    def hessian_derivative_sparse(self, coefficients: ArrayLike, u: ArrayLike, *, device: DeviceLike = None) -> Any:
        """The same, as a symmetric `scipy.sparse.csc_array`."""
        return symmetric(self._pass("hessian_derivative_sparse", coefficients, u, device))

    def fit(
        self,
        *,
        guess: ArrayLike | None = None,
        penalty: Penalty | Sequence[Penalty] = (),
        method: Literal["auto", "dense", "sparse", "products", "gradients"] = "auto",
        tolerance: float | None = None,
        max_iterations: int | None = None,
        names: Sequence[str] | None = None,
        progress: bool | Callable[[Progress], Any] = False,
        device: DeviceLike = None,
    ) -> Solution:
        """Minimises the total, taken as a negative log-likelihood. A fit that does not converge is not an error.

        Args:
            guess: Where to start, in place of zero.
            penalty: What `penalty` or `ridge` gives, or a list of those.
            method: How each step is found.
            tolerance: The fit ends when the next step is shorter than this, in standard errors. The default is 1e-6.
            max_iterations: The most steps.
            names: A name for each coefficient, in place of `names`.
            progress: True prints a line for each step. A function is called with each, and returns True to stop.
        """
        options = fitting.Options(
            guess=None if guess is None else self._vector("guess", guess),
            tolerance=tolerance,
            max_iterations=max_iterations,
            method=method,
            penalties=fitting.described(penalty),
            names=self.names if names is None else fitting.listed_names(names),
            progress=fitting.reporter(progress),
        )
        return self._fit(options, device)

    def __repr__(self) -> str:
        return f"<model of {self.program.description.name}: {self.rows} rows, {self.coefficients} coefficients>"

    def _vector(self, name: str, value: ArrayLike) -> Vector:
        kernel = self.program.description.name
        vector = Converter(kernel).read_on_host(name, value)
        if vector.shape != (self.coefficients,):
            cause = f"has shape {list(vector.shape)}, but the model has {self.coefficients} coefficients"
            raise fault(kernel, name, "CoefficientShape", cause, shape=list(vector.shape), expected=self.coefficients)
        return vector

    def _pass(self, name: str, coefficients: ArrayLike, u: ArrayLike | None, device: DeviceLike) -> dict[str, Any]:
        direction = NO_DIRECTION if u is None else self._vector("u", u)
        fields = self._evaluate(name, self._vector("coefficients", coefficients), direction, device)
        return fields | {"placement": Placement(fields["placement"])}

    @abstractmethod
    def _evaluate(self, name: str, coefficients: Vector, u: Vector, device: DeviceLike) -> dict[str, Any]:
        """The fields of the pass that has this name."""

    @abstractmethod
    def _fit(self, options: fitting.Options, device: DeviceLike) -> Solution: ...


@dataclass(frozen=True)
class Recipe:
    """A program, and what was passed for each of its arguments."""

    program: "Program"
    values: list[Any]

    def model(self, data: Any, device: DeviceLike) -> Model:
        pieces = list(data) if isinstance(data, list | tuple) else [data]
        for value in self.values:
            map_data(value, pieces.append)
        if any(hasattr(piece, "__dask_graph__") for piece in pieces):
            from .partitioned import PartitionedModel

            return PartitionedModel(self, data, device)
        if isinstance(data, list | tuple):
            cause = "is a list, so it must hold partitions that are `dask.delayed`; or concatenate them"
            raise fault(self.program.description.name, "data", "WrongElement", cause)
        return LocalModel(self, data, device)


class LocalModel(Model):
    """A model of arrays in this process. It keeps them alive, and reads them in each pass."""

    def __init__(self, recipe: Recipe, data: Any, device: DeviceLike) -> None:
        self.program = recipe.program
        description = recipe.program.description
        order0 = description.methods["order0"][0]
        converter = Converter(description.name, data)
        terms = TermConverter(converter)
        operands = []
        bound = []
        for parameter, value in zip(order0.parameters, recipe.values, strict=True):
            if not parameter.variables:
                operands.append(converter.read(parameter.name, value, parameter.element, parameter.variants))
                continue
            for variable, binding in each_binding(description.name, parameter.name, value, parameter.dims):
                bound.append((variable, [terms.convert(variable, term) for term in binding.terms]))
        self._device = device
        self._gpu = converter.gpu
        self._labels = terms.labels
        self.native = NativeModel(order0.native, self.device(None), operands, bound)
        self.rows = self.native.rows
        self.coefficients = self.native.coefficients
        self.order = self.native.order

    def __reduce__(self) -> NoReturn:
        raise TypeError("a model borrows its arrays, so it cannot be pickled or copied; make it where it is used")

    def device(self, device: DeviceLike) -> Any:
        """The native device of one call. The default is the one that the model was made with."""
        return choose(self._device if device is None else device, self._gpu)

    def _evaluate(self, name: str, coefficients: Vector, u: Vector, device: DeviceLike) -> dict[str, Any]:
        return self.native.evaluate(self.device(device), name, coefficients, u)

    def _fit(self, options: fitting.Options, device: DeviceLike) -> Solution:
        return fitting.solve(self.native, self.device(device), options)
