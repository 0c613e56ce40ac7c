"""Turning what users pass into what the Rust half takes: NumPy arrays and DLPack capsules of the declared type."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from . import dlpack
from .dtypes import DTYPES, NAMES, Array, Unfit, converted, dtype_of, name_of, of_literal, wrong_type
from .errors import fault

Variants = Sequence[tuple[str, int]]

_FLOATS = {float}
_NUMBERS = {bool, float, int}


class Converter:
    """Converts the arguments of one call, and notes which library and which GPU they came from."""

    __slots__ = ("data", "gpu", "kernel", "library")

    def __init__(self, kernel: str, data: Any = None) -> None:
        self.kernel = kernel
        self.data = data
        self.library: str | None = None
        self.gpu: int | None = None

    def read(self, name: str, value: Any, element: str, variants: Variants = ()) -> Any:
        """An operand that is only read."""
        # These cases are all that a small call has time for.
        kind = type(value)
        if kind is np.ndarray:
            if value.dtype is DTYPES.get(element) and value.flags.aligned:
                return value
        elif element == "f64" and (kind is float or (kind is list and set(map(type, value)) == _FLOATS)):
            return np.array(value)
        elif element == "f64" and kind is int and abs(value) < 2**53:
            return np.array(float(value))
        try:
            return self._read(value, element, variants)
        except Unfit as unfit:
            raise self.fault(name, unfit) from unfit.__cause__

    def read_on_host(self, name: str, value: Any, element: str = "f64") -> Array:
        """A small operand that must be a NumPy array."""
        array = self.read(name, value, element)
        if not isinstance(array, np.ndarray):
            raise fault(self.kernel, name, "InvalidArgument", "is on a GPU, but must be in host memory")
        # NumPy calls an empty array aligned wherever it starts, and ndarray does not.
        return array if array.size else array.copy()

    def read_groups(self, name: str, labels: Any) -> Array:
        """A number for each label, which is the same for equal labels and ascends with them."""
        try:
            _refuse_nulls(labels)
            array, _ = _host_array(labels)
            _refuse_any(np.asarray(array != array))  # noqa: PLR0124
            if array.ndim != 1 or array.dtype == object:
                raise Unfit("InvalidArgument", "must have one number or one string for each row")
        except Unfit as unfit:
            raise self.fault(name, unfit) from unfit.__cause__
        return np.unique(array, return_inverse=True)[1].astype(np.uint32)

    def write(self, name: str, value: Any, element: str) -> Any:
        """An operand that is written to, which therefore cannot be a copy."""
        try:
            if dlpack.library_of(value) == dlpack.JAX:
                raise Unfit("InvalidArgument", "is written to, and a JAX array is read-only")
            if isinstance(value, np.ma.MaskedArray):
                _refuse_nulls(value)
            array = self._foreign(value, element) if _is_foreign(value) else value
            if not isinstance(array, np.ndarray):
                if array is value:
                    raise Unfit("WrongElement", f"is written to, so it must be an array, not {type(value).__name__}")
            elif array.dtype != dtype_of(element) and (element, array.dtype) != ("bool", np.uint8):
                raise wrong_type(str(array.dtype), element, "it is written to, so it cannot be converted")
            elif not array.flags.aligned:
                raise Unfit("InvalidArgument", "is written to, and its elements are not aligned")
            return array
        except Unfit as unfit:
            raise self.fault(name, unfit) from unfit.__cause__

    def column(self, name: str, value: Any) -> Any:
        """The column of the data that a string names. Any other value stands for itself."""
        try:
            return self._column(value) if isinstance(value, str) else value
        except Unfit as unfit:
            raise self.fault(name, unfit) from None

    def dtype_name(self, name: str, value: Any) -> str | None:
        """That of an array, or of the columns that a value has or names. Literals have none."""
        if is_column_list(value):
            value = next(item for item in value if isinstance(item, str))
        value = self.column(name, value)
        if hasattr(value, "dtype"):
            return name_of(value.dtype)
        if isinstance(value, int | float | list | tuple | range):
            return None
        try:
            return np.asarray(value[:0]).dtype.name
        except Exception:  # noqa: BLE001
            # Reading it will say what is wrong.
            return None

    def fault(self, name: str, unfit: Unfit) -> Exception:
        return fault(self.kernel, name, unfit.kind, unfit.cause, **unfit.fields)

    def _read(self, value: Any, element: str, variants: Variants = ()) -> Any:
        if isinstance(value, str) and value not in dict(variants) and (self.data is not None or not variants):
            return self._named(value, self._column(value), element, variants)
        if is_column_list(value) and not variants:
            columns = [self._column(item) if isinstance(item, str) else item for item in value]
            return self._matrix(value, columns, element)
        if hasattr(value, "__dask_graph__"):
            raise Unfit("WrongElement", "is a Dask collection, which only a model takes; use `map_partitions`")
        if _is_foreign(value):
            value = self._foreign(value, element)
            if not isinstance(value, np.ndarray):
                return value
        if names := column_names(value):
            return self._frame(value, names, element)
        _refuse_nulls(value)
        array, is_literal = _host_array(value)
        if variants and array.dtype.kind == "U":
            array = _discriminants(array, variants)
        return converted(array, element, is_literal)

    def _foreign(self, value: Any, element: str) -> Any:
        operand, gpu = dlpack.take(value, element)
        if self.gpu is None and (gpu is not None or self.library is None):
            self.library = dlpack.library_of(value)
            self.gpu = gpu
        return operand

    def _column(self, name: str) -> Any:
        if self.data is None:
            cause = f"is the string {name!r}; to name a column, pass a data frame before the keywords"
            raise Unfit("WrongElement", cause)
        try:
            column = self.data[name]
        except Exception:  # noqa: BLE001
            # Each library has its own exception for this.
            raise missing_column(name) from None
        if column_names(column).count(name) > 1:
            raise Unfit("InvalidArgument", f"names the column {name!r}, of which the data have several", column=name)
        # Text in a column is data, and names no other column.
        return np.asarray(column, dtype=object) if isinstance(column, str) or is_column_list(column) else column

    def _named(self, name: Any, column: Any, element: str, variants: Variants = ()) -> Any:
        """Reads one column, and names it in any fault."""
        try:
            return self._read(column, element, variants)
        except Unfit as unfit:
            raise Unfit(unfit.kind, f"(column {name!r}) {unfit.cause}", **unfit.fields | {"column": name}) from None

    def _frame(self, frame: Any, names: list[Any], element: str) -> Array:
        if not hasattr(frame, "iloc"):
            return self._matrix(names, [frame[name] for name in names], element)
        if all(dtype == NAMES[element] for dtype in frame.dtypes) and not frame.isna().to_numpy().any():
            return converted(frame.to_numpy(), element, is_literal=False)
        return self._matrix(names, [column for _, column in frame.items()], element)

    def _matrix(self, names: Sequence[Any], columns: list[Any], element: str) -> Array:
        """Columns side by side. Each is converted alone, since their common type might not hold them all."""
        arrays = [self._named(name, column, element) for name, column in zip(names, columns, strict=True)]
        if not all(isinstance(array, np.ndarray) for array in arrays):
            raise Unfit("InvalidArgument", "lists columns that are on a GPU; stack them there first")
        shapes = {array.shape for array in arrays} - {()}
        if len(shapes) != 1 or len(next(iter(shapes))) != 1:
            raise Unfit("InvalidArgument", f"lists columns of shapes {sorted(shapes)}, which must be of one length")
        return np.stack(np.broadcast_arrays(*arrays)).T


def missing_column(name: str) -> Unfit:
    return Unfit("MissingColumn", f"names the column {name!r}, which the data do not have", column=name)


def is_column_list(value: Any) -> bool:
    """Whether it lists the names of columns, perhaps with numbers for constant ones."""
    return isinstance(value, list | tuple) and str in set(map(type, value))


def column_names(value: Any) -> list[Any]:
    """Those of a data frame of pandas, Polars or Arrow, and none for anything else."""
    if hasattr(type(value), "column_names"):
        return list(value.column_names)
    return list(value.columns) if hasattr(type(value), "columns") else []


def _is_foreign(value: Any) -> bool:
    """Whether it is best taken through DLPack. NumPy's own arrays, and columns that may have nulls, are not."""
    return hasattr(value, "__dlpack__") and not isinstance(value, np.ndarray) and not hasattr(value, "null_count")


