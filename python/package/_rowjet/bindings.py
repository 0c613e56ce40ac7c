"""What a differentiated argument of a model can be."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .devices import whole_number
from .errors import fault
from .operands import Converter, column_names, is_column_list


@dataclass(frozen=True, eq=False)
class Term:
    """One of the terms whose sum a variable is."""

    kind: str
    data: Any = None
    first: int = 0
    count: int | None = None


@dataclass(frozen=True, eq=False)
class Binding:
    """What one differentiated number of a program is in each row, in terms of a model's coefficients.

    Bindings can be added, and share coefficients by naming the same ones.
    """

    terms: tuple[Term, ...]

    # NumPy then leaves `array + binding` to `__radd__`.
    __array_ufunc__ = None

    def __add__(self, other: Any) -> "Binding":
        return Binding(self.terms + as_binding(other).terms)

    def __radd__(self, other: Any) -> "Binding":
        return as_binding(other) + self

    def offset(self, offset: Any) -> "Binding":
        """Adds a number for each row, or one for all."""
        return self + fixed(offset)


def linear(x: Any, first: int = 0) -> Binding:
    """A row of the design matrix `x`, of shape [rows, p], times the coefficients from `first` to `first + p`.

    `x` is an array, a data frame, a SciPy sparse matrix, or a list of the names of columns, where a number stands for a
    constant column: `linear([1, "age"])`.
    """
    return Binding((Term("linear", x, whole_number("linear", "first", first)),))


def indexed(levels: Any, count: int | None = None, first: int = 0) -> Binding:
    """The coefficient `first + levels[i]` in row `i`, for integer codes below `count`.

    A categorical column of pandas gives its own codes, count and names.
    """
    count = None if count is None else whole_number("indexed", "count", count)
    return Binding((Term("indexed", levels, whole_number("indexed", "first", first), count),))


def free(index: int) -> Binding:
    """The coefficient `index` itself, in every row."""
    return Binding((Term("free", first=whole_number("free", "index", index)),))


def fixed(data: Any) -> Binding:
    """Data that no coefficient changes: a number for each row, or one for all."""
    return Binding((Term("fixed", data),))


def as_binding(value: Any) -> Binding:
    return value if isinstance(value, Binding) else fixed(value)


def map_data(value: Any, change: Callable[[Any], Any]) -> Any:
    """An argument of a model, with each piece of data in it changed."""
    if isinstance(value, Binding):
        changed = (term if term.kind == "free" else replace(term, data=change(term.data)) for term in value.terms)
        return Binding(tuple(changed))
    if isinstance(value, list | tuple) and _has_binding(value):
        return [map_data(item, change) for item in value]
    return change(value)


def _has_binding(value: Any) -> bool:
    return any(map(_has_binding, value)) if isinstance(value, list | tuple) else isinstance(value, Binding)


def each_binding(kernel: str, name: str, value: Any, dims: list[int]) -> list[tuple[str, Binding]]:
    """The name and the binding of each number of an argument. A slice has one binding."""
    if not dims:
        if not isinstance(value, Binding) and _has_binding(value):
            raise fault(kernel, name, "InvalidBinding", "is one number in each row, so it takes one binding")
        return [(name, as_binding(value))]
    if not isinstance(value, list | tuple) or len(value) != dims[0]:
        raise fault(
            kernel, name, "InvalidBinding", f"is an array in each row, so it takes a list of {dims[0]} bindings"
        )
    return [pair for at, item in enumerate(value) for pair in each_binding(kernel, f"{name}[{at}]", item, dims[1:])]


class TermConverter:
    """Turns terms into the tuples that the Rust half takes, and notes the names that they give to coefficients."""

    def __init__(self, converter: Converter) -> None:
        self.converter = converter
        self.labels: list[tuple[str, int, list[Any]]] = []
        """For each term with names: its variable, its first coefficient, and the names."""
        self._matrices: dict[Any, Any] = {}

    def convert(self, variable: str, term: Term) -> tuple[Any, ...]:
        if term.kind == "free":
            self.labels.append(("", term.first, [variable]))
            return "free", term.first
        if term.kind == "fixed":
            return "fixed", self.converter.read(variable, term.data, "f64")
        if term.kind == "indexed":
            return self._indexed(variable, term)
        x = term.data if is_column_list(term.data) else self.converter.column(variable, term.data)
        if hasattr(type(x), "tocsr"):
            return "sparse", *csr_arrays(self.converter, variable, x), x.shape[1], term.first
        if names := (x if is_column_list(x) else column_names(x)):
            self.labels.append((variable, term.first, ["intercept" if name == 1 else name for name in names]))
        return "linear", self._matrix(variable, x), term.first

    def _matrix(self, variable: str, x: Any) -> Any:
        """A matrix that serves several variables is converted once, so that a pass reads it once."""
        key = tuple(map(repr, x)) if is_column_list(x) else id(x)
        if key in self._matrices:
            return self._matrices[key][1]
        operand = self.converter.read(variable, x, "f64")
        if isinstance(operand, np.ndarray):
            self._matrices[key] = (x, operand)
        return operand

    def _indexed(self, variable: str, term: Term) -> tuple[Any, ...]:
        levels = self.converter.column(variable, term.data)
        count = term.count
        categorical = getattr(levels, "cat", levels)
        if hasattr(categorical, "categories"):
            self.labels.append((variable, term.first, list(categorical.categories)))
            count = len(categorical.categories) if count is None else count
            codes = np.asarray(categorical.codes)
            levels = np.ma.masked_less(codes, 0)
        if count is None:
            cause = "has levels that are not a categorical column of pandas, so give integer codes and their `count`"
            raise fault(self.converter.kernel, variable, "InvalidBinding", cause)
        return "indexed", self.converter.read(variable, levels, "u32"), count, term.first


def csr_arrays(converter: Converter, name: str, matrix: Any) -> tuple[Any, Any, Any]:
    """The offsets, the columns and the values of a sparse matrix of SciPy's."""
    if len(matrix.shape) != 2:
        raise fault(converter.kernel, name, "InvalidArgument", f"has shape {matrix.shape}, but must have two axes")
    csr = matrix.tocsr()
    parts = ((csr.indptr, "usize"), (csr.indices, "u32"), (csr.data, "f64"))
    offsets, columns, values = (converter.read_on_host(name, array, element) for array, element in parts)
    return offsets, columns, values


def coefficient_names(labels: list[tuple[str, int, list[Any]]], count: int) -> list[str]:
    """A name for each coefficient. One that several variables have for different coefficients says whose it is."""
    owners: dict[str, set[int]] = {}
    for _, first, names in labels:
        for position, name in enumerate(names, first):
            owners.setdefault(str(name), set()).add(position)
    named: dict[int, str] = {}
    for variable, first, names in labels:
        for position, name in enumerate(map(str, names), first):
            named.setdefault(position, f"{variable}:{name}" if variable and len(owners[name]) > 1 else name)
    return [named.get(position, f"coefficient {position}") for position in range(count)]