def _refuse_nulls(value: Any) -> None:
    if (is_null := _nulls(value)) is not None:
        _refuse_any(is_null)


def _nulls(value: Any) -> Array | None:
    """Where a value has the nulls that converting it would hide, or None if it can have none.

    pandas takes NaN as a null, and gives one for each null in a file, so a NaN in its columns counts too.
    """
    if isinstance(value, np.ma.MaskedArray):
        return np.ma.getmaskarray(value)
    if hasattr(type(value), "isna"):
        return np.asarray(value.isna())
    if hasattr(type(value), "is_null"):
        return np.asarray(value.is_null())
    if isinstance(value, list | tuple) and not set(map(type, value)) <= _NUMBERS:
        return np.array([is_null is not None and is_null.any() for is_null in map(_nulls, value)])
    return None


def _refuse_any(is_null: Array) -> None:
    if is_null.any():
        row = int(np.argwhere(np.atleast_1d(is_null))[0, 0])
        raise Unfit("NullValue", f"has a null value in row {row}; drop or fill it first", row=row)


def _host_array(value: Any) -> tuple[Array, bool]:
    """An array, and whether its numbers were literals."""
    try:
        is_literal = isinstance(value, int | float | list | tuple | range | np.generic)
        array = of_literal(value) if is_literal else np.asarray(value)
        if array.dtype == object:
            if hasattr(value, "to_pylist"):
                # Arrow's own conversion makes NaN of a null within a list.
                array = np.array(value.to_pylist(), dtype=object)
            _refuse_any(np.asarray(np.frompyfunc(lambda item: item is None, 1, 1)(array), dtype=bool))
            return of_literal(array.tolist()), True
        return array, is_literal
    except (OverflowError, RuntimeError, TypeError, ValueError) as error:
        raise Unfit("WrongElement", f"is not an array of numbers: {error}") from error


def _discriminants(names: Array, variants: Variants) -> Array:
    numbers = dict(variants)
    distinct, positions = np.unique(names, return_inverse=True)
    if unknown := [name for name in distinct.tolist() if name not in numbers]:
        raise Unfit("InvalidArgument", f"has {unknown[0]!r}, but its variants are {', '.join(numbers)}")
    return np.asarray(np.array([numbers[name] for name in distinct], dtype=np.int64)[positions]).reshape(names.shape)
